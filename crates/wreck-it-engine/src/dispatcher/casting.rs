//! Who makes a task's next attempt, in which role, and who reviews it.

use jiff::Timestamp;
use wreck_it_core::{DEFAULT_AGENT, Role};

use super::Dispatcher;
use crate::attempt::Cast;

/// A cast, or the agents that are all at a limit.
pub(super) type Casting<'a> = Result<Cast, Vec<&'a str>>;

impl Dispatcher<'_> {
    pub(super) fn cast_for(&self, position: usize, now: Timestamp) -> Casting<'_> {
        let (task, routing) = (&self.backlog.plan().tasks()[position], self.shop.routing());
        if task.role == Role::SecurityGate {
            return Ok(Cast { role: task.role, agent: DEFAULT_AGENT.to_owned(), critic: None });
        }
        let agent = self
            .first_free(routing.candidates(task, self.backlog.record_of(position).failures), now)?;
        // With no table of its own, a helper is the task's agent with a fresh context.
        let helper = |role| match routing.helper(role, task) {
            Some(table) => self.first_free(routing.fallbacks(table), now).map(str::to_owned),
            None => Ok(agent.to_owned()),
        };
        if self.is_due_for_replanning(position, agent) {
            return Ok(Cast {
                role: Role::Replanner,
                agent: helper(Role::Replanner)?,
                critic: None,
            });
        }
        let is_reviewed =
            task.role != Role::Evaluator && self.shop.helper_limit(Role::Critic, task, agent) > 0;
        let critic = is_reviewed.then(|| helper(Role::Critic)).transpose()?;
        Ok(Cast { role: task.role, agent: agent.to_owned(), critic })
    }

    /// `None` unless there is a goal to plan.
    pub(super) fn planners_cast(&self, now: Timestamp) -> Option<Casting<'_>> {
        let planner =
            self.shop.routing().helper(Role::Planner, self.goal.as_ref()?).unwrap_or(DEFAULT_AGENT);
        let agent = self.first_free(self.shop.routing().fallbacks(planner), now);
        Some(agent.map(|agent| Cast { role: Role::Planner, agent: agent.to_owned(), critic: None }))
    }

    /// The re-planner has one turn: at its threshold, or else before the task is given up on. A spec
    /// has all of its attempts first.
    pub(super) fn is_due_for_replanning(&self, position: usize, agent: &str) -> bool {
        let (task, record) =
            (&self.backlog.plan().tasks()[position], self.backlog.record_of(position));
        let threshold = self.shop.helper_limit(Role::Replanner, task, agent);
        let allowed = self.shop.config.attempts_allowed(task);
        matches!(task.role, Role::Implementer | Role::Ideas)
            && record.replanning.is_none()
            && threshold > 0
            && record.failures >= if task.is_spec() { allowed } else { threshold.min(allowed) }
    }

    fn first_free<'a>(
        &self,
        agents: Vec<&'a str>,
        now: Timestamp,
    ) -> Result<&'a str, Vec<&'a str>> {
        agents.iter().copied().find(|agent| self.hold_on(agent, now).is_none()).ok_or(agents)
    }
}
