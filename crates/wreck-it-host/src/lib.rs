//! Everything that wreck-it does to the machine it runs on: processes, files, git and slots.
//!
//! All platform-specific code lives here. This crate knows nothing of tasks or of their order.

mod capture;
mod error;
pub mod faults;
pub mod files;
pub mod git;
pub mod http;
mod notify;
mod patterns;
pub mod process;
mod secrets;
pub mod signals;
pub mod slot;
mod terminal;
mod text_file;

pub use capture::Capture;
pub use error::{Error, IoContext, Result};
pub use patterns::Patterns;
pub use secrets::Secrets;
pub use terminal::{is_interactive, wait_for_keys, wants_colour};
pub use text_file::TextFile;

/// Whether this is a CI job, by the variable that all the usual services set.
pub fn is_ci() -> bool {
    is_github_actions()
        || std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}

pub fn is_github_actions() -> bool {
    std::env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true")
}

/// An empty variable counts as unset, which is how CI passes a secret that does not exist.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Runs slow, synchronous work without holding up the runtime's other tasks.
pub(crate) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
