//! What every format has in common: tasks, and the few bytes of each that say where it stands.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use wreck_it_core::{Listing, Marks, Place, Problem, Status, StatusChange, Task, text};

const MAX_TASKS: usize = 250_000;
/// It goes into every prompt.
const BACKGROUND_BYTES: usize = 12_000;

/// Turns one file's text into tasks. It does no I/O.
pub(super) trait Format: Send + Sync {
    /// The text of a file that has no tasks yet.
    const EMPTY: &str;

    fn parse(&self, text: &str) -> Result<Document, Fault>;

    /// The text with `tasks` after all others.
    fn append(&self, text: &str, tasks: &[&Task]) -> Result<String, Fault>;
}

/// A problem at a byte offset.
#[derive(Debug)]
pub(super) struct Fault(pub(super) usize, pub(super) Problem);

impl Fault {
    pub(super) fn new(at: usize, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self(at, Problem::new(message, fix))
    }

    pub(super) fn locate(self, name: &str, file: &str) -> Problem {
        self.1.at(format_args!("{name}:{}", text::line_at(file, self.0)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Document {
    /// In the order of the file, and each epic before its children.
    pub(super) items: Vec<Item>,
    /// What it says besides its tasks.
    pub(super) background: String,
    /// The bytes at which open boxes begin that are not taken for tasks.
    pub(super) passed_over: Vec<usize>,
    /// Whether having no tasks means that there is nothing to do, and not that none could be read.
    pub(super) may_be_empty: bool,
}

#[derive(Debug)]
pub(super) struct Item {
    pub(super) task: Task,
    /// The byte at which it begins.
    pub(super) start: usize,
    /// Where its status goes.
    pub(super) blanks: Vec<Blank>,
    /// What goes there.
    pub(super) word: fn(Status) -> &'static str,
    /// Where the count of its attempts goes.
    pub(super) tries: Option<Blank>,
}

/// Bytes to replace with a value. Where the file has no place for it yet, `frame` makes one.
#[derive(Debug)]
pub(super) struct Blank {
    pub(super) range: Range<usize>,
    pub(super) frame: Option<Box<[String; 2]>>,
    /// The status that it shows by itself, where a task has several blanks.
    pub(super) shows: Option<Status>,
}

impl Blank {
    pub(super) fn over(range: Range<usize>) -> Self {
        Self { range, frame: None, shows: None }
    }

    pub(super) fn new_at(at: usize, before: impl Into<String>, after: impl Into<String>) -> Self {
        Self { frame: Some(Box::new([before.into(), after.into()])), ..Self::over(at..at) }
    }

    fn filled(&self, value: &str) -> (Range<usize>, String) {
        let framed = self.frame.as_deref().map(|[before, after]| format!("{before}{value}{after}"));
        (self.range.clone(), framed.unwrap_or_else(|| value.to_owned()))
    }
}

/// Refuses a file before any more is made of it.
pub(super) fn within_limit(tasks: usize, at: usize) -> Result<(), Fault> {
    if tasks <= MAX_TASKS {
        return Ok(());
    }
    Err(Fault::new(at, format!("there are over {MAX_TASKS} tasks"), "Split the file into several."))
}

/// For a file from which no task can be read. It must never pass for one that is all done.
pub(super) fn no_tasks(name: &str) -> Problem {
    Problem::new(
        format!("{name} has no tasks that can be read"),
        format!(
            "Write each as a line like `- [ ] Add a login page`, or have them planned with \
             `wreck-it plan --goal-file {}`.",
            wreck_it_host::process::quote(name)
        ),
    )
}

/// The file's own line end.
pub(super) fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

impl Document {
    /// People tick off a whole without its parts, which are then not to be done. And they tick off its
    /// parts while the whole is still open, which is then a task of its own.
    pub(super) fn settle_epics(&mut self) {
        let (mut closed, mut unfinished) = (HashSet::new(), HashSet::new());
        for Item { task, .. } in &mut self.items {
            if task.parent_id.as_ref().is_some_and(|parent| closed.contains(parent)) {
                put_aside(task);
                task.origin.holds_its_epic = false;
            }
            let is_closed = matches!(task.status, Status::Completed | Status::Skipped);
            closed.extend(is_closed.then(|| task.id.clone()));
            unfinished.extend(
                task.parent_id.clone().filter(|_| !is_closed || task.origin.holds_its_epic),
            );
        }
        let nested = self.items.iter_mut().filter(|item| item.task.generated_by.is_none());
        for Item { task, .. } in nested {
            task.parent_id
                .take_if(|parent| !closed.contains(parent) && !unfinished.contains(parent));
        }
    }

    pub(super) fn listing(self, name: &str, text: &str) -> Listing {
        let (file, mut line, mut counted) = (std::sync::Arc::<str>::from(name), 1, 0);
        let mut listing = Listing {
            background: text::excerpt(self.background.trim(), BACKGROUND_BYTES).into_owned(),
            ..Listing::default()
        };
        if let Some(&first) = self.passed_over.first() {
            listing.notes.push(format!(
"{name} has open boxes that are read as criteria or notes, and not as tasks: {} from line {} on.",
self.passed_over.len(),
text::line_at(text, first)
));
        }
        for Item { task, start, .. } in self.items {
            line += text::line_at(&text[counted..], start - counted) - 1;
            counted = start;
            listing.tasks.push(task);
            listing.places.push(Place { file: file.clone(), line });
        }
        listing
    }

    /// The text with the changes that still fit, and those changes.
    pub(super) fn marked(
        &self,
        text: &str,
        changes: &[StatusChange],
    ) -> (String, Vec<StatusChange>) {
        let wanted: HashMap<_, _> = changes.iter().map(|change| (&change.task, change)).collect();
        let (mut edits, mut made) = (Vec::new(), Vec::new());
        for Item { task, blanks, word, tries, .. } in &self.items {
            let fits = |change: &&&StatusChange| {
                change.from == task.status && change.fingerprint == task.fingerprint()
            };
            let Some(&change) = wanted.get(&task.id).filter(fits) else { continue };
            if change.to != change.from {
                let behind = blanks.iter().filter(|blank| blank.shows != Some(change.to));
                edits.extend(behind.map(|blank| blank.filled(word(change.to))));
            }
            let count = change.tries.filter(|_| change.tries != task.origin.tries);
            edits.extend(tries.iter().zip(count).map(|(blank, n)| blank.filled(&n.to_string())));
            made.push(change.clone());
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut marked, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, value) in edits {
            marked.extend([&text[copied..range.start], &value]);
            copied = range.end;
        }
        (marked + &text[copied..], made)
    }
}

/// For a task that reads as skipped because of where it stands, whatever its own mark says.
pub(super) fn put_aside(task: &mut Task) {
    task.origin.marks = Marks::PUT_ASIDE;
    task.status = Marks::PUT_ASIDE.show(task.status);
}
