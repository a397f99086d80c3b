//! A format in which people keep their tasks.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Digest, Problem, Status, Task, TaskId};

/// Reads and edits one format in place. Every write is atomic, and changes only the bytes it must.
pub trait TaskSource: Send + Sync {
    /// The tasks as they stand in the source now.
    fn read(&self, path: &Path) -> Result<Listing, Problem>;

    /// Applies the changes that still fit, and returns those. A task that a person has edited since
    /// it was read is left alone.
    fn write_statuses(
        &self,
        path: &Path,
        changes: &[StatusChange],
    ) -> Result<Vec<StatusChange>, Problem>;

    /// Adds tasks after all others. One whose id is there already is left out.
    fn append(&self, path: &Path, tasks: &[Task]) -> Result<(), Problem>;

    /// The files that the tasks are in.
    fn files(&self, path: &Path) -> Vec<PathBuf> {
        vec![path.to_owned()]
    }

    /// Whether a file is, or would be, part of the source, so that no agent may change it.
    fn owns(&self, path: &Path, file: &Path) -> bool {
        file.starts_with(path)
    }
}

/// The tasks of a source, in order, and where each begins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub tasks: Vec<Task>,
    pub places: Vec<Place>,
    /// What the source says besides its tasks.
    pub background: String,
    /// What a person should know of how it was read.
    pub notes: Vec<String>,
}

/// Where a task is written, for messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A status to write, provided that the task still has this fingerprint and the status `from`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusChange {
    pub task: TaskId,
    pub fingerprint: Digest,
    pub from: Status,
    pub to: Status,
    /// For a source that counts attempts.
    pub tries: Option<u32>,
}

/// What follows for a task from the format that it is written in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub layout: Layout,
    pub marks: Marks,
    /// How many attempts the source has counted, if it counts them.
    pub tries: Option<u32>,
    /// Whether it is to run by itself, whatever phases and dependencies there are.
    pub is_in_line: bool,
    /// Whether its epic is unfinished even while it is skipped.
    pub holds_its_epic: bool,
    /// Takes the description's place in [`Task::fingerprint`].
    pub identity: Option<Digest>,
}

/// How a source's tasks are ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Fields,
    Checklist,
    /// A document of its own. Its agent has to say that it is done, and it is never re-planned.
    Spec,
}

/// The statuses that a source can show for a task. The journal has the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    shown: &'static [Status],
    otherwise: Status,
}

impl Marks {
    pub const DONE: Self = Self::or_pending(&[Status::Completed]);
    pub const DONE_OR_SKIPPED: Self = Self::or_pending(&[Status::Completed, Status::Skipped]);
    pub const ALL_BUT_FAILED: Self =
        Self::or_pending(&[Status::InProgress, Status::Completed, Status::Skipped]);
    /// For a task that stands where anything unfinished is not to be done.
    pub const PUT_ASIDE: Self = Self { otherwise: Status::Skipped, ..Self::DONE };

    const fn or_pending(shown: &'static [Status]) -> Self {
        Self { shown, otherwise: Status::Pending }
    }

    /// What the source is to show for a task with this status.
    pub fn show(self, status: Status) -> Status {
        if self.shown.contains(&status) { status } else { self.otherwise }
    }
}

impl Default for Marks {
    fn default() -> Self {
        Self::or_pending(Status::ALL)
    }
}
