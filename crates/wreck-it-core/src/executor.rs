//! Where a task's work gets done.
//!
//! An executor only produces a candidate. Guarding, checking, landing and retrying it are the
//! engine's, and so are the same wherever the work came from.

use std::time::Duration;

use crate::{Agent, AgentError, CommitId, Launch, Reply, Task, Transcript, async_trait};

#[async_trait]
pub trait Executor: Send + Sync {
    /// What does the work and what it can reach, for the first lines of a run.
    fn describe(&self) -> String;

    /// Starts or continues the work. It is called again after [`Progress::StillWorking`].
    async fn advance(
        &self,
        assignment: &Assignment<'_>,
        transcript: &mut dyn Transcript,
    ) -> Result<Progress, AgentError>;
}

/// One attempt at one task.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<'a> {
    pub task: &'a Task,
    /// The commit that the work starts from.
    pub base: &'a CommitId,
    pub prompt: &'a str,
    /// The slot that was made ready for this attempt.
    pub launch: &'a Launch,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Candidate { work: Work, reply: Reply },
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
    fn describe(&self) -> String {
        Agent::describe(self)
    }

    async fn advance(
        &self,
        assignment: &Assignment<'_>,
        transcript: &mut dyn Transcript,
    ) -> Result<Progress, AgentError> {
        let reply = self.work(assignment.prompt, assignment.launch, transcript).await?;
        Ok(Progress::Candidate { work: Work::InSlot, reply })
    }
}
