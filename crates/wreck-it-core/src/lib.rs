//! The vocabulary of wreck-it: tasks, the graph they form, what happens to them, and the traits
//! through which agents and task files plug in.
//!
//! Nothing here does I/O or needs an async runtime.
//!
//! - A [`Task`] is one piece of work, and a [`Plan`] is a list of them that has been checked as a graph.
//!   The example `read_plan` reads one from strict JSON.
//! - All that happens is an [`Event`], and a [`History`] is what a journal of those adds up to.
//! - An [`Agent`] works on this machine, an [`Executor`] has work done elsewhere, and a [`TaskSource`] reads
//!   and ticks off one format. `wreck-it-engine` runs the loop with them.
//! - Each failure that a person can put right is a [`Problem`].
//!
//! The feature `schema` derives JSON Schemas for [`Task`] and [`Config`].

mod agent;
mod amounts;
mod command;
mod config;
mod event;
mod executor;
mod history;
mod id;
mod plan;
mod problem;
mod ralph;
mod records;
mod source;
mod task;
mod team;
pub mod text;
mod usage;
mod words;

pub use agent::{
    Access, Activity, Agent, AgentError, Launch, Metering, Observer, Profile, Request,
};
pub use amounts::{Dollars, Seconds, Tokens};
pub use command::Command;
pub use config::{Config, SPEC_TRIES};
pub use event::{
    Call, CheckKind, Completion, Entry, Event, Kept, Landing, Proof, RunSetup, Setback,
    SetbackKind, Sighting, StopReason, Verdict,
};
pub use executor::{Assignment, Delivery, Errand, Executor, Merge, Phase, Progress, Wait};
pub use history::{History, Replanning, TaskRecord};
pub use id::{AttemptId, CommitId, Digest, TaskId};
pub use plan::{Gate, Need, Plan, PlanError};
pub use problem::{Problem, Refusal};
pub use ralph::{Backend, Chore, Ralph};
pub use records::{AttemptRecord, CheckRecord, Outcome, RunRecord, Stage};
pub use source::{Layout, Listing, Marks, Origin, Place, StatusChange, TaskSource};
pub use task::{Artefact, ArtefactKind, Input, Kind, Role, Runtime, Status, Task};
pub use team::{AgentSettings, DEFAULT_AGENT, Provider, Team};
pub use usage::{Price, Spent, Usage};

/// Implement [`Agent`] and [`Executor`] under this attribute.
pub use async_trait::async_trait;
