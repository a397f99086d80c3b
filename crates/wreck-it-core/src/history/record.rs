//! What the journal says of one task, and how each event changes that.

use jiff::Timestamp;

use crate::{
    AttemptId, AttemptRecord, CommitId, Completion, Digest, Errand, Kept, Outcome, Phase, Role,
    Setback, SetbackKind, Sighting, Status,
};

/// What the journal says of one task.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskRecord {
    pub status: Status,
    /// The status last seen or written in the source. Any other value there is a person's edit.
    pub in_source: Status,
    pub fingerprint: Digest,
    /// `None` for a task that was marked complete by hand.
    pub completion: Option<Completion>,
    /// Whether it has completed since a person last reopened it. Recurring tasks keep this.
    pub has_completed: bool,
    /// When the last round ended, which is when a cooldown starts.
    pub round_ended: Option<Timestamp>,
    /// Failed attempts in this round.
    pub failures: u32,
    /// The same with the one that succeeded, for a source that counts them.
    pub tries: u32,
    pub tries_in_source: u32,
    /// Conflicts since the last failure.
    pub conflicts: u32,
    /// The files that the next attempt starts with.
    pub resume: Option<CommitId>,
    /// The attempt whose outcome decides the status. A person's edit takes that right away.
    pub active: Option<AttemptId>,
    pub attempts: Vec<AttemptRecord>,
    /// How many agents' tasks lie between it and a person's task or goal, itself included.
    pub generation: u32,
    /// Set once the re-planner has had its one turn in this round.
    pub replanning: Option<Replanning>,
    /// What it is waiting for a person to answer.
    pub question: Option<String>,
    /// Its earlier questions, each with its answer.
    pub answers: Vec<(String, String)>,
    /// What a person wants its agents told, until it completes.
    pub notes: Vec<String>,
    pub errand: Option<Box<Errand>>,
}

/// As in [`crate::Event::TaskReplanned`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replanning {
    pub revision: Option<String>,
    pub pieces: usize,
}

impl TaskRecord {
    /// The attempts at the task as it reads now, oldest first.
    pub fn current_attempts(&self) -> impl DoubleEndedIterator<Item = &AttemptRecord> {
        self.attempts.iter().filter(|attempt| attempt.fingerprint == self.fingerprint)
    }

    /// The same without the re-planner's, the latest first.
    pub fn own_attempts(&self) -> impl Iterator<Item = &AttemptRecord> {
        self.current_attempts().rev().filter(|attempt| attempt.role != Some(Role::Replanner))
    }

    /// Its errand, unless that is over.
    pub fn live_errand(&self) -> Option<&Errand> {
        self.errand.as_deref().filter(|errand| errand.is_live())
    }

    /// Whether it is a security gate that has failed with findings.
    pub fn has_findings(&self) -> bool {
        self.status == Status::Failed
            && self.last_setback().is_some_and(|last| last.kind == SetbackKind::Findings)
    }

    /// The latest setback of the task as it reads now.
    pub fn last_setback(&self) -> Option<&Setback> {
        self.own_attempts().next()?.setback()
    }

    /// The attempt whose outputs and last words stand for the task's. One that is still open counts
    /// if `is_trusted` says so.
    pub fn result(&self, is_trusted: impl Fn(AttemptId) -> bool) -> Option<&AttemptRecord> {
        self.own_attempts().find(|attempt| match &attempt.outcome {
            Outcome::Completed(_) => true,
            Outcome::Ended(Setback { kind, .. }, _) => {
                *kind == SetbackKind::Findings
                    || (*kind, attempt.role) == (SetbackKind::Rejected, Some(Role::Evaluator))
            }
            Outcome::Open(_) => is_trusted(attempt.id),
        })
    }

    pub(super) fn first_seen(seen: &Sighting) -> Self {
        Self {
            status: seen.status,
            in_source: seen.status,
            fingerprint: seen.fingerprint.clone(),
            completion: None,
            has_completed: seen.status == Status::Completed,
            round_ended: seen.last_attempt_at,
            failures: seen.tries.filter(|_| seen.status == Status::Pending).unwrap_or(0),
            tries: seen.tries.unwrap_or(0),
            tries_in_source: seen.tries.unwrap_or(0),
            conflicts: 0,
            resume: None,
            active: None,
            attempts: Vec::new(),
            generation: 0,
            replanning: None,
            question: None,
            answers: Vec::new(),
            notes: Vec::new(),
            errand: None,
        }
    }

    pub(super) fn take_edit(&mut self, seen: &Sighting, at: Timestamp) {
        let reworded = self.fingerprint != seen.fingerprint;
        let closed = matches!(seen.status, Status::Completed | Status::Skipped);
        // Whoever clears a stale `inprogress` has not seen that the task landed since.
        let is_landing =
            self.attempts.last().is_some_and(|last| matches!(last.outcome, Outcome::Open(Some(_))));
        let unsticks = (self.in_source, seen.status) == (Status::InProgress, Status::Pending)
            && (self.status == Status::Completed || is_landing);
        if reworded && !closed {
            // Another request under the old id: nothing of the old one carries over.
            self.set_by_hand(Status::Pending, at);
            self.answers.clear();
        } else if seen.status != self.in_source && seen.status != self.status && !unsticks {
            self.set_by_hand(seen.status, at);
        }
        if let Some(tries) = seen.tries {
            // It may be wreck-it's own count, in a commit that has just reached the checkout.
            if tries != self.tries_in_source && tries != self.tries {
                self.recount(tries);
            }
            self.tries_in_source = tries;
        }
        self.in_source = seen.status;
        self.fingerprint = seen.fingerprint.clone();
    }

    /// A person has changed the count of attempts.
    fn recount(&mut self, tries: u32) {
        if self.status == Status::Failed {
            self.reopen();
        }
        self.tries = tries;
        if self.status != Status::Completed {
            self.failures = tries;
        }
    }

    pub(super) fn set_by_hand(&mut self, status: Status, at: Timestamp) {
        if status == Status::Completed && self.status == Status::Completed {
            return;
        }
        self.reopen();
        if status == Status::Pending {
            self.tries = 0;
        }
        self.status = status;
        self.has_completed = status == Status::Completed;
        self.round_ended = matches!(status, Status::Completed | Status::Failed).then_some(at);
    }

    pub(super) fn move_errand(&mut self, errand: Option<Box<Errand>>) {
        // Word from an attempt may arrive after a person has taken the task away.
        let is_late = self.errand.as_ref().is_some_and(|old| !old.is_live())
            && errand.as_ref().is_some_and(|new| new.is_live());
        if !is_late {
            self.errand = errand;
        }
        match (self.status, self.live_errand()) {
            (Status::Pending, Some(_)) => self.status = Status::InProgress,
            (Status::InProgress, None) if self.active.is_none() => self.status = Status::Pending,
            _ => {}
        }
    }

    pub(super) fn end_errand(&mut self) {
        self.errand.iter_mut().for_each(|errand| errand.phase = Phase::Completed);
    }

    pub(super) fn reopen(&mut self) {
        self.end_errand();
        self.status = Status::Pending;
        self.completion = None;
        self.failures = 0;
        self.conflicts = 0;
        self.resume = None;
        self.active = None;
        self.replanning = None;
        self.question = None;
    }

    pub(super) fn complete(
        &mut self,
        attempt: Option<AttemptId>,
        completion: &Completion,
        at: Timestamp,
    ) {
        if attempt.is_none() || attempt == self.active {
            self.reopen();
            self.status = Status::Completed;
            self.completion = Some(completion.clone());
            self.tries += u32::from(attempt.is_some());
            self.notes.clear();
            self.has_completed = true;
            self.round_ended = Some(at);
        }
    }

    pub(super) fn end(
        &mut self,
        attempt: AttemptId,
        setback: &Setback,
        kept: Option<&Kept>,
        at: Timestamp,
    ) {
        if self.active != Some(attempt) {
            return;
        }
        self.status = Status::Pending;
        self.active = None;
        let kind = setback.kind;
        if self.attempts.last().is_some_and(|last| last.role == Some(Role::Replanner)) {
            // Its turn is used up even if nothing came of it, but not if it was cut short.
            if kind == SetbackKind::Planning {
                self.replanning.get_or_insert_default();
            }
            return;
        }
        let is_a_verdict = kind == SetbackKind::Rejected
            && self.attempts.last().is_some_and(|last| last.role == Some(Role::Evaluator));
        if is_a_verdict {
            self.end_errand();
        } else if let Some(errand) = self.errand.as_mut().filter(|errand| errand.is_live()) {
            self.status = Status::InProgress;
            if kind.is_failure() || kind == SetbackKind::Conflict {
                errand.enter(Phase::NeedsTrigger, at);
            }
        }
        self.question = (kind == SetbackKind::Question).then(|| setback.detail.clone());
        // Half-made edits are no start for the next attempt, but what this one started with still is.
        if kind != SetbackKind::Interrupted {
            self.resume = kept.map(|kept| kept.resume.clone());
        }
        if kind == SetbackKind::Conflict {
            self.conflicts += 1;
        } else if kind.is_failure() {
            self.failures += 1;
            self.tries += 1;
            self.conflicts = 0;
        }
    }
}
