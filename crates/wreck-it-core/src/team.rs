//! The agents of a run, and the settings that say what each one is.

use std::collections::{BTreeMap, HashMap};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use crate::words::words;
use crate::{Agent, Executor, Problem, Role, Runtime, text};

/// The name of the agent that gets whatever is routed to no other.
pub const DEFAULT_AGENT: &str = "default";

words! {
    /// A kind of agent.
    Provider, "model provider" {
        Claude = "claude" | "claude-code",
        Codex = "codex",
        Gemini = "gemini",
        Copilot = "copilot",
        OpenCode = "opencode",
        /// Any agent that speaks the Agent Client Protocol.
        Acp = "acp",
        /// Any shell command.
        Command = "command",
        /// This and the rest are the built-in agent, over that service's API.
        Anthropic = "anthropic",
        OpenAi = "openai",
        OpenAiCompatible = "openai-compatible",
        Ollama = "ollama" | "llama",
        GitHubModels = "github-models",
    }
}

impl Provider {
    /// Whether it is started by a command line that the user writes.
    pub fn takes_a_command(self) -> bool {
        matches!(self, Self::Acp | Self::Command)
    }
}

/// One `[agents.NAME]` table, or the flags that stand for one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AgentSettings {
    #[serde(alias = "provider")]
    pub model_provider: Option<Provider>,
    pub model: Option<String>,
    #[serde(alias = "command")]
    pub agent_command: Option<String>,
    #[serde(alias = "program")]
    pub agent_program: Option<PathBuf>,
    #[serde(alias = "args")]
    pub agent_args: Option<Vec<String>>,
    #[serde(alias = "endpoint")]
    pub api_endpoint: Option<String>,
    pub context_tokens: Option<NonZeroU64>,
    pub max_turns: Option<NonZeroU32>,
    /// It gets the work of these roles.
    pub roles: Vec<Role>,
    /// It gets the tasks that have one of these.
    pub labels: Vec<String>,
    /// Who takes its work while it is at a limit.
    pub fallback: Option<String>,
    /// Who makes the next attempt when one of its own has failed.
    pub escalate_to: Option<String>,
}

impl AgentSettings {
    /// The provider that is named, or that naming a command implies.
    pub fn provider(&self) -> Option<Provider> {
        self.model_provider.or(self.agent_command.as_ref().map(|_| Provider::Command))
    }

    /// Takes what it leaves open from `under`. Choosing another kind of agent sets all of `under`
    /// aside, since its model and arguments were meant for that one.
    #[must_use]
    pub fn over(self, under: &Self) -> Self {
        let stays_acp = self.model_provider.is_none() && under.provider() == Some(Provider::Acp);
        let chosen = self.provider().filter(|_| !stays_acp);
        let is_same_kind = |chosen: Provider| match under.model_provider {
            Some(named) => named == chosen,
            None => chosen.takes_a_command() == under.agent_command.is_some(),
        };
        let under = if chosen.is_none_or(is_same_kind) { under.clone() } else { Self::default() };
        Self {
            model_provider: chosen.or(under.model_provider),
            model: self.model.or(under.model),
            agent_command: self.agent_command.or(under.agent_command),
            agent_program: self.agent_program.or(under.agent_program),
            agent_args: self.agent_args.or(under.agent_args),
            api_endpoint: self.api_endpoint.or(under.api_endpoint),
            context_tokens: self.context_tokens.or(under.context_tokens),
            max_turns: self.max_turns.or(under.max_turns),
            ..self
        }
    }
}

/// The agents that a run can call on, by name, and the executors of other runtimes.
#[derive(Clone)]
pub struct Team {
    agents: BTreeMap<String, Arc<dyn Agent>>,
    executors: HashMap<Runtime, Arc<dyn Executor>>,
}

impl Team {
    /// A team of one, who gets every task.
    pub fn new(default: Arc<dyn Agent>) -> Self {
        Self {
            agents: BTreeMap::from([(DEFAULT_AGENT.to_owned(), default)]),
            executors: HashMap::new(),
        }
    }

    /// Adds an agent that tasks and settings can name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, agent: Arc<dyn Agent>) -> Self {
        self.agents.insert(name.into(), agent);
        self
    }

    /// Adds the way to have work done in another runtime.
    #[must_use]
    pub fn with_executor(mut self, runtime: Runtime, executor: Arc<dyn Executor>) -> Self {
        self.executors.insert(runtime, executor);
        self
    }

    /// Fails if the team has none for this runtime.
    pub fn executor(&self, runtime: Runtime) -> Result<&Arc<dyn Executor>, Problem> {
        self.executors.get(&runtime).ok_or_else(|| {
            Problem::new(
                format!("nothing here can do work in the runtime \"{runtime}\""),
                "Choose another.",
            )
        })
    }

    /// The agent of this name. The error suggests the nearest.
    pub fn member(&self, name: &str) -> Result<&Arc<dyn Agent>, Problem> {
        self.agents.get(name).ok_or_else(|| {
            let nearest = text::nearest(name, self.agents.keys().map(String::as_str));
            Problem::new(
                format!("there is no agent named {:?}", text::headline(name, 40)),
                format!(
                    "Did you mean \"{}\"? Otherwise give it an [agents.NAME] table in .wreck-it/config.toml.",
                    nearest.unwrap_or_default()
                ),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn choosing_another_kind_of_agent_sets_the_old_ones_settings_aside() {
        for [top, under, expected] in [
            [
                json!({"model": "b"}),
                json!({"provider": "claude", "model": "a", "args": ["x"]}),
                json!({"provider": "claude", "model": "b", "args": ["x"]}),
            ],
            [
                json!({"provider": "codex"}),
                json!({"provider": "claude", "model": "a"}),
                json!({"provider": "codex"}),
            ],
            [
                json!({"provider": "codex"}),
                json!({"model": "a"}),
                json!({"provider": "codex", "model": "a"}),
            ],
            [json!({"provider": "codex"}), json!({"command": "c"}), json!({"provider": "codex"})],
            [
                json!({"command": "c"}),
                json!({"model": "a"}),
                json!({"provider": "command", "command": "c"}),
            ],
            [
                json!({"command": "d"}),
                json!({"provider": "acp", "command": "c"}),
                json!({"provider": "acp", "command": "d"}),
            ],
            [
                json!({"provider": "acp"}),
                json!({"command": "c"}),
                json!({"provider": "acp", "command": "c"}),
            ],
        ] {
            let [top, under, expected] =
                [top, under, expected].map(|it| from_value::<AgentSettings>(it).unwrap());
            assert_eq!(top.over(&under), expected);
        }
    }
}
