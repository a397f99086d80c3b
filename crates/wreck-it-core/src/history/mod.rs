//! What a journal adds up to. Replaying it and running live go through the same [`History::apply`].

mod record;

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

pub use self::record::{Replanning, TaskRecord};
use crate::records::push_exact;
use crate::{
    AttemptId, AttemptRecord, Digest, Entry, Errand, Event, Outcome, Role, RunRecord, Sighting,
    Stage, Status, Task, TaskId,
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
    /// The tasks that have an errand.
    away: BTreeSet<TaskId>,
    plans_taken: HashSet<Digest>,
    /// When agents added tasks of their own accord, and how many.
    additions: Vec<(Timestamp, usize)>,
}

impl History {
    /// What is known of a task, if the journal mentions it.
    pub fn task(&self, id: &TaskId) -> Option<&TaskRecord> {
        self.tasks.get(id)
    }

    /// In no order.
    pub fn records(&self) -> impl Iterator<Item = (&TaskId, &TaskRecord)> {
        self.tasks.iter()
    }

    /// The tasks that are out with an executor.
    pub fn errands(&self) -> impl Iterator<Item = (&TaskId, &Errand)> {
        self.away.iter().filter_map(|id| Some((id, self.task(id)?.errand.as_deref()?)))
    }

    /// Whether the plan file with this digest has been added already.
    pub fn has_taken(&self, plan: &Digest) -> bool {
        self.plans_taken.contains(plan)
    }

    /// How many tasks agents have added of their own accord since then.
    pub fn added_since(&self, then: Timestamp) -> usize {
        self.additions.iter().rev().take_while(|(at, _)| *at > then).map(|(_, count)| count).sum()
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

    /// The id that the next attempt gets.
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

    /// Takes in the journal's next entry.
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
                self.additions.extend(goal.is_none().then_some((*at, tasks.len())));
                self.add(origin.as_ref(), goal.as_ref(), tasks);
            }
            Event::PlanTaken { digest } => drop(self.plans_taken.insert(digest.clone())),
            Event::ErrandMoved { task, errand } => {
                self.update(task, |record| record.move_errand(errand.clone()));
                match errand {
                    Some(_) => self.away.insert(task.clone()),
                    None => self.away.remove(task),
                };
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
                self.update(task, |record| record.end(*attempt, setback, kept.as_ref(), *at));
            }
            Event::TaskFailed { task } => self.update(task, |record| {
                record.end_errand();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Completion, Proof, Setback, SetbackKind};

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
