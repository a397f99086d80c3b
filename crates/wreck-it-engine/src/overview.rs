//! Where each task of a backlog stands, and why.

use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{Completion, Plan, Setback, Status, Task, TaskId, Usage};
use wreck_it_scheduler::{Schedule, next_round};
use wreck_it_store::Backlog;

use crate::round::Round;

#[derive(Clone, Debug)]
pub struct Overview {
    plan: Arc<Plan>,
    states: Vec<TaskState>,
    /// Who is running this backlog now, if anyone.
    pub runner: Option<String>,
}

#[derive(Clone, Debug)]
struct TaskState {
    status: Status,
    situation: Situation,
    failures: u32,
    usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug)]
pub struct TaskView<'a> {
    /// As its source has it. The status there may lag behind [`Self::status`].
    pub task: &'a Task,
    pub status: Status,
    pub situation: &'a Situation,
    pub is_epic: bool,
    /// Failed attempts since it was last reset.
    pub failures: u32,
    /// Over all of its attempts.
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Situation {
    /// With no completion, someone other than wreck-it marked it so.
    Done(Option<Completion>),
    Running,
    /// Marked as in progress, with no run going. The next run takes it up.
    Abandoned,
    /// It can start, or start again after this setback.
    Ready(Option<Setback>),
    /// Its agent has asked this, and it waits for an answer.
    Asks(String),
    WaitsFor(TaskId),
    /// A recurring task in its cooldown.
    Resting(Timestamp),
    Failed(Option<Setback>),
    /// It was skipped, or its epic was.
    PutAside,
}

impl Overview {
    pub(crate) fn of(backlog: &Backlog, runner: Option<String>) -> Self {
        let now = Timestamp::now();
        let schedule = Round::default().schedule(backlog, now);
        let state = |task| {
            let record = backlog.record_of(task);
            let own_attempts =
                record.attempts.iter().filter(|attempt| attempt.fingerprint == record.fingerprint);
            TaskState {
                status: record.status,
                situation: situation(backlog, &schedule, task, now, runner.is_some()),
                failures: record.failures,
                usage: Usage::total(own_attempts.filter_map(|attempt| attempt.usage)),
            }
        };
        let states = (0..backlog.plan().tasks().len()).map(state).collect();
        Self { plan: Arc::clone(backlog.plan()), states, runner }
    }

    /// In file order.
    pub fn tasks(&self) -> impl Iterator<Item = TaskView<'_>> + Clone {
        (0..self.states.len()).map(|task| self.at(task))
    }

    pub fn task(&self, id: &TaskId) -> Option<TaskView<'_>> {
        self.plan.position(id).map(|task| self.at(task))
    }

    fn at(&self, position: usize) -> TaskView<'_> {
        let TaskState { status, situation, failures, usage } = &self.states[position];
        let (task, is_epic) = (&self.plan.tasks()[position], self.plan.is_epic(position));
        TaskView { task, status: *status, situation, is_epic, failures: *failures, usage: *usage }
    }
}

fn situation(
    backlog: &Backlog,
    schedule: &Schedule,
    task: usize,
    now: Timestamp,
    is_live: bool,
) -> Situation {
    let (tasks, record) = (backlog.plan().tasks(), backlog.record_of(task));
    let setback = || record.last_setback().cloned();
    match record.status {
        Status::Completed => Situation::Done(record.completion.clone()),
        _ if schedule.is_put_aside(task) => Situation::PutAside,
        Status::Failed => Situation::Failed(setback()),
        Status::InProgress if is_live && record.active.is_some() => Situation::Running,
        Status::InProgress => Situation::Abandoned,
        Status::Pending if let Some(question) = &record.question => {
            Situation::Asks(question.clone())
        }
        Status::Pending | Status::Skipped => {
            match (next_round(&tasks[task], record), schedule.blockers(task).next()) {
                (Some(next), _) if next > now => Situation::Resting(next),
                (_, Some(blocker)) => Situation::WaitsFor(tasks[blocker].id.clone()),
                _ => Situation::Ready(setback().filter(|_| record.failures > 0)),
            }
        }
    }
}
