//! The task file as people save it, and stored formats that must keep opening.

#![allow(clippy::unwrap_used)]

mod journal_format;
mod task_file;
