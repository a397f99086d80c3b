//! `wreck-it completions`

use clap::CommandFactory;

use crate::exit::{Exit, Outcome};
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(crate) fn execute(Args { shell }: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Cli::command(), "wreck-it", &mut script);
    // clap_complete spells a name with a hyphen in two ways, so that Bash finds no subcommand.
    let script = String::from_utf8_lossy(&script).replace("wreck__subcmd__it", "wreck__it");
    Terminal::stdout().verbatim(script.as_bytes());
    Ok(Exit::DONE)
}
