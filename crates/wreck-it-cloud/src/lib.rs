//! Work that is done beyond this machine: by GitHub's cloud agents, or by a Gas Town. And the other
//! things that wreck-it does on GitHub.

mod agent;
mod gastown;
mod github;
mod pull_request;
mod tracker;
mod upkeep;

pub use agent::CloudAgent;
pub use gastown::{GasTown, beads_graph};
pub use github::GitHub;
pub use pull_request::OpenPull;
pub use tracker::Tracker;
pub use upkeep::{Deed, Pull};
use wreck_it_core::{AgentError, Problem, Refusal};

type Result<T, E = AgentError> = std::result::Result<T, E>;

/// For a command that has no run to stop.
pub fn refusal(trouble: AgentError) -> Refusal {
    Refusal::Agent(match trouble {
        AgentError::Unusable(problem) => problem,
        other => Problem::new(other.to_string(), "Run the same command again later."),
    })
}

/// git's trouble with the remote may pass, as the API's may.
fn unavailable(error: impl ToString) -> AgentError {
    AgentError::Unavailable { reason: error.to_string(), until: None }
}
