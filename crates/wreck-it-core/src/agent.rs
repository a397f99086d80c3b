//! An agent: something that takes a prompt and edits the files in a folder.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Problem, async_trait};

/// Each call is a fresh context. The future is dropped when the time limit passes or the run is
/// interrupted, and every process started under `launch` is then ended.
#[async_trait]
pub trait Agent: Send + Sync {
    /// What the agent is and what it can reach, for the first lines of a run.
    fn describe(&self) -> String;

    async fn work(
        &self,
        prompt: &str,
        launch: &Launch,
        transcript: &mut dyn Transcript,
    ) -> Result<Reply, AgentError>;
}

/// Where, and with what environment, the programs of one attempt start.
#[derive(Clone, Debug)]
pub struct Launch {
    pub dir: PathBuf,
    /// Variables to set or, with no value, to remove.
    pub env: Vec<(OsString, Option<OsString>)>,
    /// A file that identifies these processes, so that they can be ended even after a crash.
    pub roster: PathBuf,
}

/// Takes what an agent does, as text for a person. It accepts any bytes, in any amount.
pub trait Transcript: Send {
    fn record(&mut self, bytes: &[u8]);
}

impl Transcript for Vec<u8> {
    fn record(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// An agent's last words. They are a claim, and complete nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub message: String,
    pub usage: Option<Usage>,
}

/// What an agent reports having spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// All tokens read, cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` when the cost is unknown, which is not the same as 0.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// `None` if there is nothing to add up. One unknown cost makes the total unknown.
    pub fn total(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        parts.into_iter().reduce(|sum, part| Self {
            input_tokens: sum.input_tokens + part.input_tokens,
            output_tokens: sum.output_tokens + part.output_tokens,
            cost_usd: sum.cost_usd.zip(part.cost_usd).map(|(sum, part)| sum + part),
        })
    }
}

/// Why an agent gave no reply, split by what the run does next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AgentError {
    /// The attempt fails.
    #[error("{reason}")]
    Failed { reason: String, usage: Option<Usage> },
    /// The run waits and asks again, at no cost in attempts.
    #[error("{reason}")]
    Unavailable { reason: String, until: Option<Timestamp>, usage: Option<Usage> },
    /// The run stops, since every other task would fail the same way.
    #[error(transparent)]
    Unusable(Problem),
    /// The same, unless files were changed: then the agent did start, and only the attempt fails.
    #[error(transparent)]
    CannotStart(Problem),
}

impl AgentError {
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Failed { usage, .. } | Self::Unavailable { usage, .. } => *usage,
            Self::Unusable(_) | Self::CannotStart(_) => None,
        }
    }
}
