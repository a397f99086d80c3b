//! Agents that are other people's programs, each read through its own stream of JSON events.
//!
//! An [`Adapter`] gives a program's command line and maps its events onto a [`Session`]. Running it,
//! giving up on it and keeping it to the budget are written once, here.

mod acp;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod guess;
mod opencode;
mod session;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde_json::Value;
use wreck_it_core::{
    Agent, AgentError, AgentSettings, Observer, Problem, Profile, Provider, Refusal, Request,
    async_trait,
};
use wreck_it_host::process::{self, Program, Stream};
use wreck_it_host::{IoContext, files};

use self::session::Session;
use crate::UNCONFINED;
use crate::output::Lines;
use crate::prices::Prices;

/// What is particular to one program. A new one is made for each run of it.
trait Adapter: Default + Send + 'static {
    const TITLE: &str;
    /// What to do when its credentials are missing or refused.
    const SIGN_IN: &str;

    /// Adds the arguments that come before the user's own.
    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        session: &Session,
    ) -> wreck_it_host::Result<Program>;

    fn begin(&mut self, request: &Request, session: &mut Session) {
        session.send(request.prompt);
        session.close_input();
    }

    /// Events and fields that it does not know are passed over.
    fn read(&mut self, event: &Value, session: &mut Session);

    fn read_log(&mut self, _line: &str, _session: &mut Session) {}

    /// The program has exited by itself.
    fn finish(&mut self, _code: Option<i32>, _session: &mut Session) {}
}

/// How the user has set a program up.
#[derive(Debug, Default)]
struct Setup {
    program: PathBuf,
    /// A shell command that starts it, in place of `program`.
    line: Option<String>,
    model: Option<String>,
    args: Vec<String>,
    /// Whether wreck-it turns the program's own sandbox on.
    sandboxed: bool,
}

impl Setup {
    fn model_flag(&self) -> Option<String> {
        self.model.as_ref().map(|model| format!("--model={model}"))
    }

    /// Whether the user's arguments have one of these flags, so that ours must give way.
    fn has_flag(&self, flags: &[&str]) -> bool {
        self.args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or_default()))
    }
}

struct Driver<A> {
    setup: Setup,
    prices: Prices,
    profile: Profile,
    /// How often in a row it was ended before its model had answered.
    given_up_on: AtomicU32,
    adapter: PhantomData<fn() -> A>,
}

/// One of the programs that have a provider of their own.
pub(crate) async fn find(
    provider: Provider,
    settings: &AgentSettings,
    prices: Prices,
) -> Result<Box<dyn Agent>, Refusal> {
    let mut setup = Setup {
        program: locate(provider, settings).map_err(Refusal::Agent)?,
        model: settings.model.clone(),
        args: settings.agent_args.clone().unwrap_or_default(),
        ..Setup::default()
    };
    Ok(match provider {
        Provider::Codex => {
            let reach = codex::choose_sandbox(&mut setup).await;
            let metering = prices.metering();
            let mut driver = Driver::<codex::Codex>::new(setup, prices, &reach);
            driver.profile.metering = metering;
            driver
        }
        Provider::Gemini => Driver::<gemini::Gemini>::new(setup, prices, UNCONFINED),
        Provider::Copilot => Driver::<copilot::Copilot>::new(setup, prices, UNCONFINED),
        Provider::OpenCode => Driver::<opencode::OpenCode>::new(setup, prices, UNCONFINED),
        Provider::Claude => Driver::<claude::Claude>::new(setup, prices, UNCONFINED),
        other => unreachable!("{other} has no adapter"),
    })
}

pub(crate) fn acp(line: &str, prices: Prices) -> Box<dyn Agent> {
    let setup = Setup { line: Some(line.to_owned()), ..Setup::default() };
    Driver::<acp::Acp>::new(setup, prices, UNCONFINED)
}

fn locate(provider: Provider, settings: &AgentSettings) -> Result<PathBuf, Problem> {
    let Some(named) = &settings.agent_program else {
        return process::find(provider.as_str()).ok_or_else(|| {
            let fix = "Install it, give its path with --agent-program, or choose another provider.";
            Problem::new(format!("no agent found: `{provider}` is not on PATH"), fix)
        });
    };
    let found = process::find(files::expand_home(named));
    let found = found.ok_or_else(|| {
        let message = format!("no agent found: {} is not a program", named.display());
        Problem::new(message, "Correct --agent-program, or agent_program in the settings.")
    })?;
    // It is started from a slot.
    Ok(std::path::absolute(&found).doing("find", &found)?)
}

impl<A: Adapter> Driver<A> {
    fn new(setup: Setup, prices: Prices, reach: &str) -> Box<Self> {
        let which = setup.line.as_ref().map(|line| format!("`{line}`")).or(setup.model.clone());
        let which = which.map(|which| format!(" ({which})")).unwrap_or_default();
        let profile = Profile {
            command: setup.line.clone(),
            priced_as: Some(prices.name().to_owned()),
            ..Profile::new(format!("{}{which}, {reach}", A::TITLE))
        };
        Box::new(Self {
            setup,
            prices,
            profile,
            given_up_on: AtomicU32::new(0),
            adapter: PhantomData,
        })
    }
}

#[async_trait]
impl<A: Adapter> Agent for Driver<A> {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(self.profile.clone())
    }

    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        let unusable = |error: wreck_it_host::Error| AgentError::Unusable(error.into());
        let given_up_on = self.given_up_on.load(Relaxed);
        let (mut session, input, overdue) =
            Session::open(observer, &self.prices, request.prompt.len(), given_up_on);
        let (mut adapter, setup) = (A::default(), &self.setup);
        let program =
            setup.line.as_deref().map_or_else(|| Program::new(&setup.program), Program::shell);
        let program = adapter.command(program.under(request.launch), setup, request, &session);
        let program = program.map_err(unusable)?.args(&setup.args).input_from(input);
        setup.model.iter().for_each(|model| session.model(model));
        adapter.begin(request, &mut session);

        let (mut events, mut log) = (Lines::default(), Lines::default());
        let mut take = |stream, bytes: &[u8]| match stream {
            Stream::Stdout => events.push(bytes, |line| match serde_json::from_slice(line) {
                Ok(event @ Value::Object(_)) => adapter.read(&event, &mut session),
                _ => session.log(line),
            }),
            Stream::Stderr => log.push(bytes, |line| {
                session.log(line);
                adapter.read_log(&String::from_utf8_lossy(line), &mut session);
            }),
        };
        let status = tokio::select! {
            status = program.stream(&mut take) => Some(status.map_err(unusable)?),
            () = overdue => None,
        };
        take(Stream::Stdout, b"\n");
        take(Stream::Stderr, b"\n");
        if let Some(status) = status {
            adapter.finish(status.code(), &mut session);
        }
        let was_silent = status.is_none() && !session.has_answered();
        self.given_up_on.store(if was_silent { given_up_on + 1 } else { 0 }, Relaxed);
        session.close(A::TITLE, A::SIGN_IN, status)
    }
}
