//! The `wreck-it` command: arguments, wiring, and everything that is printed.

mod args;
mod commands;
mod exit;
mod github;
mod goal;
mod output;
mod settings;
mod supervise;
mod templates;
mod view;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let command = commands::Cli::parse();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.expect("the system has threads to spare");
    let outcome = runtime.block_on(command.execute());
    // A read of stdin or a lookup of a host name cannot be cancelled, and must not delay the exit.
    runtime.shutdown_background();
    outcome.unwrap_or_else(exit::Refusal::report).into()
}
