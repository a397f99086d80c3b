//! `cargo xtask`: checks of the workspace, and suites that need more than Rust and git.

#![allow(clippy::print_stdout)]

mod bench;
mod dist;
mod github;
mod installs;
mod layers;
mod lint;
mod package;
mod real_agents;
mod replay;
mod shell;

use clap::Parser;

#[derive(Debug, Parser)]
enum Task {
    /// Measure speed and memory with a scripted agent. Needs Linux, and npm for the peers
    Bench(bench::Args),
    /// Check licences, sources and duplicates of dependencies, and that each is used. Needs micromamba
    Deps,
    /// Build the release archive, with its checksum, in target/dist
    Dist,
    /// Build the container image. With no Docker engine, lay out and try its context only
    Docker,
    /// Install in each way that users can, and try the result outside the checkout. Needs Linux
    Installs,
    /// Check the types of the TypeScript in xtask, and lint it. Needs npm
    Lint,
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
        Task::Deps => lint::dependencies(),
        Task::Dist => dist::archive().map(|archive| println!("{}", archive.display())),
        Task::Docker => dist::image(),
        Task::Installs => installs::check(),
        Task::Lint => lint::typescript(),
        Task::Github(args) => github::run(&args),
        Task::Layers => layers::check(),
        Task::Package => package::check(),
        Task::RealAgents(args) => real_agents::run(&args),
        Task::ReplayGuard(args) => replay::run(&args),
    }
}
