//! From settings to agents, and the search for one where the user names none.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wreck_it_core::{
    Agent, AgentError, AgentSettings, Config, DEFAULT_AGENT, Dollars, Observer, Price, Problem,
    Profile, Provider, Refusal, Request, Team, async_trait,
};
use wreck_it_host::process;

use crate::builtin::{self, BuiltIn};
use crate::prices::Prices;
use crate::{ShellCommand, programs, variable};

/// In the order in which they are looked for.
const PROGRAMS: &[Provider] =
    &[Provider::Claude, Provider::Codex, Provider::Gemini, Provider::Copilot, Provider::OpenCode];
const KEYS: &[Provider] = &[Provider::Anthropic, Provider::OpenAi];

/// A key that merely happens to be in the environment is not spent without limit.
const FOUND_KEY_MAX_COST: Dollars = Dollars(10.0);

/// The default agent, one for each `[agents.NAME]` table, and one named after each provider.
/// `chosen` is what flags and the environment say about the default. Nothing is looked for, or
/// found fault with, until an agent is first asked for its profile.
pub fn team(config: &Config, chosen: &AgentSettings) -> Team {
    let prices = Arc::new(config.prices.clone());
    let member = |name: &str, settings| {
        let (prices, users_endpoint) = (Arc::clone(&prices), chosen.api_endpoint.clone());
        Arc::new(Member {
            name: name.to_owned(),
            settings,
            prices,
            users_endpoint,
            hired: OnceCell::new(),
        })
    };
    let default = chosen.clone().over(&config.default_agent());
    let plain = Provider::ALL.iter().map(|provider| (provider.as_str(), AgentSettings::default()));
    let tables = config.agents.iter().map(|(name, table)| (name.as_str(), table.clone()));
    let others = plain.chain(tables).filter(|&(name, _)| name != DEFAULT_AGENT);
    others.fold(Team::new(member(DEFAULT_AGENT, default.clone())), |team, (name, table)| {
        let settings = match (table.provider(), name.parse::<Provider>()) {
            (Some(_), _) => table,
            (None, Ok(provider)) => AgentSettings { model_provider: Some(provider), ..table },
            (None, Err(_)) => table.over(&default),
        };
        team.with(name, member(name, settings))
    })
}

/// Every provider that this machine has, with what shows it, in the order of preference.
pub async fn available() -> Vec<(Provider, String)> {
    let mut found: Vec<_> = installed().collect();
    found.extend(builtin::find_ollama().await.map(|address| (Provider::Ollama, address)));
    found
}

fn installed() -> impl Iterator<Item = (Provider, String)> {
    let on_path = |&provider: &Provider| {
        Some((provider, process::find(provider.as_str())?.display().to_string()))
    };
    let has_key = |&provider: &Provider| Some((provider, builtin::find_key(provider)?.to_owned()));
    PROGRAMS.iter().filter_map(on_path).chain(KEYS.iter().filter_map(has_key))
}

struct Member {
    name: String,
    settings: AgentSettings,
    prices: Arc<BTreeMap<String, Price>>,
    /// The endpoint that the user named on the command line or in the environment.
    users_endpoint: Option<String>,
    hired: OnceCell<Result<Hired, Refusal>>,
}

struct Hired {
    agent: Box<dyn Agent>,
    profile: Profile,
}

impl Member {
    async fn hired(&self) -> Result<&Hired, Refusal> {
        self.hired.get_or_init(|| self.hire()).await.as_ref().map_err(Refusal::clone)
    }

    async fn hire(&self) -> Result<Hired, Refusal> {
        let settings = &self.settings;
        let implied = settings.api_endpoint.as_ref().map(|_| Provider::OpenAiCompatible);
        let named = settings.provider().or(implied);
        let provider = match named {
            Some(provider) => provider,
            None => self.find().await?,
        };
        refuse_strays(provider, settings)?;
        let prices =
            Prices::new(Arc::clone(&self.prices), &self.name, provider, settings.model.clone());
        let agent: Box<dyn Agent> = match provider {
            Provider::Command => Box::new(ShellCommand::new(command_of(provider, settings)?)),
            Provider::Acp => programs::acp(command_of(provider, settings)?, prices),
            _ if PROGRAMS.contains(&provider) => programs::find(provider, settings, prices).await?,
            _ => Box::new(
                BuiltIn::new(provider, settings, self.users_endpoint.as_deref(), prices).await?,
            ),
        };
        let mut profile = agent.profile().await?;
        if named.is_none() && KEYS.contains(&provider) {
            profile.default_max_cost = Some(FOUND_KEY_MAX_COST);
        }
        Ok(Hired { agent, profile })
    }

    async fn find(&self) -> Result<Provider, Refusal> {
        if self.settings.agent_program.is_some() {
            let message = "a program is named, but not what kind of agent it is";
            return Err(Problem::new(message, "Name that with --model-provider.").into());
        }
        if let Some((provider, _)) = installed().next() {
            return Ok(provider);
        }
        let ollama = builtin::find_ollama().await.map(|_| Provider::Ollama);
        ollama.ok_or_else(|| Refusal::Agent(nothing_found()))
    }
}

#[async_trait]
impl Agent for Member {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(self.hired().await?.profile.clone())
    }

    fn may_be_a_script(&self) -> bool {
        self.settings.provider() == Some(Provider::Command)
    }

    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        let Hired { agent, .. } =
            self.hired().await.map_err(|why| AgentError::Unusable(why.into()))?;
        agent.work(request, observer).await
    }
}

fn command_of(provider: Provider, settings: &AgentSettings) -> Result<&str, Problem> {
    settings.agent_command.as_deref().filter(|line| !line.trim().is_empty()).ok_or_else(|| {
        Problem::new(
            format!("the provider \"{provider}\" has no command to run"),
            "Name one with --agent-command, or agent_command in .wreck-it/config.toml.",
        )
    })
}

/// A setting that this kind of agent has no use for is an error, and is never ignored.
fn refuse_strays(provider: Provider, settings: &AgentSettings) -> Result<(), Problem> {
    let (is_command, is_program) = (provider.takes_a_command(), PROGRAMS.contains(&provider));
    let is_built_in = !is_command && !is_program;
    let uses = [
        ("agent_command", settings.agent_command.is_some(), is_command),
        ("model", settings.model.is_some(), !is_command),
        ("agent_program", settings.agent_program.is_some(), is_program),
        ("agent_args", settings.agent_args.is_some(), is_program),
        ("api_endpoint", settings.api_endpoint.is_some(), is_built_in),
        ("context_tokens", settings.context_tokens.is_some(), is_built_in),
        ("max_turns", settings.max_turns.is_some(), is_built_in),
    ];
    let Some((key, ..)) = uses.iter().find(|&&(_, is_set, applies)| is_set && !applies) else {
        return Ok(());
    };
    let instead = match *key {
        "agent_command" => "use --model-provider command",
        _ if is_command => "put it in the command itself",
        _ if is_program => "set it in that program's own settings",
        _ => "name a provider that is a program",
    };
    Err(Problem::new(
        format!("{key} is set, but the provider \"{provider}\" has no use for it"),
        format!("Leave it out, or {instead}."),
    ))
}

fn nothing_found() -> Problem {
    let programs: Vec<_> = PROGRAMS.iter().map(|provider| provider.as_str()).collect();
    let mut message = format!(
        "no agent found: none of {} is on PATH, no API key is set, and no Ollama answers",
        programs.join(", ")
    );
    if variable("GITHUB_TOKEN").is_some() {
        message += &format!(". GITHUB_TOKEN is of no use, since {}", builtin::RETIREMENT);
    }
    let fix = "Install one of those programs, set ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, \
               or name any other agent with --agent-command. `wreck-it demo` needs none of this.";
    Problem::new(message, fix)
}
