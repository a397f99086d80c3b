//! The planner and the re-planner, who look at the repository and propose tasks.

use wreck_it_core::{Access, Problem, Task};

use super::agent::Call;
use super::{Attempt, Brief, Passed, Stage};
use crate::prompt::{self, Given};
use crate::reply;

impl Attempt {
    /// The attempt's task is a stand-in, whose description is the goal.
    pub(super) async fn plan(&mut self, brief: &Brief, given: &Given) -> Stage<Passed> {
        let prompt =
            prompt::planner(&self.shop.prompts, &self.task.description, &brief.context, given);
        let fits = |tasks| brief.amender().plan_for_goal(tasks, false).map(drop);
        self.propose(brief, given, &prompt, fits).await
    }

    pub(super) async fn replan(&mut self, brief: &Brief, given: &Given) -> Stage<Passed> {
        let amender = brief.amender();
        let failed =
            amender.plan.position(&self.task.id).expect("the copy was made with this task in it");
        let patch = self.patch_of([&self.in_slot].into_iter().filter(|_| given.resumes)).await?;
        let log = self.shop.secrets.redact(&self.shop.repo.latest_commits(&brief.base).await?);
        let prompt = prompt::replanner(
            &self.shop.prompts,
            &self.task,
            &brief.context,
            given,
            [&patch, &log],
            amender.may_add(failed),
        );
        self.propose(brief, given, &prompt, |tasks| amender.replan(failed, tasks).map(drop)).await
    }

    /// The tasks are given as they were proposed, since the backlog may change before they join it.
    async fn propose(
        &mut self,
        brief: &Brief,
        given: &Given,
        prompt: &str,
        fits: impl Fn(Vec<Task>) -> Result<(), Problem>,
    ) -> Stage<Passed> {
        let role = brief.cast.role;
        let call = Call { agent: &brief.cast.agent, role, access: Access::ReadOnly, brief, given };
        let read = |message: &str| {
            reply::tasks(message).and_then(|tasks| fits(tasks.clone()).map(|()| tasks))
        };
        Ok(Passed::Proposal(self.ask(&call, prompt, read).await?))
    }
}
