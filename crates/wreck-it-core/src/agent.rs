//! An agent: something that takes a prompt and edits the files in a folder.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::{Dollars, Problem, Refusal, Usage, async_trait};

/// Each call is a fresh context. The future is dropped when the time limit passes or the run is
/// interrupted, and every process started under the request's launch is then ended.
#[async_trait]
pub trait Agent: Send + Sync {
    /// What the agent is, or why it cannot be used. No model is called to find out.
    async fn profile(&self) -> Result<Profile, Refusal>;

    /// Whether it may be a simple script, which is asked to review or to plan only if the user says so.
    fn may_be_a_script(&self) -> bool {
        false
    }

    /// Gives the agent's last words. They are a claim, and complete nothing.
    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError>;
}

/// What can be known about an agent before it is paid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// What it is and what it can reach, for the first lines of a run.
    pub description: String,
    /// The shell command that starts it, if the user wrote one.
    pub command: Option<String>,
    pub metering: Metering,
    /// The name under which the user can give its price.
    pub priced_as: Option<String>,
    /// The limit on cost where the user sets none, for an agent that the user did not choose.
    pub default_max_cost: Option<Dollars>,
}

impl Profile {
    /// An agent with this description, and the defaults for all else.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), ..Self::default() }
    }
}

/// The most that an agent will tell of its spending. It may turn out to tell less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metering {
    Nothing,
    Tokens,
    #[default]
    TokensAndCost,
}

/// One call of an agent.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub prompt: &'a str,
    pub launch: &'a Launch,
    pub access: Access,
}

/// Whether an agent may change files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It may edit files and run commands, with nobody there to ask.
    Write,
    /// It is only to look. Whatever it changes all the same is thrown away.
    ReadOnly,
}

/// Where, and with what environment, the programs of one attempt start.
#[derive(Clone, Debug)]
pub struct Launch {
    pub dir: PathBuf,
    /// The root of the slot, which holds `dir`.
    pub root: PathBuf,
    /// The user's own files, which no agent is to touch.
    pub checkout: PathBuf,
    /// Variables to set or, with no value, to remove.
    pub env: Vec<(OsString, Option<OsString>)>,
    /// A file that identifies these processes, so that they can be ended even after a crash.
    pub roster: PathBuf,
}

impl Launch {
    /// The value that this launch gives a variable.
    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.env.iter().rfind(|(set, _)| set == name)?.1.as_ref()
    }
}

/// What an agent does, in one shape for all of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity<'a> {
    /// The model that is at work. A later word replaces an earlier one.
    Model(&'a str),
    /// A piece of what the model says.
    Text(&'a str),
    ToolCall {
        name: &'a str,
        input: &'a str,
    },
    ToolResult(&'a str),
    /// What a program printed that is none of these: any bytes, in any amount.
    Output(&'a [u8]),
    /// All that this call of the agent has spent so far. It replaces the last such figure.
    Spent(Usage),
    /// What to count as spent in all, should the call end before it gives another figure.
    Estimate(Option<Usage>),
    /// The service has failed, for this reason, and is going to be asked again.
    Retrying(&'a str),
}

/// The run, as an agent at work sees it.
pub trait Observer: Send {
    /// Is called as each thing happens, and must not block.
    fn observe(&mut self, activity: Activity<'_>);

    /// Once this is false, the agent is to end with [`AgentError::OverBudget`] rather than call its
    /// model again.
    fn may_spend(&self) -> bool;

    /// What the whole run has left, for an agent that can keep a limit of its own.
    fn dollars_left(&self) -> Option<f64>;

    /// `text` with no secret in it, for sending to a model.
    fn redact(&self, text: &str) -> String;
}

/// Why an agent gave no reply, split by what the run does next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AgentError {
    /// The attempt fails.
    #[error("{0}")]
    Failed(String),
    /// The task goes to the agent's fallback, or waits, at no cost in attempts.
    #[error("{reason}")]
    Unavailable { reason: String, until: Option<Timestamp> },
    /// The run ends, and the next one carries on with the agent's files.
    #[error("the run's budget is used up")]
    OverBudget,
    /// The run stops, since every other task would fail the same way.
    #[error(transparent)]
    Unusable(Problem),
    /// The same, unless files were changed: then the agent did start, and only the attempt fails.
    #[error(transparent)]
    CannotStart(Problem),
}
