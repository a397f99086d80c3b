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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Config {
    /// The plan, relative to the work directory.
    pub task_file: Option<PathBuf>,
    /// The kind of agent.
    pub model_provider: Option<Provider>,
    /// The model that the agent is to use.
    pub model: Option<String>,
    /// A shell command that is the agent.
    pub agent_command: Option<String>,
    /// Where the agent's program is, if it is not on `PATH`.
    pub agent_program: Option<PathBuf>,
    /// More arguments for that program.
    pub agent_args: Option<Vec<String>>,
    /// The base URL of the built-in agent's API.
    pub api_endpoint: Option<String>,
    /// Further agents, by name.
    #[serde(default)]
    pub agents: BTreeMap<String, AgentSettings>,
    /// By model, by agent's table or by provider.
    #[serde(default)]
    pub prices: BTreeMap<String, Price>,
    /// A shell command that must pass before work lands.
    pub verify_command: Option<String>,
    /// A shell command that installs the project's dependencies.
    pub setup_command: Option<String>,
    /// How many agents work at once.
    pub jobs: Option<NonZeroUsize>,
    /// How many checks run at once.
    pub verify_jobs: Option<NonZeroUsize>,
    /// Whether a task starts while what it depends on is still being checked.
    pub speculate: Option<bool>,
    /// The most attempts that one run makes. 0 is unlimited.
    pub max_iterations: Option<u64>,
    /// The most dollars that one run spends.
    #[serde(alias = "max_cost_usd")]
    pub max_cost: Option<Dollars>,
    /// The most tokens that one run uses.
    pub max_tokens: Option<Tokens>,
    /// The longest that one run takes.
    pub max_time: Option<Seconds>,
    /// N allows each task N+1 attempts.
    pub max_retries: Option<u32>,
    /// The most verdicts that a critic gives in one attempt. 0 is off.
    pub reflection_rounds: Option<u32>,
    /// The failures after which a task is re-planned. 0 is off.
    pub replan_threshold: Option<u32>,
    /// An agent's time limit for one attempt.
    pub agent_timeout_seconds: Option<NonZeroU64>,
    /// The time limit for each check, install, commit and push.
    pub verify_timeout_seconds: Option<NonZeroU64>,
    /// Patterns for files that no agent may change.
    pub protect: Option<Vec<String>>,
    /// Patterns for the ignored files that a slot needs.
    pub copy_ignored: Option<Vec<String>>,
    /// Where slots are kept.
    pub slots_dir: Option<PathBuf>,
    /// Whether landed work is pushed.
    pub push: Option<bool>,
    /// URLs that hear of each change of a task's status.
    #[serde(default)]
    pub notify_webhooks: Vec<String>,
    /// A shell command that gets each notification on stdin.
    pub notify_command: Option<String>,
    /// Whether the terminal rings for a question, and at the end.
    pub bell: Option<bool>,
    /// Whether each completed task gets a page in `completion_log/`.
    pub completion_log: Option<bool>,
    /// The most tasks that agents may add in 24 hours.
    pub max_new_tasks_per_day: Option<usize>,
    /// Where tasks are done.
    pub runtime: Option<Runtime>,
    /// How often a run looks at work that is done elsewhere.
    pub poll_seconds: Option<NonZeroU64>,
    /// The branch that holds the state, in CI and for work done elsewhere.
    pub state_branch: Option<String>,
    /// The folder whose `state/` is kept in step with that branch.
    pub state_root: Option<PathBuf>,
    /// The summary for scripts, within that folder.
    pub state_file: Option<PathBuf>,
    /// Named loops, each with a task file of its own.
    #[serde(default)]
    pub ralphs: Vec<Ralph>,
    /// Which of GitHub's agents is assigned: copilot, claude or codex.
    pub cloud_agent: Option<String>,
    /// Whether workflows that GitHub holds for approval are started.
    pub release_held_workflows: Option<bool>,
    /// Whether each local task has an issue while it is worked on.
    pub github_issues_enabled: Option<bool>,
    /// The repository of those issues, as OWNER/NAME.
    pub github_repo: Option<String>,
    /// Used if no variable holds a token. Never commit one.
    pub github_token: Option<String>,
    /// The folder of the Gas Town rig.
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

    /// How many attempts a task gets before it has failed.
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

    /// How long an agent may work on this task.
    pub fn time_limit_of(&self, task: &Task) -> Duration {
        task.timeout_seconds.map_or(self.agent_time_limit(), Duration::from_secs)
    }

    /// The time limit for each check, setup command, commit with its hooks, and push.
    pub fn check_time_limit(&self) -> Duration {
        Duration::from_secs(self.verify_timeout_seconds.map_or(30 * 60, NonZeroU64::get))
    }
}
