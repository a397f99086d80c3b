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
mod text_file;

use std::io::{self, IsTerminal};

pub use capture::Capture;
pub use error::{Error, IoContext, Result};
pub use patterns::Patterns;
pub use secrets::Secrets;
pub use text_file::TextFile;

/// Whether this is a CI job, by the variable that all the usual services set.
pub fn is_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}

/// Whether a person is at a terminal that this process may take over. A background job that tried
/// would be stopped.
pub fn is_interactive() -> bool {
    let in_front = rustix::termios::tcgetpgrp(io::stdin())
        .is_ok_and(|group| group == rustix::process::getpgrp());
    in_front
        && io::stdout().is_terminal()
        && !is_ci()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Whether the user has not asked for output with no colour.
pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Runs slow, synchronous work without holding up the runtime's other tasks.
pub(crate) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
