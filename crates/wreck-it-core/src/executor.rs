//! Work that is done elsewhere, and goes on while wreck-it is not running.
//!
//! An executor only produces a candidate. Scheduling, guarding, checking and retrying are the
//! engine's, and so are the same as for a local [`crate::Agent`].

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AgentError, CommitId, Profile, Refusal, Runtime, Setback, Task, async_trait};

/// It keeps no state of its own. Any call may be cut short and made again by a later run, on another
/// machine, so it looks for what an earlier call made before it makes anything.
#[async_trait]
pub trait Executor: Send + Sync {
    /// What does the work, or why it cannot be used.
    async fn profile(&self) -> Result<Profile, Refusal>;

    /// Takes one step with each assignment, in order, and adds what came of it to `progress`.
    async fn advance(
        &self,
        assignments: &[Assignment],
        progress: &mut Vec<Progress>,
    ) -> Result<(), AgentError>;

    /// Lands a [`Delivery::Proposed`] that the engine has checked at `head`.
    async fn merge(&self, _: &Assignment, head: &CommitId) -> Result<Merge, AgentError> {
        Err(AgentError::Failed(format!("this executor cannot merge {head}")))
    }
}

/// One round of one task with an executor. It is in the journal before anything is done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errand {
    pub runtime: Runtime,
    /// Marks what is made for it, so that it can be found again.
    pub key: String,
    pub phase: Phase,
    /// When the phase began.
    pub since: Timestamp,
    /// The issue or the bead.
    pub ticket: Option<String>,
    pub pull: Option<u64>,
    /// Where a person can look at it.
    pub link: Option<String>,
    pub wait: Option<Wait>,
    /// Whatever else its executor has to remember.
    pub memo: serde_json::Value,
}

/// How far an errand has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The agent has yet to be given the task, or to be told why its work was sent back.
    NeedsTrigger,
    AgentWorking,
    NeedsVerification,
    /// It is over, one way or another, and is only to be tidied away.
    Completed,
}

/// What an errand is waiting for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub reason: String,
    pub is_for_a_person: bool,
}

impl Errand {
    /// One that has not been handed over yet.
    pub fn new(runtime: Runtime, key: String, since: Timestamp) -> Self {
        let (ticket, pull, link, wait, memo) = Default::default();
        Self { runtime, key, phase: Phase::NeedsTrigger, since, ticket, pull, link, wait, memo }
    }

    /// Whether its task is still being worked on elsewhere.
    pub fn is_live(&self) -> bool {
        self.phase != Phase::Completed
    }

    /// Moves on to `phase`.
    pub fn enter(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.since, self.wait) = (phase, now, None);
    }
}

/// All that an executor is told of one errand.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub task: Task,
    pub errand: Errand,
    /// One more than the task's failed attempts.
    pub attempt: u32,
    /// All that the agent is to be told. It is empty unless the errand needs a trigger.
    pub prompt: String,
    /// Why the last delivery did not land.
    pub setback: Option<Setback>,
    /// The remote, and the branch there, that the work is for.
    pub remote: String,
    pub branch: String,
    pub commit_message: String,
    /// Whether the engine has a check to run on the result.
    pub has_check: bool,
    /// Whether the task is complete.
    pub is_done: bool,
    /// How long the agent may take.
    pub time_limit: Duration,
}

/// What an executor found, or did, in one step.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// The executor is to be asked again as soon as this has been saved.
    Moved(Errand),
    StillWorking(Errand),
    Candidate(Errand, Delivery),
    /// A completed errand has been tidied away.
    Closed,
}

/// Each `head` is in the user's repository by now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// A pull request, which the executor merges.
    Proposed {
        head: CommitId,
        passed_ci: bool,
    },
    /// Commits that the engine lands as one of its own.
    Branch {
        head: CommitId,
    },
    /// It is on the branch already, as `commit`.
    Merged {
        head: CommitId,
        commit: CommitId,
    },
    Failed(Setback),
}

/// How a request to merge ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    Done(CommitId),
    /// Not now. With no wait in the errand, it is worth another look at once.
    Later(Errand),
}
