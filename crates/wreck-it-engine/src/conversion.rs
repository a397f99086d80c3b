//! Any source, as something else: a task file of wreck-it's own, or a goal for the planner.

use std::sync::Arc;

use wreck_it_core::{Origin, Problem, Status, Task};
use wreck_it_scheduler::{Gives, Schedule, Standing};

use crate::Project;

/// Past this, the planner is told where the specs are and reads them itself.
const QUOTED_BYTES: usize = 200_000;

impl Project {
    /// The text of a task file with the same tasks, statuses and order.
    pub fn converted(&self) -> Result<String, Problem> {
        let backlog = self.peek()?;
        let plan = backlog.plan();
        let convert = |(position, task): (usize, &Task)| Task {
            status: backlog.record_of(position).status,
            max_retries: task
                .max_retries
                .or(task.is_spec().then(|| self.config.attempts_allowed(task) - 1)),
            context: match backlog.record_of(position).status {
                Status::Completed => task.context.clone(),
                _ => format!("{}\n\n{}", task.context, backlog.background()).trim().to_owned(),
            },
            origin: Origin::default(),
            ..task.clone()
        };
        let mut tasks: Vec<_> = plan.tasks().iter().enumerate().map(convert).collect();
        // In a task file, any phase or dependency lets tasks run side by side.
        let is_ordered = |task: &Task| task.phase.is_some() || !task.depends_on.is_empty();
        if plan.is_plain_list()
            && plan.tasks().iter().any(|it| it.origin.is_in_line && is_ordered(it))
        {
            let all =
                Schedule::new(Arc::clone(plan), |_| Standing { due: true, gives: Gives::Nothing });
            (1..).zip(all.forecast()).for_each(|(phase, task)| tasks[task].phase = Some(phase));
        }
        Ok(wreck_it_store::task_file_text(&tasks))
    }

    /// Asks for the tasks that lie between the code and the specs that are still open.
    pub fn goal_of_specs(&self) -> Result<String, Problem> {
        let backlog = self.peek()?;
        let mut goal =
            "Build what these specs ask for. Compare each with the code as it is, and plan \
                        only what is missing or differs, the most important first.\n"
                .to_owned();
        let is_open = |&(position, task): &(usize, &Task)| {
            task.is_spec()
                && !matches!(
                    backlog.record_of(position).status,
                    Status::Completed | Status::Skipped
                )
        };
        let open: Vec<_> = backlog.plan().tasks().iter().enumerate().filter(is_open).collect();
        if open.is_empty() {
            let message = format!("{} has no open spec to plan", self.source_name());
            return Err(Problem::new(message, "Write one, or set a Status line back to PENDING."));
        }
        for (position, spec) in open {
            let fits = goal.len() + spec.description.len() <= QUOTED_BYTES;
            let text = if fits { spec.description.as_str() } else { "Read it there." };
            goal += &format!("\n### {}\n\n{text}\n", backlog.place_of(position));
        }
        Ok(goal)
    }
}
