//! Settings, and their defaults.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::Task;
use crate::task::words;

words! {
    /// A kind of agent.
    Provider, "model provider" {
        /// The Claude Code CLI.
        Claude = "claude",
        /// Any shell command.
        Command = "command",
    }
}

/// The settings of a run. A field is `None` where nobody has chosen a value.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub task_file: Option<PathBuf>,
    pub model_provider: Option<Provider>,
    pub model: Option<String>,
    pub agent_command: Option<String>,
    pub verify_command: Option<String>,
    pub setup_command: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    pub verify_jobs: Option<NonZeroUsize>,
    pub speculate: Option<bool>,
    pub max_iterations: Option<u64>,
    pub max_retries: Option<u32>,
    pub agent_timeout_seconds: Option<NonZeroU64>,
    pub verify_timeout_seconds: Option<NonZeroU64>,
    pub protect: Option<Vec<String>>,
    pub copy_ignored: Option<Vec<String>>,
    pub slots_dir: Option<PathBuf>,
    pub push: Option<bool>,
}

impl Config {
    /// The provider that is named, or that naming a command implies.
    pub fn provider(&self) -> Provider {
        let implied =
            if self.agent_command.is_some() { Provider::Command } else { Provider::Claude };
        self.model_provider.unwrap_or(implied)
    }

    /// The most attempts that one run may start, if there is a limit.
    pub fn iteration_limit(&self) -> Option<u64> {
        Some(self.max_iterations.unwrap_or(100)).filter(|&limit| limit > 0)
    }

    pub fn attempts_allowed(&self, task: &Task) -> u32 {
        task.max_retries.or(self.max_retries).unwrap_or(2).saturating_add(1)
    }

    /// The agent's time limit for a task that sets none.
    pub fn agent_time_limit(&self) -> Duration {
        Duration::from_secs(self.agent_timeout_seconds.map_or(60 * 60, NonZeroU64::get))
    }

    /// The time limit for each check, setup command, commit with its hooks, and push.
    pub fn check_time_limit(&self) -> Duration {
        Duration::from_secs(self.verify_timeout_seconds.map_or(30 * 60, NonZeroU64::get))
    }
}
