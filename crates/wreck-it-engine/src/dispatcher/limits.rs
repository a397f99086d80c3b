//! What keeps an agent from starting: its service's trouble, and the run's budget.

use std::time::Duration;

use jiff::Timestamp;
use wreck_it_core::{AgentError, Event, Problem, Setback, SetbackKind, StopReason};
use wreck_it_host::{Result, is_ci};

use super::{Dispatcher, Flight};
use crate::attempt::interruption;
use crate::named;

/// With no reset time to go by, the wait doubles from the first to the longest.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_mins(15);
const MOST_OUTAGES: u32 = 30;
/// A CI job pays for the time that it sleeps, and the next one will come anyway.
const LONGEST_WAIT_IN_CI: Duration = Duration::from_mins(5);

/// An agent that is, or lately was, at a limit or out of reach.
pub(super) struct Hold {
    until: Timestamp,
    reason: String,
    /// Times in a row with no reset given.
    pub(super) outages: u32,
}

impl Hold {
    fn is_worth_waiting_for(&self, now: Timestamp) -> bool {
        self.outages <= MOST_OUTAGES && !(is_ci() && self.until > now + LONGEST_WAIT_IN_CI)
    }
}

impl Dispatcher<'_> {
    pub(super) fn hold_on(&self, agent: &str, now: Timestamp) -> Option<&Hold> {
        self.holds.get(agent).filter(|hold| hold.until > now)
    }

    /// A provider's trouble is not the task's fault: all its agent's tasks go to the fallback or
    /// wait, or else the run stops.
    pub(super) fn bear_with(&mut self, agent: &str, trouble: AgentError) -> Result<()> {
        let (reason, now) = (self.shop.secrets.redact(&trouble.to_string()), Timestamp::now());
        let until = match trouble {
            AgentError::Unusable(problem) | AgentError::CannotStart(problem) => {
                self.stop(StopReason::Provider { problem: Problem::new(reason, problem.fix) });
                let is_its = |_, flight: &Flight| {
                    flight.has_agent && flight.cast.agents().any(|its| its == agent)
                };
                self.recall(&interruption("the agent cannot be used"), is_its);
                return Ok(());
            }
            AgentError::Unavailable { until, .. } => until.filter(|&until| until > now),
            AgentError::Failed(_) | AgentError::OverBudget => {
                unreachable!("these are the attempt's own setbacks")
            }
        };
        // Another job has met the same limit.
        if self
            .hold_on(agent, now)
            .is_some_and(|hold| until.is_none_or(|until| until <= hold.until + FIRST_WAIT))
        {
            return Ok(());
        }
        let outages = self.holds.get(agent).map_or(0, |hold| hold.outages);
        let backoff = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(outages)).min(LONGEST_WAIT);
        // A limit that says when it ends is no sign that the service is gone.
        let (until, outages) = until.map_or((now + backoff, outages + 1), |until| (until, outages));
        self.holds.insert(agent.to_owned(), Hold { until, reason: reason.clone(), outages });
        let fallbacks = self.shop.routing().fallbacks(agent);
        let fallback = fallbacks
            .into_iter()
            .find(|other| self.hold_on(other, now).is_none())
            .map(str::to_owned);
        self.backlog.record(Event::Waiting { until, reason, agent: named(agent), fallback })
    }

    /// Stops the run if its budget is used up, or if all that is left is a wait that it cannot make.
    pub(super) fn keep_to_limits(&mut self) {
        let now = Timestamp::now();
        if let Some(problem) = self.shop.meter.objection() {
            // Agents end themselves before their next request, and checks cost nothing.
            let problem = Problem::new(self.shop.secrets.redact(&problem.message), problem.fix);
            self.stop(StopReason::Budget { problem });
        }
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            self.run_out_of_time("was reached");
        }
        if self.flights.is_empty() && self.is_held_back() {
            self.weigh_the_wait(now);
        }
    }

    fn weigh_the_wait(&mut self, now: Timestamp) {
        if self.holds.values().all(|hold| hold.until <= now || self.can_wait_for(hold, now)) {
            return;
        }
        let next = if self.jobs == 1 { 1 } else { usize::MAX };
        let casts: Vec<_> = match self.planners_cast(now) {
            Some(cast) => vec![cast],
            None => self.schedule.ready().take(next).map(|task| self.cast_for(task, now)).collect(),
        };
        let Some(held) = casts.into_iter().map(Result::err).collect::<Option<Vec<_>>>() else {
            return;
        };
        let holds: Vec<_> =
            held.iter().flatten().filter_map(|agent| self.hold_on(agent, now)).collect();
        let Some(soonest) =
            holds.iter().min_by_key(|hold| (!self.can_wait_for(hold, now), hold.until))
        else {
            return;
        };
        if !soonest.is_worth_waiting_for(now) {
            let fix = format!(
                "Run the same command again after {}.",
                soonest.until.strftime("%Y-%m-%d %H:%M UTC")
            );
            self.stop(StopReason::Provider { problem: Problem::new(&soonest.reason, fix) });
        } else if !self.can_wait_for(soonest, now) {
            self.run_out_of_time("would pass before the agent can be used again");
        }
    }

    fn can_wait_for(&self, hold: &Hold, now: Timestamp) -> bool {
        hold.is_worth_waiting_for(now) && self.deadline.is_none_or(|deadline| hold.until < deadline)
    }

    fn run_out_of_time(&mut self, how: &str) {
        let limit = self.shop.config.max_time.map(|limit| limit.to_string()).unwrap_or_default();
        let problem = Problem::new(
            format!("the limit of {limit} (--max-time) {how}."),
            "Work in flight was kept, and the next run carries on with it.",
        );
        self.stop(StopReason::Budget { problem });
        self.recall(&Setback::new(SetbackKind::Limit, "the run's time is up"), |_, _| true);
    }
}
