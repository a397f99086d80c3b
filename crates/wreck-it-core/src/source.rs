//! A format in which people keep their tasks.

use std::path::Path;

use crate::{Digest, Problem, Status, Task, TaskId};

/// Reads and edits one format in place. Every write is atomic, and changes only the bytes it must.
pub trait TaskSource: Send + Sync {
    fn read(&self, path: &Path) -> Result<Listing, Problem>;

    /// Applies the changes that still fit, and returns those. A task that a person has edited since
    /// it was read is left alone.
    fn write_statuses(
        &self,
        path: &Path,
        changes: Vec<StatusChange>,
    ) -> Result<Vec<StatusChange>, Problem>;

    /// Adds tasks after all others. One whose id is there already is left out.
    fn append(&self, path: &Path, tasks: &[Task]) -> Result<(), Problem>;
}

/// The tasks of a source, in order, and the line on which each begins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub tasks: Vec<Task>,
    pub lines: Vec<usize>,
}

/// A status to write, provided that the task still has this fingerprint and the status `from`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusChange {
    pub task: TaskId,
    pub fingerprint: Digest,
    pub from: Status,
    pub to: Status,
}
