//! How a run ended.

use std::collections::HashSet;

use wreck_it_core::{Problem, Spent, StopReason, TaskId};

use crate::SideBranch;
use crate::{Overview, Situation, TaskView};

#[derive(Clone, Debug)]
pub struct Ending {
    pub reason: StopReason,
    pub overview: Overview,
    /// The branch that the work is on.
    pub branch: String,
    /// The tasks that this run completed, in order.
    pub completed: Vec<TaskId>,
    /// The tasks of the run's goal, whether this run planned them or an earlier one.
    pub planned: Vec<TaskId>,
    pub attempts: u64,
    /// How many tasks this run gave up on.
    pub failures: usize,
    /// With what the runs before it spent of the same budget.
    pub spent: Spent,
    pub side_branch: Option<SideBranch>,
    /// The command that the user has to run too, because dependencies changed.
    pub install: Option<String>,
    /// Why the work is not pushed. The fix is the command that pushes it.
    pub unpushed: Option<Problem>,
    /// What became of the task file, where that is not the usual.
    pub notes: Vec<String>,
    /// The tasks that the run answers for.
    pub(super) scope: HashSet<TaskId>,
}

impl Ending {
    /// The tasks that the run was to do and that are not done.
    pub fn unfinished(&self) -> impl Iterator<Item = TaskView<'_>> + Clone {
        self.overview.tasks().filter(|view| {
            let is_settled = matches!(
                view.situation,
                Situation::Done(_) | Situation::PutAside | Situation::Resting(_)
            );
            !is_settled && !view.is_epic && self.scope.contains(&view.task.id)
        })
    }

    /// This run with the work of the one before it. What went wrong is this run's alone, since it took up the rest.
    #[must_use]
    pub fn after(mut self, earlier: Self) -> Self {
        let again: HashSet<_> = self.completed.iter().cloned().collect();
        self.completed.splice(..0, earlier.completed.into_iter().filter(|id| !again.contains(id)));
        self.attempts += earlier.attempts;

        self.install = self.install.or(earlier.install);
        self
    }

    /// Whether work is going on elsewhere, and nothing has gone wrong in this run.
    pub fn is_moving(&self) -> bool {
        let moves = |view: TaskView| matches!(view.situation, Situation::Away(errand) if errand.wait.as_ref().is_none_or(|wait| !wait.is_for_a_person));
        self.failures == 0 && self.unfinished().any(moves)
    }

    /// Whether all the work is done and where it should be.
    pub fn is_complete(&self) -> bool {
        self.unfinished().next().is_none() && self.side_branch.is_none() && self.unpushed.is_none()
    }
}
