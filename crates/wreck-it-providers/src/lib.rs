//! The agents that wreck-it can drive: other people's programs, and one of its own.

mod builtin;
mod choice;
mod command;
mod output;
mod prices;
mod programs;
mod trouble;

use wreck_it_host::variable;

pub use choice::{available, team};
pub use command::ShellCommand;

/// How the first lines of a run describe an agent that nothing confines.
const UNCONFINED: &str = "with your rights and no sandbox";
