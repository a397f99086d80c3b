//! Which of a backlog's tasks one run takes on.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{Completion, Event, Plan, Proof, Status, TaskId};
use wreck_it_host::Result;
use wreck_it_scheduler::{Schedule, Standing, next_round};
use wreck_it_store::Backlog;

#[derive(Clone, Debug, Default)]
pub(crate) struct Round {
    /// The tasks and epics that the run is limited to. Empty means all.
    pub(crate) only: Vec<TaskId>,
    /// The tasks that this run has started. A recurring one is not reopened again.
    pub(crate) started: HashSet<TaskId>,
}

impl Round {
    pub(crate) fn includes(&self, plan: &Plan, task: usize) -> bool {
        self.only.is_empty()
            || plan.lineage(task).any(|task| self.only.contains(&plan.tasks()[task].id))
    }

    /// Reopens what is marked as in progress when no run is going.
    pub(crate) fn reopen_abandoned(backlog: &mut Backlog) -> Result<()> {
        let plan = Arc::clone(backlog.plan());
        for (position, task) in plan.tasks().iter().enumerate() {
            if backlog.record_of(position).status == Status::InProgress {
                backlog.record(Event::TaskReopened { task: task.id.clone() })?;
            }
        }
        Ok(())
    }

    /// Reopens recurring tasks that are due, brings epics up to date, and gives the schedule.
    pub(crate) fn open(&self, backlog: &mut Backlog) -> Result<Schedule> {
        let (plan, now) = (Arc::clone(backlog.plan()), Timestamp::now());
        for (position, task) in plan.tasks().iter().enumerate() {
            let record = backlog.record_of(position);
            let is_over = matches!(record.status, Status::Completed | Status::Failed)
                && !plan.is_epic(position);
            let is_due = next_round(task, record).is_some_and(|next| next <= now)
                && !self.started.contains(&task.id);
            if is_over && is_due && self.includes(&plan, position) {
                backlog.record(Event::TaskReopened { task: task.id.clone() })?;
            }
        }
        let schedule = self.schedule(backlog, now);
        for epic in (0..plan.tasks().len())
            .filter(|&task| plan.is_epic(task) && !schedule.is_put_aside(task))
        {
            match (schedule.is_met(epic), backlog.record_of(epic).status == Status::Completed) {
                (true, false) => complete_epic(backlog, epic)?,
                (false, true) => {
                    backlog.record(Event::TaskReopened { task: plan.tasks()[epic].id.clone() })?
                }
                _ => {}
            }
        }
        Ok(schedule)
    }

    pub(crate) fn schedule(&self, backlog: &Backlog, now: Timestamp) -> Schedule {
        let plan = backlog.plan();
        Schedule::new(Arc::clone(plan), |task| {
            let standing = Standing::of(&plan.tasks()[task], backlog.record_of(task), now);
            Standing { due: standing.due && self.includes(plan, task), ..standing }
        })
    }
}

pub(crate) fn complete_epic(backlog: &mut Backlog, epic: usize) -> Result<()> {
    let task = backlog.plan().tasks()[epic].id.clone();
    let completion = Completion { commit: None, proof: Proof::Children };
    backlog.record(Event::TaskCompleted { task, attempt: None, completion })
}
