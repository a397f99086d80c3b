//! What the journal says of one attempt, and of one run.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Call, CheckKind, CommitId, Completion, Digest, Event, Kept, Landing, Role, RunSetup,
    Setback, StopReason, Usage, Verdict,
};

/// What the journal says of one run.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRecord {
    pub setup: RunSetup,
    pub started: Timestamp,
    /// When it ended or, if it has not, when one of its attempts was last heard of.
    pub last_active: Timestamp,
    /// Attempts from this one on are its own, or a later run's.
    pub first_attempt: AttemptId,
    pub is_paused: bool,
    pub is_stopping: bool,
    /// `None` while it goes, and for good if it was killed.
    pub reason: Option<StopReason>,
}

/// What the journal says of one attempt.
#[derive(Clone, Debug, PartialEq)]
pub struct AttemptRecord {
    pub id: AttemptId,
    pub number: u32,
    pub allowed: u32,
    pub role: Option<Role>,
    /// Of the task as it read then.
    pub fingerprint: Digest,
    pub started: Timestamp,
    /// When its last agent ended.
    pub worked_until: Option<Timestamp>,
    /// When it ended or, if it has not or its run was killed, when it was last heard of.
    pub last_active: Timestamp,
    pub base: CommitId,
    pub stage: Stage,
    pub calls: Vec<Call>,
    pub verdicts: Vec<Verdict>,
    pub checks: Vec<CheckRecord>,
    pub usage: Option<Usage>,
    pub candidate: Option<CommitId>,
    pub outcome: Outcome,
}

/// What an attempt is doing, or was doing when it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Agent(Role),
    Checking(CheckKind),
    /// Its commit waits for a check of its own, or for those ahead of it to land.
    Queued,
    Landing,
}

/// One run of one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRecord {
    pub kind: CheckKind,
    pub command: String,
    /// `None` if it did not finish.
    pub passed: Option<bool>,
}

/// How an attempt ended, or that it has not.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// In flight, or left so by a run that died. It may have begun to land.
    Open(Option<Landing>),
    Completed(Completion),
    Ended(Setback, Option<Kept>),
}

impl AttemptRecord {
    /// The commit that landed, or that was kept, or that is being checked.
    pub fn commit(&self) -> Option<&CommitId> {
        match &self.outcome {
            Outcome::Completed(completion) => completion.commit.as_ref(),
            Outcome::Ended(_, kept) => kept.as_ref().map(|kept| &kept.commit),
            Outcome::Open(_) => self.candidate.as_ref(),
        }
    }

    /// Why it did not land, if it ended so.
    pub fn setback(&self) -> Option<&Setback> {
        match &self.outcome {
            Outcome::Ended(setback, _) => Some(setback),
            Outcome::Open(_) | Outcome::Completed(_) => None,
        }
    }

    pub fn duration(&self) -> SignedDuration {
        self.last_active.duration_since(self.started)
    }

    /// Whether it has no ending in the journal.
    pub fn is_open(&self) -> bool {
        matches!(self.outcome, Outcome::Open(_))
    }

    /// Whether it counts against the run's limit on iterations, as things stand.
    pub fn is_an_iteration(&self) -> bool {
        self.setback().is_none_or(|setback| setback.kind.is_failure())
    }

    pub(crate) fn apply(&mut self, event: &Event, at: Timestamp) {
        match event {
            Event::AgentStarted { role, .. } => self.stage = Stage::Agent(*role),
            Event::AgentSpent { usage, .. } => self.usage = Some(*usage),
            Event::AgentFinished { usage, call, .. } => {
                (self.usage, self.worked_until) = (*usage, Some(at));
                push_exact(&mut self.calls, call.clone());
            }
            Event::Reviewed { verdict, .. } => {
                push_exact(&mut self.verdicts, Some(verdict.clone()))
            }
            Event::CandidateReady { commit, .. } => {
                (self.candidate, self.stage) = (Some(commit.clone()), Stage::Queued);
            }
            Event::CheckStarted { kind, command, .. } => {
                self.stage = Stage::Checking(*kind);
                let check = CheckRecord { kind: *kind, command: command.clone(), passed: None };
                push_exact(&mut self.checks, Some(check));
            }
            Event::CheckFinished { passed, .. } => {
                self.checks.last_mut().into_iter().for_each(|check| check.passed = Some(*passed));
                // Dependencies are also installed before the agent starts.
                let is_before_agent = self.role.filter(|_| self.worked_until.is_none());
                self.stage = is_before_agent.map_or(Stage::Queued, Stage::Agent);
            }
            Event::LandingStarted { landing, .. } => {
                (self.outcome, self.stage) = (Outcome::Open(Some(landing.clone())), Stage::Landing);
            }
            Event::TaskCompleted { completion, .. } => {
                self.outcome = Outcome::Completed(completion.clone())
            }
            Event::AttemptEnded { setback, kept, .. } => {
                self.outcome = Outcome::Ended(setback.clone(), kept.clone())
            }
            _ => {}
        }
    }
}

/// Most of these lists hold one item, and a history may have very many of them.
pub(crate) fn push_exact<T>(list: &mut Vec<T>, item: Option<T>) {
    list.reserve_exact(usize::from(list.is_empty() && item.is_some()));
    list.extend(item);
}
