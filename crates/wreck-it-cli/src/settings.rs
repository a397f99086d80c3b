//! The flags that say which agent works, how its work is checked, and what it may spend.

use std::path::PathBuf;
use std::sync::Arc;

use wreck_it_cloud::{CloudAgent, GasTown};
use wreck_it_core::{
    AgentSettings, Config, Dollars, Provider, Role, Runtime, Seconds, Team, Tokens,
};
use wreck_it_engine::Project;

use crate::args::word;

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Settings {
    /// Where tasks are done: local, cloud (GitHub's agents) or gastown [default: local; cloud for a
    /// headless run in GitHub Actions that names no agent but GitHub's own]
    #[arg(long, value_name = "NAME", env = "WRECK_IT_RUNTIME", value_parser = word::<Runtime>)]
    pub(crate) runtime: Option<Runtime>,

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
    pub(crate) fn apply(self, project: &mut Project) -> Team {
        let config = &mut project.config;
        config.runtime = self.runtime.or(config.runtime);
        if config.runtime.is_some_and(|runtime| runtime != Runtime::Local)
            && !self.names_a_local_agent(config)
        {
            // Work that is done elsewhere needs no model here, so none is looked for.
            let is_staffed = |role| config.agents.values().any(|agent| agent.roles.contains(&role));
            let [critic, replanner] =
                [Role::Critic, Role::Replanner].map(|role| (!is_staffed(role)).then_some(0));
            config.reflection_rounds = config.reflection_rounds.or(critic);
            config.replan_threshold = config.replan_threshold.or(replanner);
        }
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
        let team = wreck_it_providers::team(config, &chosen);
        let (Ok(repo), config) = (project.repository(), &project.config) else { return team };
        team.with_executor(
            Runtime::Cloud,
            Arc::new(CloudAgent::new(Arc::clone(&repo), config.clone())),
        )
        .with_executor(
            Runtime::Gastown,
            Arc::new(GasTown::new(repo, project.work_dir(), config.clone())),
        )
    }

    /// A workflow that names no agent, or only one of GitHub's own, means the cloud agent.
    pub(crate) fn for_a_workflow(mut self, config: &Config) -> Self {
        if wreck_it_host::is_github_actions()
            && config.runtime.is_none()
            && !self.names_a_local_agent(config)
        {
            self.runtime.get_or_insert(Runtime::Cloud);
        }
        self
    }

    pub(crate) fn names_a_local_agent(&self, config: &Config) -> bool {
        let default = config.default_agent();
        let commands = [
            &self.agent_command,
            &self.api_endpoint,
            &default.agent_command,
            &default.api_endpoint,
        ];
        commands.iter().any(|it| it.is_some())
            || !matches!(
                self.model_provider.or(default.model_provider),
                None | Some(Provider::GitHubModels | Provider::Copilot)
            )
    }
}
