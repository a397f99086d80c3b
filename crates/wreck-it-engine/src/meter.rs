//! Adds up what all of a run's agents spend, as they spend it, and says when that is enough.

use std::sync::{Mutex, MutexGuard, PoisonError};

use wreck_it_core::{Config, Dollars, Metering, Problem, Profile, Tokens, Usage};

const CARRY_ON: &str = "Work in flight was kept, and the next run carries on with it. Each run has a budget of its own.";

pub(crate) struct Meter {
    max_cost: Option<Dollars>,
    /// Whether the user set it. A default limit does not turn away an agent whose cost is unknown.
    cost_is_users: bool,
    max_tokens: Option<Tokens>,
    readings: Mutex<Readings>,
}

#[derive(Default)]
struct Readings {
    /// Those that are known, of agents at work and agents that have ended.
    dollars: f64,
    tokens: u64,
    /// Of agents that have ended.
    total: Option<Usage>,
    some_went_unreported: bool,
    /// Why a limit can no longer be kept.
    blind: Option<Problem>,
}

/// What one call of an agent has spent.
pub(crate) struct Tab<'a> {
    meter: &'a Meter,
    agent: &'a Profile,
    usage: Option<Usage>,
}

impl Meter {
    pub(crate) fn new(config: &Config, default_max_cost: Option<Dollars>) -> Self {
        Self {
            max_cost: config.max_cost.or(default_max_cost),
            cost_is_users: config.max_cost.is_some(),
            max_tokens: config.max_tokens,
            readings: Mutex::default(),
        }
    }

    /// Counts what an earlier run spent.
    pub(crate) fn carry_over(&self, usage: Usage) {
        *self.readings() = Readings {
            dollars: usage.cost_usd.unwrap_or(0.0),
            tokens: usage.tokens(),
            total: Some(usage),
            ..Readings::default()
        };
    }

    pub(crate) fn max_cost(&self) -> Option<Dollars> {
        self.max_cost
    }

    /// Fails if a limit cannot be kept for an agent that tells only this much.
    pub(crate) fn admit(&self, agent: &Profile, metering: Metering) -> Result<(), Problem> {
        let needs_cost = self.cost_is_users || agent.default_max_cost.is_some();
        let (flag, what) = match metering {
            Metering::Nothing | Metering::Tokens if needs_cost => (self.cost_limit(), "cost"),
            Metering::Nothing if self.max_tokens.is_some() => {
                ("--max-tokens".to_owned(), "use of tokens")
            }
            _ => return Ok(()),
        };
        let fix = match (&agent.priced_as, metering) {
            (Some(name), Metering::Tokens) => format!(
                "Give its dollars for a million tokens in .wreck-it/config.toml, as `prices.{name:?} = {{ input = 3, \
                 output = 15 }}`, or {}use --max-tokens.",
                if self.cost_is_users { "" } else { "name it with --model-provider and " }
            ),
            _ => "Limit the run with --max-time or --max-iterations instead.".to_owned(),
        };
        Err(Problem::new(
            format!(
                "{flag} cannot be kept, because the {what} of this agent is unknown: {}",
                agent.description
            ),
            fix,
        ))
    }

    /// Why no model may be called any more, if so.
    pub(crate) fn objection(&self) -> Option<Problem> {
        let readings = self.readings();
        let reached = |limit: String| Some(Problem::new(format!("{limit} was reached."), CARRY_ON));
        match (self.max_cost, self.max_tokens) {
            (Some(Dollars(most)), _) if readings.dollars >= most * (1.0 - 1e-9) => {
                reached(self.cost_limit())
            }
            (_, Some(most)) if readings.tokens >= most.0 => {
                reached(format!("the limit of {most} (--max-tokens)"))
            }
            _ => readings.blind.clone(),
        }
    }

    pub(crate) fn dollars_left(&self) -> Option<f64> {
        self.max_cost.map(|Dollars(most)| (most - self.readings().dollars).max(0.0))
    }

    pub(crate) fn total(&self) -> Option<Usage> {
        let readings = self.readings();
        readings.total.map(|total| Usage {
            approximate: total.approximate || readings.some_went_unreported,
            ..total
        })
    }

    pub(crate) fn open_tab<'a>(&'a self, agent: &'a Profile) -> Tab<'a> {
        Tab { meter: self, agent, usage: None }
    }

    fn cost_limit(&self) -> String {
        let which = if self.cost_is_users { "the" } else { "the default" };
        format!("{which} limit of {} (--max-cost)", self.max_cost.unwrap_or(Dollars(0.0)))
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tab<'_> {
    /// Takes the agent's latest figure in place of its last, and says whether they differ.
    pub(crate) fn update(&mut self, usage: Usage) -> bool {
        let before = self.usage.replace(usage);
        let old = before.unwrap_or_default();
        let mut readings = self.meter.readings();
        readings.tokens =
            readings.tokens.saturating_sub(old.tokens()).saturating_add(usage.tokens());
        if let Some(cost) = usage.cost_usd {
            readings.dollars += cost - old.cost_usd.unwrap_or(0.0);
        } else if let Err(problem) = self.meter.admit(self.agent, Metering::Tokens) {
            readings.blind.get_or_insert(problem);
        }
        before != Some(usage)
    }

    /// An agent that has worked and given no figures has not spent nothing.
    pub(crate) fn close(self, has_worked: bool) -> Option<Usage> {
        let mut readings = self.meter.readings();
        readings.total = Usage::total(readings.total.into_iter().chain(self.usage));
        if has_worked && self.usage.is_none() {
            readings.some_went_unreported = true;
            if self.meter.admit(self.agent, Metering::Nothing).is_err() {
                let message = format!(
                    "the budget cannot be kept, because an agent ended without saying what it had spent: {}",
                    self.agent.description
                );
                readings.blind.get_or_insert(Problem::new(message, CARRY_ON));
            }
        }
        self.usage
    }
}
