//! `cargo xtask bench`: seeded workloads and a scripted agent, for wreck-it and the other loops.

mod measures;
mod tool;
mod views;
mod workload;

use std::path::PathBuf;

use anyhow::Result;

use self::tool::Tool;
use crate::shell::{cached, metadata, release_binary, run_offline};

const PEERS: &str = "ralphy-cli@4.7.2 ralph-tui@0.11.0 bun@1.5.0";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The measures to take [default: all]
    measures: Vec<measures::Measure>,

    /// Install ralphy and ralph-tui from npm, and run them on the same workloads
    #[arg(long)]
    peers: bool,

    /// The first graph's seed [default: a new one each time]
    #[arg(long)]
    seed: Option<u64>,

    /// How many graphs to run, and how often to repeat the short measures
    #[arg(long, default_value_t = 5)]
    rounds: u64,

    /// Set by xtask itself, inside the network namespace
    #[arg(long, hide = true)]
    offline: bool,
}

/// What the measures are taken with.
struct Bench {
    wreck_it: PathBuf,
    /// Their `node_modules`.
    peers: Option<PathBuf>,
    seed: u64,
    rounds: u64,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let install = format!("npm install --prefix . --no-audit --no-fund --ignore-scripts {PEERS}");
    let peers = args.peers.then(|| cached("peers", &install)).transpose()?;
    if !args.offline {
        release_binary()?;
        return run_offline();
    }
    let bench = Bench {
        wreck_it: metadata()?.target_directory.join("release/wreck-it").into(),
        peers: peers.map(|dir| dir.join("node_modules")),
        seed: args.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
        rounds: args.rounds.max(1),
    };
    let all = <measures::Measure as clap::ValueEnum>::value_variants();
    let chosen = if args.measures.is_empty() { all } else { &args.measures };
    chosen.iter().try_for_each(|measure| measure.take(&bench))
}

impl Bench {
    /// wreck-it, and the peer if peers were asked for.
    fn beside(&self, peer: Tool) -> Vec<Tool> {
        [Tool::WreckIt].into_iter().chain(self.peers.as_ref().map(|_| peer)).collect()
    }
}
