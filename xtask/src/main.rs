//! `cargo xtask`: checks of the workspace, and suites that need more than Rust and git.

#![allow(clippy::print_stdout)]

mod bench;
mod github;
mod layers;
mod package;
mod real_agents;
mod replay;
mod shell;

use clap::Parser;

#[derive(Debug, Parser)]
enum Task {
    /// Measure speed and memory with a scripted agent. Needs Linux, and npm for the peers
    Bench(bench::Args),
    /// Check what is sent to GitHub against its schemas and an emulator, and lint the workflows.
/// Needs Linux, npm, Python and micromamba
Github(github::Args),
/// Check that each crate depends only on those below it
    Layers,
    /// Check that `cargo package` includes the licence and every embedded file
    Package,
    /// Run real agents and model servers. Needs Linux, npm, Python and micromamba
    RealAgents(real_agents::Args),
    /// Count the honest changes in real history that the guard would stop. Needs npm and Python
    ReplayGuard(replay::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Github(args) => github::run(&args),
Task::Layers => layers::check(),
        Task::Package => package::check(),
        Task::RealAgents(args) => real_agents::run(&args),
        Task::ReplayGuard(args) => replay::run(&args),
    }
}
