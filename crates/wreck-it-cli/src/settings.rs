//! The flags that say which agent works, how its work is checked, and what it may spend.

use std::path::PathBuf;

use wreck_it_core::{AgentSettings, Config, Dollars, Provider, Seconds, Team, Tokens};

use crate::args::word;

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Settings {
    /// The kind of agent [default: the first that is found]
    ///
    /// A program: claude, codex, gemini, copilot or opencode. With --agent-command: acp or command.
    /// The built-in agent: anthropic, openai, openai-compatible, ollama or github-models.
    #[arg(long, value_name = "NAME", env = "WRECK_IT_MODEL_PROVIDER", value_parser = word::<Provider>)]
    model_provider: Option<Provider>,

    /// The model that the agent is to use
    #[arg(long, value_name = "NAME", env = "WRECK_IT_MODEL")]
    model: Option<String>,

    /// The base URL of the built-in agent's API. The provider's key is sent there
    #[arg(long, value_name = "URL", env = "WRECK_IT_API_ENDPOINT", hide_env_values = true)]
    api_endpoint: Option<String>,

    /// A shell command that is the agent. It gets the prompt on stdin, or speaks ACP there
    #[arg(long, value_name = "COMMAND", env = "WRECK_IT_AGENT_COMMAND", hide_env_values = true)]
    agent_command: Option<String>,

    /// Where the agent's program is, if it is not on PATH
    #[arg(long, value_name = "PATH", env = "WRECK_IT_AGENT_PROGRAM")]
    agent_program: Option<PathBuf>,

    /// One more argument for the agent's program. May be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    agent_arg: Vec<String>,

    /// A shell command that must pass before a task lands [default: the project's own tests]
    #[arg(long, value_name = "COMMAND", env = "WRECK_IT_VERIFY_COMMAND", hide_env_values = true)]
    verify_command: Option<String>,

    /// Stop once all agents together have cost this many dollars
    #[arg(long, value_name = "DOLLARS", env = "WRECK_IT_MAX_COST", value_parser = word::<Dollars>)]
    max_cost: Option<Dollars>,

    /// Stop once they have read and written this many tokens, such as 2M
    #[arg(long, value_name = "N", env = "WRECK_IT_MAX_TOKENS", value_parser = word::<Tokens>)]
    max_tokens: Option<Tokens>,

    /// Stop after this long, such as 8h or 1h30m
    #[arg(long, value_name = "TIME", env = "WRECK_IT_MAX_TIME", value_parser = word::<Seconds>)]
    max_time: Option<Seconds>,
}

impl Settings {
    /// Lays these over the file's settings, and gives the agents that result.
    pub(crate) fn apply(self, config: &mut Config) -> Team {
        config.verify_command = self.verify_command.or(config.verify_command.take());
        config.max_cost = self.max_cost.or(config.max_cost);
        config.max_tokens = self.max_tokens.or(config.max_tokens);
        config.max_time = self.max_time.or(config.max_time);
        let chosen = AgentSettings {
            model_provider: self.model_provider,
            model: self.model,
            api_endpoint: self.api_endpoint,
            agent_command: self.agent_command,
            agent_program: self.agent_program,
            agent_args: Some(self.agent_arg).filter(|args| !args.is_empty()),
            ..AgentSettings::default()
        };
        wreck_it_providers::team(config, &chosen)
    }
}
