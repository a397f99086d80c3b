//! The formats in which people keep their tasks, each read and ticked off where it is.

mod discovery;
mod document;
mod file;
mod json;
mod markdown;
mod naming;
mod specs;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wreck_it_core::{Problem, Task, TaskSource};
use wreck_it_host::files::{self, Stamp};

use self::file::FileSource;
use self::json::Json;
use self::markdown::Checklist;
pub(crate) use self::naming::identity;
use self::specs::Specs;

pub const SPECS_FOLDER: &str = "specs";
/// Beside a folder of specs, it is worked through before them.
pub const PLAN_FILE: &str = "IMPLEMENTATION_PLAN.md";
/// A project's principles, which every agent is given.
pub const CONSTITUTION: &str = ".specify/memory/constitution.md";
pub const DEFAULT_FILE: &str = "tasks.json";
/// How the message about a missing one begins.
pub const NO_TASK_FILE: &str = "there is no task file at";

const PRIORITIES: [(&str, i64); 4] = [("critical", 2), ("high", 1), ("medium", 0), ("low", -1)];

/// Which tasks are meant.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// A file or a folder of specs, relative to the work directory.
    pub task_file: Option<PathBuf>,
    /// One of the lists in a Task Master file.
    pub tag: Option<String>,
    /// One of the `[[ralphs]]` in the settings.
    pub ralph: Option<String>,
    /// Has the record kept on this branch of the remote.
    pub state_branch: Option<String>,
    /// For a command that adds the first tasks. Then no other source is looked for, and one that is
    /// missing or has no tasks is taken for empty.
    pub may_be_new: bool,
}

/// A file or a folder of tasks.
#[derive(Clone)]
pub struct Source {
    pub format: Arc<dyn TaskSource>,
    /// Absolute, with links followed.
    pub path: PathBuf,
    /// As the user gave it.
    pub name: String,
    /// The list that is meant in a Task Master file, unless that is the usual one.
    pub tag: Option<String>,
    /// Whether it was found by looking around, in place of `tasks.json`.
    pub was_discovered: bool,
}

impl Source {
    /// Whatever is wrong with the choice shows when the source is read.
    pub fn chosen(work_dir: &Path, choice: &Choice) -> Self {
        let looks_around = choice.task_file.is_none()
            && !choice.may_be_new
            && !files::occupied(&work_dir.join(DEFAULT_FILE));
        let found = if looks_around { discovery::sources_in(work_dir) } else { Vec::new() };
        let file = match &found[..] {
            [only] => only,
            _ => choice.task_file.as_deref().unwrap_or(Path::new(DEFAULT_FILE)),
        };
        let mut source = Self::at(work_dir, file, choice.tag.clone(), choice.may_be_new);
        source.was_discovered = found.len() == 1;
        if found.len() > 1 {
            source.format = Arc::new(discovery::several(&found));
        }
        source
    }

    /// The same source, as [`Choice::may_be_new`] has it.
    #[must_use]
    pub fn or_new(&self) -> Self {
        Self { format: format_of(&self.path, &self.name, self.tag.clone(), true), ..self.clone() }
    }

    pub fn at(work_dir: &Path, file: &Path, tag: Option<String>, may_be_new: bool) -> Self {
        let (name, path) = (file.display().to_string(), files::resolve(&work_dir.join(file)));
        let tag = tag.or_else(|| json::current_tag(&path));
        Self {
            format: format_of(&path, &name, tag.clone(), may_be_new),
            tag: tag.filter(|tag| tag != json::USUAL_TAG),
            was_discovered: false,
            path,
            name,
        }
    }

    /// Changes whenever the source does.
    pub(crate) fn stamp(&self) -> Vec<Stamp> {
        self.format.files(&self.path).iter().map(|file| Stamp::of(file)).collect()
    }
}

fn format_of(
    path: &Path,
    name: &str,
    tag: Option<String>,
    may_be_new: bool,
) -> Arc<dyn TaskSource> {
    if tag.is_some() && (path.is_dir() || is_markdown(path)) {
        Arc::new(discovery::Unreadable(json::has_no_tags().at(name)))
    } else if path.is_dir() {
        Arc::new(Specs::named(name))
    } else if !is_markdown(path) {
        Arc::new(FileSource::new(Json { tag }, name, may_be_new))
    } else if let Some(id) = specs::id_of_lone_spec(path) {
        Arc::new(FileSource::new(markdown::Spec { id }, name, false))
    } else {
        Arc::new(FileSource::new(Checklist, name, may_be_new))
    }
}

/// A file that is not called JSON is read as Markdown only if its name says that it is text.
fn is_markdown(path: &Path) -> bool {
    let ending = path.extension().or(path.file_name()).unwrap_or_default();
    ["md", "markdown", "mdx", "txt", "todo"].iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// The priority that a word such as "high" stands for.
fn priority_of(word: &str) -> Option<i64> {
    PRIORITIES
        .into_iter()
        .find(|(known, _)| word.eq_ignore_ascii_case(known))
        .map(|(_, level)| level)
}

/// Reads tasks in wreck-it's own format that are in no source, such as a model's. `name` is what
/// messages call the text.
pub fn parse_tasks(name: &str, text: &str) -> Result<Vec<Task>, Problem> {
    json::own_tasks(text).map_err(|fault| fault.locate(name, text))
}

/// A task file in wreck-it's own format.
pub fn task_file_text(tasks: &[Task]) -> String {
    json::own_file(tasks)
}
