//! The agents that wreck-it can drive.

mod claude;
mod command;
mod output;

use std::sync::Arc;

pub use claude::Claude;
pub use command::ShellCommand;
use wreck_it_core::{Config, Executor, Problem, Provider};
use wreck_it_host::process;

/// Why no agent can be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// The settings contradict each other.
    Misconfigured(Problem),
    Missing(Problem),
}

/// The agent that the settings name or, if they name none, the first that is installed.
pub fn select(config: &Config) -> Result<Arc<dyn Executor>, Unavailable> {
    let misconfigured = |message, fix| Err(Unavailable::Misconfigured(Problem::new(message, fix)));
    match (config.provider(), &config.agent_command) {
        (Provider::Command, Some(_)) if config.model.is_some() => misconfigured(
            "a model is named, but the agent is a shell command",
            "Put the model in the command itself, and leave out --model.",
        ),
        (Provider::Command, Some(line)) if !line.trim().is_empty() => {
            Ok(Arc::new(ShellCommand::new(line)))
        }
        (Provider::Command, _) => misconfigured(
            "the provider \"command\" has no command to run",
            "Name one with --agent-command, or agent_command in .wreck-it/config.toml.",
        ),
        (Provider::Claude, Some(_)) => misconfigured(
            "an agent command is named, but the provider is \"claude\"",
            "Leave out --agent-command, or use --model-provider command.",
        ),
        (Provider::Claude, None) => match process::find("claude") {
            Some(program) => Ok(Arc::new(Claude::new(program, config.model.clone()))),
            None => Err(Unavailable::Missing(no_agent(config.model_provider))),
        },
    }
}

fn no_agent(chosen: Option<Provider>) -> Problem {
    let mut message = "no agent found: `claude` is not on PATH".to_owned();
    if chosen.is_none() && std::env::var_os("GITHUB_TOKEN").is_some() {
        message += ", and GITHUB_TOKEN is of no use since GitHub Models was retired on 2026-07-30";
    }
    let fix = "Install Claude Code, or name any other agent with --agent-command. \
               `wreck-it demo` needs neither.";
    Problem::new(message, fix)
}
