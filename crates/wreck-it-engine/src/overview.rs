//! Where each task of a backlog stands, and why.

use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{
    Completion, Errand, Plan, Role, SPEC_TRIES, Setback, Stage, Status, Task, TaskId, Usage,
};
use wreck_it_scheduler::{Schedule, next_round};
use wreck_it_store::Backlog;

use crate::round::Round;

#[derive(Clone, Debug)]
pub struct Overview {
    plan: Arc<Plan>,
    states: Vec<TaskState>,
    /// Who is running this backlog now, if anyone.
    pub runner: Option<String>,
    pub is_paused: bool,
    /// What a person should know of how the source was read.
    pub notes: Vec<String>,
    /// When the first cooldown ends.
    holds_until: Option<Timestamp>,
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
    Running(Stage),
    /// It is being done elsewhere.
    Away(Box<Errand>),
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

            TaskState {
                status: record.status,
                situation: situation(backlog, &schedule, task, now, runner.is_some()),
                failures: record.failures,
                usage: Usage::total(record.current_attempts().filter_map(|attempt| attempt.usage)),
            }
        };
        let states: Vec<_> = (0..backlog.plan().tasks().len()).map(state).collect();
        let cooldowns = backlog
            .plan()
            .tasks()
            .iter()
            .enumerate()
            .filter_map(|(at, task)| next_round(task, backlog.record_of(at)));
        Self {
            plan: Arc::clone(backlog.plan()),
            is_paused: runner.is_some()
                && backlog.history().runs().last().is_some_and(|run| run.is_paused),
            notes: backlog.notes().to_vec(),
            holds_until: cooldowns.filter(|&end| end > now).min(),
            states,
            runner,
        }
    }

    /// Whether time alone has changed it.
    pub(crate) fn is_stale(&self) -> bool {
        self.holds_until.is_some_and(|end| end <= Timestamp::now())
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// In file order.
    pub fn tasks(&self) -> impl Iterator<Item = TaskView<'_>> + Clone {
        (0..self.states.len()).map(|task| self.at(task))
    }

    pub fn task(&self, id: &TaskId) -> Option<TaskView<'_>> {
        self.plan.position(id).map(|task| self.at(task))
    }

    /// The task at a position in the plan.
    pub fn at(&self, position: usize) -> TaskView<'_> {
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
        Status::Pending | Status::Failed
            if tasks[task].is_spec()
                && (record.status == Status::Failed
                    || record.failures >= SPEC_TRIES && !is_live) =>
        {
            let proposal = record
                .current_attempts()
                .next_back()
                .filter(|last| last.role == Some(Role::Replanner));
            Situation::Failed(proposal.and_then(|last| last.setback().cloned()).or_else(setback))
        }
        Status::Failed => Situation::Failed(setback()),
        Status::InProgress
            if let Some(attempt) =
                record.attempts.last().filter(|last| is_live && record.active == Some(last.id)) =>
        {
            Situation::Running(attempt.stage)
        }
        Status::InProgress => record
            .live_errand()
            .map_or(Situation::Abandoned, |it| Situation::Away(Box::new(it.clone()))),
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
