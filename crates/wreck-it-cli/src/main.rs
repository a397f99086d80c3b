//! The `wreck-it` command: arguments, wiring, and everything that is printed.

mod args;
mod commands;
mod exit;
mod goal;
mod settings;
mod view;

use std::process::ExitCode;

use clap::Parser;

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let outcome = commands::Cli::parse().execute().await;
    outcome.unwrap_or_else(exit::Refusal::report).into()
}
