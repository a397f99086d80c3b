//! Settings, and their defaults.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::{
    AgentSettings, DEFAULT_AGENT, Dollars, Price, Provider, Ralph, Role, Runtime, Seconds, Task,
    Tokens,
};

/// A spec that has had this many attempts is stuck.
pub const SPEC_TRIES: u32 = 10;

/// The settings of a run. A field is `None` where nobody has chosen a value.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub task_file: Option<PathBuf>,
    pub model_provider: Option<Provider>,
    pub model: Option<String>,
    pub agent_command: Option<String>,
    pub agent_program: Option<PathBuf>,
    pub agent_args: Option<Vec<String>>,
    pub api_endpoint: Option<String>,
    #[serde(default)]
    pub agents: BTreeMap<String, AgentSettings>,
    /// By model, by agent's table or by provider.
    #[serde(default)]
    pub prices: BTreeMap<String, Price>,
    pub verify_command: Option<String>,
    pub setup_command: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    pub verify_jobs: Option<NonZeroUsize>,
    pub speculate: Option<bool>,
    pub max_iterations: Option<u64>,
    #[serde(alias = "max_cost_usd")]
    pub max_cost: Option<Dollars>,
    pub max_tokens: Option<Tokens>,
    pub max_time: Option<Seconds>,
    pub max_retries: Option<u32>,
    pub reflection_rounds: Option<u32>,
    pub replan_threshold: Option<u32>,
    pub agent_timeout_seconds: Option<NonZeroU64>,
    pub verify_timeout_seconds: Option<NonZeroU64>,
    pub protect: Option<Vec<String>>,
    pub copy_ignored: Option<Vec<String>>,
    pub slots_dir: Option<PathBuf>,
    pub push: Option<bool>,
    #[serde(default)]
    pub notify_webhooks: Vec<String>,
    pub notify_command: Option<String>,
    pub bell: Option<bool>,
    pub completion_log: Option<bool>,
    pub max_new_tasks_per_day: Option<usize>,
    pub runtime: Option<Runtime>,
    pub poll_seconds: Option<NonZeroU64>,
    pub state_branch: Option<String>,
    pub state_root: Option<PathBuf>,
    pub state_file: Option<PathBuf>,
    #[serde(default)]
    pub ralphs: Vec<Ralph>,
    pub cloud_agent: Option<String>,
    pub release_held_workflows: Option<bool>,
    pub github_issues_enabled: Option<bool>,
    pub github_repo: Option<String>,
    pub github_token: Option<String>,
    pub gastown_rig: Option<PathBuf>,
    /// An agent of the town's, by role or by label.
    #[serde(default)]
    pub gastown_agents: BTreeMap<String, String>,
}

impl Config {
    /// The agent keys at the top of the file, over those in `[agents.default]`.
    pub fn default_agent(&self) -> AgentSettings {
        let top = AgentSettings {
            model_provider: self.model_provider,
            model: self.model.clone(),
            agent_command: self.agent_command.clone(),
            agent_program: self.agent_program.clone(),
            agent_args: self.agent_args.clone(),
            api_endpoint: self.api_endpoint.clone(),
            ..AgentSettings::default()
        };
        top.over(&self.agents.get(DEFAULT_AGENT).cloned().unwrap_or_default())
    }

    /// Where a task's work is done. Scanners need no agent, so they always run here.
    pub fn runtime_of(&self, task: &Task) -> Runtime {
        let chosen = task.runtime.or(self.runtime).filter(|_| task.role != Role::SecurityGate);
        chosen.unwrap_or(Runtime::Local)
    }

    /// How long a run waits between two looks at work that is done elsewhere.
    pub fn poll_interval(&self) -> Duration {
        Duration::from_secs(self.poll_seconds.map_or(60, NonZeroU64::get))
    }

    /// The most attempts that one run may start, if there is a limit.
    pub fn iteration_limit(&self) -> Option<u64> {
        Some(self.max_iterations.unwrap_or(100)).filter(|&limit| limit > 0)
    }

    pub fn attempts_allowed(&self, task: &Task) -> u32 {
        let usual = if task.is_spec() { SPEC_TRIES } else { 3 };
        task.max_retries.or(self.max_retries).map_or(usual, |retries| retries.saturating_add(1))
    }

    /// The most verdicts that a critic gives in one attempt, or the failures after which a task is
    /// re-planned. 0 turns that helper off. Unless it `is_wanted`, so does having no setting.
    pub fn helper_limit(&self, helper: Role, is_wanted: bool) -> u32 {
        let setting =
            if helper == Role::Critic { self.reflection_rounds } else { self.replan_threshold };
        setting.unwrap_or(if is_wanted { 2 } else { 0 })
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
