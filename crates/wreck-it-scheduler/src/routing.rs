//! Which agent gets a task.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use wreck_it_core::{AgentSettings, DEFAULT_AGENT, Role, Task};

/// The routing keys of the `[agents.NAME]` tables.
#[derive(Clone, Copy, Debug)]
pub struct Routing<'a>(pub &'a BTreeMap<String, AgentSettings>);

impl<'a> Routing<'a> {
    /// The agent for a task's next attempt, and then those that stand in for it, in order.
    pub fn candidates(self, task: &'a Task, failures: u32) -> Vec<&'a str> {
        let ladder = self.chain(self.first_choice(task), |agent| &agent.escalate_to);
        self.fallbacks(ladder[(failures as usize).min(ladder.len() - 1)])
    }

    /// An agent, its fallback, that one's fallback, and so on.
    pub fn fallbacks(self, name: &'a str) -> Vec<&'a str> {
        self.chain(name, |agent| &agent.fallback)
    }

    /// Every agent that may come to work on one of these tasks, or to help with it in one of these
    /// roles. A security gate needs none.
    pub fn needed_for(
        self,
        tasks: impl IntoIterator<Item = &'a Task, IntoIter: Clone>,
        helpers: &[Role],
    ) -> BTreeSet<&'a str> {
        let tasks = tasks.into_iter().filter(|task| task.role != Role::SecurityGate);
        let first: BTreeSet<_> = tasks.clone().map(|task| self.first_choice(task)).collect();
        let helping: BTreeSet<_> = tasks
            .flat_map(|task| helpers.iter().filter_map(|&role| self.helper(role, task)))
            .collect();
        let ladders = first.into_iter().flat_map(|name| self.chain(name, |it| &it.escalate_to));
        ladders.chain(helping).flat_map(|name| self.fallbacks(name)).collect()
    }

    /// The table that asks for this role in helping with a task, if one does.
    pub fn helper(self, role: Role, task: &Task) -> Option<&'a str> {
        self.closest(role, task, |agent| agent.roles.contains(&role))
    }

    fn first_choice(self, task: &'a Task) -> &'a str {
        let routed = || {
            self.closest(task.role, task, |agent| {
                !agent.roles.is_empty() || !agent.labels.is_empty()
            })
        };
        task.agent.as_deref().or_else(routed).unwrap_or(DEFAULT_AGENT)
    }

    /// The table that fits most closely: by label and role, by label, or by role. Between labels,
    /// the task's first wins.
    fn closest(
        self,
        role: Role,
        task: &Task,
        may_fit: impl Fn(&AgentSettings) -> bool,
    ) -> Option<&'a str> {
        let fit = |(name, agent): (&'a String, &AgentSettings)| {
            let is_its =
                |label: &String| agent.labels.iter().any(|own| own.eq_ignore_ascii_case(label));
            let (label, role) = (task.labels.iter().position(is_its), agent.roles.contains(&role));
            let fits =
                (label.is_some() || agent.labels.is_empty()) && (role || agent.roles.is_empty());
            (fits && may_fit(agent))
                .then_some(((label.is_some(), role, Reverse(label)), Reverse(name.as_str())))
        };
        Some(self.0.iter().filter_map(fit).max()?.1.0)
    }

    /// Follows one key from table to table, until it ends or comes round again.
    fn chain(self, first: &'a str, key: fn(&AgentSettings) -> &Option<String>) -> Vec<&'a str> {
        let mut chain = vec![first];
        while let Some(next) = self.0.get(chain[chain.len() - 1]).and_then(|it| key(it).as_deref())
            && !chain.contains(&next)
        {
            chain.push(next);
        }
        chain
    }
}
