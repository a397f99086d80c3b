//! The vocabulary of wreck-it: tasks, the graph they form, what happens to them, and the traits
//! through which agents and task files plug in.
//!
//! Nothing here does I/O or needs an async runtime.

mod agent;
mod command;
mod config;
mod event;
mod executor;
mod history;
mod id;
mod plan;
mod problem;
mod source;
mod task;
pub mod text;

pub use agent::{Agent, AgentError, Launch, Reply, Transcript, Usage};
pub use command::Command;
pub use config::{Config, Provider};
pub use event::{
    CheckKind, Completion, Entry, Event, Kept, Landing, Proof, RunSetup, Setback, SetbackKind,
    Sighting, StopReason,
};
pub use executor::{Assignment, Executor, Progress, Work};
pub use history::{AttemptRecord, History, Outcome, TaskRecord};
pub use id::{AttemptId, CommitId, Digest, TaskId};
pub use plan::{Need, Plan, PlanError};
pub use problem::Problem;
pub use source::{Listing, StatusChange, TaskSource};
pub use task::{Artefact, ArtefactKind, Input, Kind, Role, Runtime, Status, Task};

/// Implement [`Agent`] and [`Executor`] under this attribute.
pub use async_trait::async_trait;
