//! Exit codes, and the one place where an error is shown.

use std::process::ExitCode;

use wreck_it_core::{Problem, StopReason};
use wreck_it_engine::Ending;

use crate::view::Terminal;

pub(crate) type Outcome = Result<Exit, Refusal>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Exit(u8);

impl Exit {
    pub(crate) const DONE: Self = Self(0);
    pub(crate) const NEEDS_A_PERSON: Self = Self(1);
    const BAD_INPUT: Self = Self(2);
    pub(crate) const LIMIT: Self = Self(3);
    const PROVIDER: Self = Self(4);
    /// As after Ctrl+C: work is left, and the same command resumes it.
    const STOPPED: Self = Self(130);

    pub(crate) fn is_interruption(self) -> bool {
        self.0 > 128
    }

    pub(crate) fn after_signal(signal: i32) -> Self {
        u8::try_from(128 + signal).map_or(Self::STOPPED, Self)
    }

    pub(crate) fn refusing(refusal: &wreck_it_core::Refusal) -> Self {
        match refusal {
            wreck_it_core::Refusal::Input(_) => Self::BAD_INPUT,
            wreck_it_core::Refusal::Agent(_) => Self::PROVIDER,
        }
    }

    pub(crate) fn of(ending: &Ending) -> Self {
        match ending.reason {
            StopReason::Finished if ending.is_complete() || ending.is_moving() => Self::DONE,
            StopReason::Finished
            | StopReason::NoPlan { .. }
            | StopReason::FailureStreak
            | StopReason::Broken { .. } => Self::NEEDS_A_PERSON,
            StopReason::IterationLimit | StopReason::Budget { .. } => Self::LIMIT,
            StopReason::Provider { .. } => Self::PROVIDER,
            StopReason::Stopped => Self::STOPPED,
            StopReason::Interrupted { signal } => Self::after_signal(signal),
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

/// Why a command did nothing.
#[derive(Debug)]
pub(crate) struct Refusal(Problem, Exit);

impl Refusal {
    pub(crate) fn problem(self) -> Problem {
        self.0
    }

    pub(crate) fn report(self) -> Exit {
        let mut terminal = Terminal::stderr();
        terminal.paragraph(&format!("error: {}", self.0.message));
        terminal.line(&format!("  fix: {}", self.0.fix));
        self.1
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem, Exit::BAD_INPUT)
    }
}

impl From<wreck_it_host::Error> for Refusal {
    fn from(error: wreck_it_host::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<wreck_it_core::Refusal> for Refusal {
    fn from(refusal: wreck_it_core::Refusal) -> Self {
        let exit = Exit::refusing(&refusal);
        Self(refusal.into(), exit)
    }
}

impl From<wreck_it_core::AgentError> for Refusal {
    fn from(trouble: wreck_it_core::AgentError) -> Self {
        wreck_it_cloud::refusal(trouble).into()
    }
}
