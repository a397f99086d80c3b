//! What wreck-it reads and keeps: the task source, the configuration, the journal, each task's
//! memory, and the files of each attempt.

mod backlog;
pub mod config;
mod inbox;
mod journal;
mod json;
mod layout;
mod memory;

pub use backlog::{Backlog, Follower, Listener};
pub use inbox::{Inbox, Letter};
pub use json::JsonSource;
pub use layout::{AttemptFiles, Source, StateDir};
pub use memory::Memory;
