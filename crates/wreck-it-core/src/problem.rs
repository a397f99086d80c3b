//! An error that a person can act on.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub message: String,
    pub fix: String,
}

impl Problem {
    /// `message` says what is wrong, and `fix` is a sentence on what to do.
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }

    /// Both halves in one text, for an error that can hold no more.
    pub fn with_fix(&self) -> String {
        format!("{}. {}", self.message, self.fix)
    }

    /// Puts a place, such as `tasks.json:12`, in front of the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

/// Why a run does not begin.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The usage, the settings, the tasks or the repository are at fault.
    #[error(transparent)]
    Input(#[from] Problem),
    /// An agent that the run needs is not to be had.
    #[error(transparent)]
    Agent(Problem),
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Input(problem) | Refusal::Agent(problem) => problem,
        }
    }
}
