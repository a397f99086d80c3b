//! Which of a backlog's tasks one run takes on.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{
    Completion, Digest, Event, Need, Plan, Proof, Role, Spent, Status, Task, TaskId,
};
use wreck_it_host::Result;
use wreck_it_scheduler::{Schedule, Standing, next_round};
use wreck_it_store::Backlog;

#[derive(Clone, Debug, Default)]
pub(crate) struct Round {
    /// The tasks and epics that the run is limited to. Empty means all.
    pub(crate) only: Vec<TaskId>,
    /// The tasks that this run has started. A recurring one is not reopened again.
    pub(crate) started: HashSet<TaskId>,
    pub(crate) goal: Option<String>,
    /// Whether the run ends once the goal is planned.
    pub(crate) only_plans: bool,
    /// Whether it ends after one attempt.
    pub(crate) is_single: bool,
    pub(crate) earlier: Spent,
    pub(crate) branch: Option<String>,
    pub(crate) watches: bool,
}

impl Round {
    pub(crate) fn includes(&self, plan: &Plan, task: usize) -> bool {
        // What was put in front of a chosen task is part of doing it.
        let is_for_chosen =
            |id| plan.position(id).is_some_and(|waiting| self.includes(plan, waiting));
        !self.only_plans
            && (self.only.is_empty()
                || plan.lineage(task).any(|task| self.only.contains(&plan.tasks()[task].id))
                || plan.tasks()[task].prerequisite_of.iter().any(is_for_chosen))
    }

    /// A stand-in task for the planner, unless the goal's tasks are in the backlog already.
    pub(crate) fn goal_to_plan(&self, backlog: &Backlog) -> Option<Task> {
        let goal = self.goal.as_ref()?;
        let stand_in = Task { role: Role::Planner, ..Task::new("(goal)".parse().ok()?, goal) };
        self.tasks_of_goal(backlog.plan()).is_empty().then_some(stand_in)
    }

    /// The task that has an agent elsewhere plan the goal, unless that has been asked before.
    pub(crate) fn goal_as_a_task(&self, backlog: &Backlog) -> Option<Task> {
        let goal = self.goal_to_plan(backlog)?.description;
        let description = format!(
            "Plan this goal: {goal}\n\nBuild none of it. Propose up to 20 tasks that reach it, each small enough for one \
sitting and with its own tests, and with `depends_on` wherever one needs another's code."
        );
        let (label, role) = (goal_label(&goal), Role::Ideas);
        Some(Task {
            role,
            labels: vec![label.clone()],
            ..Task::new(label.parse().ok()?, description)
        })
    }

    pub(crate) fn tasks_of_goal(&self, plan: &Plan) -> Vec<TaskId> {
        let Some(label) = self.goal.as_deref().map(goal_label) else { return Vec::new() };
        let is_its = |task: &&Task| {
            task.generated_by != Some(Role::Replanner) && task.labels.contains(&label)
        };
        plan.tasks().iter().filter(is_its).map(|task| task.id.clone()).collect()
    }

    /// Reopens what is marked as in progress when no run is going.
    pub(crate) fn reopen_abandoned(backlog: &mut Backlog) -> Result<()> {
        let plan = Arc::clone(backlog.plan());
        for (position, task) in plan.tasks().iter().enumerate() {
            let record = backlog.record_of(position);
            if record.status == Status::InProgress && record.live_errand().is_none() {
                backlog.record(Event::TaskReopened { task: task.id.clone() })?;
            }
        }
        Ok(())
    }

    /// Reopens recurring tasks and security gates that are due, brings epics up to date, and gives the schedule.
    pub(crate) fn open(&self, backlog: &mut Backlog) -> Result<Schedule> {
        let (plan, now) = (Arc::clone(backlog.plan()), Timestamp::now());
        for (position, task) in plan.tasks().iter().enumerate() {
            let record = backlog.record_of(position);
            let is_over = matches!(record.status, Status::Completed | Status::Failed)
                && !plan.is_epic(position);
            let is_due = next_round(task, record).is_some_and(|next| next <= now)
                && !self.started.contains(&task.id);
            if (is_over && is_due || has_been_acted_on(backlog, position))
                && self.includes(&plan, position)
            {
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
            if standing.due && has_lost_its_purpose(backlog, task) {
                return Standing::PUT_ASIDE;
            }
            Standing { due: standing.due && self.includes(plan, task), ..standing }
        })
    }
}

/// Marks a goal's tasks in the source, where a fresh clone finds them too. Re-wrapping a goal does not
/// make it another.
pub(crate) fn goal_label(goal: &str) -> String {
    format!("goal-{}", Digest::of_words(goal))
}

/// Whether an agent put a task in front of others that have all been removed or skipped since.
fn has_lost_its_purpose(backlog: &Backlog, task: usize) -> bool {
    let Task { generated_by, prerequisite_of, .. } = &backlog.plan().tasks()[task];
    let is_unwanted = |id| {
        backlog.plan().position(id).is_none_or(|whole| {
            backlog.record_of(whole).status == Status::Skipped
                || has_lost_its_purpose(backlog, whole)
        })
    };
    generated_by.is_some() && !prerequisite_of.is_empty() && prerequisite_of.iter().all(is_unwanted)
}

pub(crate) fn complete_epic(backlog: &mut Backlog, epic: usize) -> Result<()> {
    let task = backlog.plan().tasks()[epic].id.clone();
    let completion = Completion { commit: None, proof: Proof::Children };
    backlog.record(Event::TaskCompleted { task, attempt: None, completion })
}

/// Whether a security gate has findings, and the tasks that read them have all been done since.
fn has_been_acted_on(backlog: &Backlog, gate: usize) -> bool {
    let (plan, found) = (backlog.plan(), backlog.record_of(gate));
    let readers = || {
        let readers = plan
            .dependants(gate)
            .filter(|&(node, need)| need == Need::Input && node < plan.tasks().len());
        readers.map(|(reader, _)| backlog.record_of(reader))
    };
    found.has_findings()
        && readers().all(|reader| matches!(reader.status, Status::Completed | Status::Skipped))
        && readers().any(|reader| reader.round_ended > found.round_ended)
}

/// What a run has done so far.
pub(crate) struct Tally {
    pub(crate) round: Round,
    pub(crate) completed: Vec<TaskId>,
    /// Those that count against the limit on iterations.
    pub(crate) attempts: u64,
    /// How many tasks agents have added in passing.
    pub(crate) follow_ups: usize,
    /// How many it has given up on.
    pub(crate) failures: usize,
    pub(crate) started: Timestamp,
}

impl Tally {
    pub(crate) fn new(round: Round) -> Self {
        Self {
            round,
            completed: Vec::new(),
            attempts: 0,
            follow_ups: 0,
            failures: 0,
            started: Timestamp::now(),
        }
    }
}
