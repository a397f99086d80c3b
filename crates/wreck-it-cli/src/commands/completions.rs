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
    Terminal::stdout().verbatim(&script);
    Ok(Exit::DONE)
}
