//! The arguments that every command which reads tasks takes.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use wreck_it_core::{Problem, TaskId};
use wreck_it_engine::{Choice, Project};
use wreck_it_host::process::quote;

use crate::view::Terminal;

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Place {
    /// The plan: a task file, a checklist, a prd.json or a folder of specs, relative to the work
    /// directory [default: tasks.json, else the one plan that is there]
    #[arg(short, long, value_name = "FILE", global = true)]
    pub(crate) task_file: Option<PathBuf>,

    /// The list to use in a Task Master file [default: its current one]
    #[arg(long, value_name = "TAG", global = true)]
    pub(crate) tag: Option<String>,

    /// One of the [[ralphs]] in .wreck-it/config.toml. `run` also takes "all"
    #[arg(long, value_name = "NAME", global = true)]
    pub(crate) ralph: Option<String>,

    /// Keep the state on this branch of the remote [default: wreck-it-state, in CI and for cloud work]
    #[arg(long, value_name = "NAME", env = "WRECK_IT_STATE_BRANCH", global = true)]
    pub(crate) state_branch: Option<String>,

    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR", global = true)]
    pub(crate) work_dir: Option<PathBuf>,
}

impl Place {
    pub(crate) async fn open(&self) -> Result<Project, Problem> {
        let project = self.open_quietly(false).await?;
        Self::announce(&project);
        Ok(project)
    }

    /// Says what the user did not choose, or would not expect.
    pub(crate) fn announce(project: &Project) {
        if project.source_was_discovered() {
            Terminal::stderr()
                .line(&format!("Using {}, since there is no tasks.json.", project.source_name()));
        }
        if let Some(problem) = &project.staleness {
            let why = wreck_it_host::Secrets::gather([]).redact(&problem.message);
            Terminal::stderr().line(&format!("warning: the state may be out of date: {why}"));
        }
    }

    /// `may_be_new` is as in [`Choice`].
    pub(crate) async fn open_quietly(&self, may_be_new: bool) -> Result<Project, Problem> {
        Project::open(self.dir(), Choice { may_be_new, ..self.choice() }).await
    }

    pub(crate) fn choice(&self) -> Choice {
        Choice {
            task_file: self.task_file.clone(),
            tag: self.tag.clone(),
            ralph: self.ralph.clone(),
            state_branch: self.state_branch.clone().filter(|name| !name.is_empty()),
            may_be_new: false,
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        self.work_dir.as_deref().unwrap_or(Path::new("."))
    }

    /// A command line for the user to type, about the same task file.
    pub(crate) fn suggest(&self, command: &str, task: Option<&TaskId>) -> String {
        let mut line = format!("wreck-it {command}");
        for (flag, path) in [("-w", &self.work_dir), ("-t", &self.task_file)] {
            line.extend(
                path.iter().map(|path| format!(" {flag} {}", quote(&path.to_string_lossy()))),
            );
        }
        for (flag, name) in
            [("tag", &self.tag), ("ralph", &self.ralph), ("state-branch", &self.state_branch)]
        {
            line.extend(name.iter().map(|name| format!(" --{flag}={}", quote(name))));
        }
        let word =
            |id: &str| format!(" {}{}", if id.starts_with('-') { "-- " } else { "" }, quote(id));
        line + &task.map(|id| word(id.as_str())).unwrap_or_default()
    }

    /// Makes a git command line run in the work directory.
    pub(crate) fn git(&self, command: &str) -> String {
        match (&self.work_dir, command.strip_prefix("git ")) {
            (Some(dir), Some(rest)) => format!("git -C {} {rest}", quote(&dir.to_string_lossy())),
            _ => command.to_owned(),
        }
    }
}

/// Parses a flag's value, so that clap's message has the fix too.
pub(crate) fn word<T: FromStr<Err = Problem>>(value: &str) -> Result<T, String> {
    value.parse().map_err(|problem: Problem| problem.with_fix())
}
