//! What wreck-it reads and keeps: the task source, the configuration, the journal, each task's
//! memory, and the files of each attempt.

mod backlog;
pub mod config;
mod inbox;
mod journal;
mod layout;
mod memory;
mod sources;

pub use backlog::{Backlog, Follower, Listener};
pub use inbox::{Inbox, Letter};
pub use layout::{AttemptFiles, StateDir};
pub use memory::Memory;
pub use sources::{
    CONSTITUTION, Choice, DEFAULT_FILE, NO_TASK_FILE, PLAN_FILE, SPECS_FOLDER, Source, parse_tasks,
    task_file_text,
};
