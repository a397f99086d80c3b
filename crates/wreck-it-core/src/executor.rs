//! Where a task's work gets done.
//!
//! An executor only produces a candidate. Guarding, checking, landing and retrying it are the
//! engine's, and so are the same wherever the work came from.

use std::time::Duration;

use crate::{Agent, AgentError, CommitId, Observer, Profile, Refusal, Request, Task, async_trait};

#[async_trait]
pub trait Executor: Send + Sync {
    /// What does the work, or why it cannot be used. It may be asked more than once.
    async fn profile(&self) -> Result<Profile, Refusal>;

    /// See [`Agent::may_be_a_script`].
    fn may_be_a_script(&self) -> bool {
        false
    }

    /// Starts or continues the work. It is called again after [`Progress::StillWorking`].
    async fn advance(
        &self,
        assignment: &Assignment<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Progress, AgentError>;
}

/// One attempt at one task.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<'a> {
    pub task: &'a Task,
    /// The commit that the work starts from.
    pub base: &'a CommitId,
    /// The prompt, and the slot that was made ready for this attempt.
    pub request: Request<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Candidate { work: Work, message: String },
    StillWorking { ask_again_in: Duration },
}

/// Where finished work is to be found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// In the files of the slot.
    InSlot,
    /// In a commit on top of the assignment's base, which the user's repository already holds.
    Commit(CommitId),
}

/// A local agent is the simplest executor: it works in the slot until it is done.
#[async_trait]
impl<A: Agent> Executor for A {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Agent::profile(self).await
    }

    fn may_be_a_script(&self) -> bool {
        Agent::may_be_a_script(self)
    }

    async fn advance(
        &self,
        assignment: &Assignment<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Progress, AgentError> {
        let message = self.work(&assignment.request, observer).await?;
        Ok(Progress::Candidate { work: Work::InSlot, message })
    }
}
