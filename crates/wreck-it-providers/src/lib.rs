//! The agents that wreck-it can drive: other people's programs, and one of its own.

mod builtin;
mod choice;
mod command;
mod output;
mod prices;
mod programs;
mod trouble;

pub use choice::{available, team};
pub use command::ShellCommand;

/// How the first lines of a run describe an agent that nothing confines.
const UNCONFINED: &str = "with your rights and no sandbox";

/// A variable that is set to something. CI systems set those that they have no value for to "".
fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
