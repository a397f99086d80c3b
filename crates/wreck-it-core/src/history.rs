//! What a journal adds up to. Replaying it and running live go through the same [`History::apply`].

use std::collections::HashMap;

use jiff::Timestamp;

use crate::records::push_exact;
use crate::{
    AttemptId, AttemptRecord, CommitId, Completion, Digest, Entry, Event, Kept, Outcome, Role,
    RunRecord, Setback, SetbackKind, Sighting, Stage, Status, Task, TaskId,
};

/// All that is known about the tasks of one source, those since removed from it included.
#[derive(Clone, Debug, Default)]
pub struct History {
    tasks: HashMap<TaskId, TaskRecord>,
    last_attempt: AttemptId,
    runs: Vec<RunRecord>,
    /// Tasks that agents added, and that the source does not have yet.
    unwritten: Vec<Task>,
    /// Each goal that was planned, and its tasks.
    goals: Vec<(String, Vec<TaskId>)>,
}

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
}

/// As in [`Event::TaskReplanned`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replanning {
    pub revision: Option<String>,
    pub pieces: usize,
}

impl History {
    pub fn task(&self, id: &TaskId) -> Option<&TaskRecord> {
        self.tasks.get(id)
    }

    /// In no order.
    pub fn records(&self) -> impl Iterator<Item = (&TaskId, &TaskRecord)> {
        self.tasks.iter()
    }

    pub fn unwritten(&self) -> &[Task] {
        &self.unwritten
    }

    /// Each goal that was planned, and its tasks.
    pub fn goals(&self) -> &[(String, Vec<TaskId>)] {
        &self.goals
    }

    /// Oldest first.
    pub fn runs(&self) -> &[RunRecord] {
        &self.runs
    }

    /// The place in [`Self::runs`] of the run that made an attempt.
    pub fn run_of(&self, attempt: AttemptId) -> Option<usize> {
        self.runs.partition_point(|run| run.first_attempt <= attempt).checked_sub(1)
    }

    /// Every attempt, in no order.
    pub fn attempts(&self) -> impl Iterator<Item = (&TaskId, &AttemptRecord)> + Clone {
        self.tasks
            .iter()
            .flat_map(|(id, record)| record.attempts.iter().map(move |attempt| (id, attempt)))
    }

    /// Those of the latest run.
    pub fn latest_attempts(&self) -> impl Iterator<Item = (&TaskId, &AttemptRecord)> + Clone {
        let first = self.runs.last().map(|run| run.first_attempt).unwrap_or_default();
        self.attempts().filter(move |(_, attempt)| attempt.id >= first)
    }

    pub fn next_attempt(&self) -> AttemptId {
        AttemptId(self.last_attempt.0 + 1)
    }

    /// Attempts that were started and have no outcome, oldest first.
    pub fn open_attempts(&self) -> Vec<(&TaskId, &AttemptRecord)> {
        let mut open: Vec<_> = self.attempts().filter(|(_, attempt)| attempt.is_open()).collect();
        open.sort_by_key(|(_, attempt)| attempt.id);
        open
    }

    /// The tasks that are not as they were last seen or written.
    pub fn edits_in(&self, tasks: &[Task]) -> Vec<Sighting> {
        let is_known = |seen: &Sighting| {
            self.task(&seen.task).is_some_and(|record| {
                record.fingerprint == seen.fingerprint
                    && record.in_source == seen.status
                    && seen.tries.is_none_or(|tries| tries == record.tries_in_source)
            })
        };
        tasks.iter().map(sighting).filter(|seen| !is_known(seen)).collect()
    }

    pub fn apply(&mut self, Entry { at, event }: &Entry) {
        match event {
            Event::SourceRead { tasks } => {
                for seen in tasks {
                    (self.tasks.entry(seen.task.clone()))
                        .and_modify(|record| record.take_edit(seen, *at))
                        .or_insert_with(|| TaskRecord::first_seen(seen));
                }
            }
            Event::SourceWritten { statuses, tries } => {
                for (task, tries) in tries {
                    self.update(task, |record| record.tries_in_source = *tries);
                }
                for (task, status) in statuses {
                    self.update(task, |record| record.in_source = *status);
                }
            }
            Event::TasksAdded { origin, goal, tasks } => {
                self.add(origin.as_ref(), goal.as_ref(), tasks)
            }
            Event::TasksWritten { tasks } => {
                self.unwritten.retain(|task| !tasks.contains(&task.id))
            }
            Event::TaskReplanned { task, revision, pieces } => self.update(task, |record| {
                record.replanning =
                    Some(Replanning { revision: revision.clone(), pieces: *pieces });
                record.failures = 0;
                // The pieces start afresh, so what is left of it does too.
                record.resume = record.resume.take().filter(|_| *pieces == 0);
            }),
            Event::QuestionAnswered { task, answer } => self.update(task, |record| {
                record.answers.extend(record.question.take().map(|asked| (asked, answer.clone())));
            }),
            Event::StatusSet { task, status } => {
                self.update(task, |record| record.set_by_hand(*status, *at));
            }
            Event::TaskReopened { task } => self.update(task, TaskRecord::reopen),
            Event::NoteLeft { task, text } => {
                self.update(task, |record| record.notes.push(text.clone()))
            }
            Event::AttemptStarted { .. } => self.start_attempt(event, *at),
            Event::TaskCompleted { task, attempt, completion } => {
                self.update(task, |record| record.complete(*attempt, completion, *at));
            }
            Event::AttemptEnded { task, attempt, setback, kept } => {
                self.update(task, |record| record.end(*attempt, setback, kept.as_ref()));
            }
            Event::TaskFailed { task } => self.update(task, |record| {
                record.status = Status::Failed;
                record.round_ended = Some(*at);
            }),
            Event::RunStarted(setup) => self.runs.push(RunRecord {
                setup: (**setup).clone(),
                started: *at,
                last_active: *at,
                first_attempt: self.next_attempt(),
                is_paused: false,
                is_stopping: false,
                reason: None,
            }),
            Event::Paused => self.update_run(|run| run.is_paused = true),
            Event::Stopping => self.update_run(|run| run.is_stopping = true),
            Event::Resumed => self.update_run(|run| run.is_paused = false),
            Event::RunEnded { reason } => self.update_run(|run| {
                (run.reason, run.last_active, run.is_paused) = (Some(reason.clone()), *at, false);
            }),
            _ => {}
        }
        if let Some((task, attempt)) = event.task().zip(event.attempt()) {
            self.update_attempt(task, attempt, event, *at);
        }
    }

    fn start_attempt(&mut self, event: &Event, started: Timestamp) {
        let &Event::AttemptStarted {
            ref task, attempt: id, number, allowed, ref base, role, ..
        } = event
        else {
            return;
        };
        self.last_attempt = self.last_attempt.max(id);
        // The planner's task is a stand-in, which no source has.
        let stand_in = || TaskRecord::first_seen(&sighting(&Task::new(task.clone(), "")));
        let record = self.tasks.entry(task.clone()).or_insert_with(stand_in);
        (record.status, record.active) = (Status::InProgress, Some(id));
        let attempt = AttemptRecord {
            id,
            number,
            allowed,
            role,
            fingerprint: record.fingerprint.clone(),
            started,
            worked_until: None,
            last_active: started,
            base: base.clone(),
            stage: Stage::Agent(role.unwrap_or(Role::Implementer)),
            calls: Vec::new(),
            verdicts: Vec::new(),
            checks: Vec::new(),
            usage: None,
            candidate: None,
            outcome: Outcome::Open(None),
        };
        push_exact(&mut record.attempts, Some(attempt));
    }

    fn add(&mut self, origin: Option<&TaskId>, goal: Option<&String>, tasks: &[Task]) {
        let generation =
            origin.and_then(|id| self.task(id)).map_or(0, |origin| origin.generation + 1);
        for task in tasks {
            self.tasks.insert(
                task.id.clone(),
                TaskRecord { generation, ..TaskRecord::first_seen(&sighting(task)) },
            );
        }
        self.unwritten.extend_from_slice(tasks);
        self.goals.extend(
            goal.map(|goal| (goal.clone(), tasks.iter().map(|task| task.id.clone()).collect())),
        );
    }

    fn update(&mut self, task: &TaskId, change: impl FnOnce(&mut TaskRecord)) {
        if let Some(record) = self.tasks.get_mut(task) {
            change(record);
        }
    }

    fn update_run(&mut self, change: impl FnOnce(&mut RunRecord)) {
        if let Some(run) = self.runs.last_mut() {
            change(run);
        }
    }

    fn update_attempt(&mut self, task: &TaskId, id: AttemptId, event: &Event, at: Timestamp) {
        // What a later run settles of an attempt says nothing of how long that took.
        let is_current = self.runs.last().is_none_or(|run| run.first_attempt <= id);
        self.update_run(|run| run.last_active = at);
        self.update(task, |record| {
            if let Some(attempt) = record.attempts.iter_mut().rfind(|attempt| attempt.id == id) {
                attempt.apply(event, at);
                if is_current {
                    attempt.last_active = at;
                }
            }
        });
    }
}

fn sighting(task: &Task) -> Sighting {
    Sighting {
        task: task.id.clone(),
        fingerprint: task.fingerprint(),
        status: task.status,
        tries: task.origin.tries,
        last_attempt_at: task.last_attempt_at.and_then(|at| Timestamp::from_second(at).ok()),
    }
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

    fn first_seen(seen: &Sighting) -> Self {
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
        }
    }

    fn take_edit(&mut self, seen: &Sighting, at: Timestamp) {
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

    fn set_by_hand(&mut self, status: Status, at: Timestamp) {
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

    fn reopen(&mut self) {
        self.status = Status::Pending;
        self.completion = None;
        self.failures = 0;
        self.conflicts = 0;
        self.resume = None;
        self.active = None;
        self.replanning = None;
        self.question = None;
    }

    fn complete(&mut self, attempt: Option<AttemptId>, completion: &Completion, at: Timestamp) {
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

    fn end(&mut self, attempt: AttemptId, setback: &Setback, kept: Option<&Kept>) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Proof;

    /// Plays steps such as `see:pending start fail wrote:failed` and describes the result.
    fn after(steps: &str) -> String {
        let task: TaskId = "t".parse().unwrap();
        let mut history = History::default();
        let mut source = Task::new(task.clone(), "first");
        for step in steps.split_whitespace() {
            let (verb, status) = step.split_once(':').unwrap_or((step, "pending"));
            let (task, attempt) = (task.clone(), history.last_attempt);
            let ended = |kind| Event::AttemptEnded {
                task: task.clone(),
                attempt,
                setback: Setback::new(kind, ""),
                kept: None,
            };
            let event = match verb {
                "see" | "reword" => {
                    source.status = status.parse().unwrap();
                    source.description += if verb == "reword" { " again" } else { "" };
                    Event::SourceRead { tasks: history.edits_in(std::slice::from_ref(&source)) }
                }
                "wrote" => Event::SourceWritten {
                    statuses: vec![(task, status.parse().unwrap())],
                    tries: Vec::new(),
                },
                "start" => {
                    let (attempt, base) =
                        (history.next_attempt(), "0".repeat(40).try_into().unwrap());
                    Event::AttemptStarted {
                        task,
                        attempt,
                        number: 1,
                        allowed: 3,
                        base,
                        agent: None,
                        role: None,
                    }
                }
                "land" => {
                    let completion = Completion { commit: None, proof: Proof::Unverified };
                    Event::TaskCompleted { task, attempt: Some(attempt), completion }
                }
                "fail" => ended(SetbackKind::Check),
                "conflict" => ended(SetbackKind::Conflict),
                "give-up" => Event::TaskFailed { task },
                other => panic!("no step {other}"),
            };
            history.apply(&Entry { at: Timestamp::UNIX_EPOCH, event });
        }
        let record = history.task(&task).unwrap();
        let proof = if record.completion.is_some() { " proven" } else { "" };
        format!("{} {}{proof}", record.status, record.failures)
    }

    #[test]
    fn the_journal_wins_until_a_person_edits_the_source() {
        for (steps, expected) in [
            ("see start land see", "completed 0 proven"),
            ("see start land see:completed", "completed 0 proven"),
            ("see start land wrote:completed see", "pending 0"),
            ("see start land wrote:completed reword:completed", "completed 0 proven"),
            ("see start land reword", "pending 0"),
            ("see start wrote:inprogress land see", "completed 0 proven"),
            ("see see:completed", "completed 0"),
            ("see start fail start conflict see", "pending 1"),
            ("see start fail give-up wrote:failed see:failed", "failed 1"),
            ("see start fail give-up wrote:failed see", "pending 0"),
            ("see start fail give-up wrote:failed reword:failed", "pending 0"),
            ("see start see:skipped fail", "skipped 0"),
            ("see start reword land", "pending 0"),
        ] {
            assert_eq!(after(steps), expected, "{steps}");
        }
    }
}
