//! Real agent programs against the scripted model, and the built-in agent against real servers.
//!
//! Everything is installed first. The runs themselves have loopback and nothing else.

mod local_models;
mod openclaw;
mod programs;
mod projects;
mod scanners;
mod views;

use std::path::{Path, PathBuf};

use anyhow::Result;
use wreck_it_testkit::Sandbox;

use crate::shell::{metadata, release_binary, run_offline};

/// What the agents' shell tools and these runs need on PATH.
const TOOLS: &[&str] = &["bash", "unshare"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,

    /// Set by xtask itself, inside the network namespace
    #[arg(long, hide = true)]
    offline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Five agent CLIs, one also over ACP: a landed task, a bad key, a usage limit and a budget
    Programs,
    /// Claude Code on a third-party Python project and a Rust one
    Projects,
    /// OpenClaw as a `command` agent
    Openclaw,
    /// The built-in agent against llama-server and Ollama, with a tiny real model
    LocalModels,
    /// A security gate with `cargo audit` and `npm audit`
    Scanners,
    /// The MCP server with the official SDK and Claude Code; Graphviz, Mermaid and Chromium
    Views,
}

/// A part that has been installed.
type Trial = Box<dyn FnOnce(&Path) -> Result<()>>;

pub(crate) fn run(args: &Args) -> Result<()> {
    let all = <Part as clap::ValueEnum>::value_variants();
    let install = |part: &Part| match part {
        Part::Programs => programs::install(),
        Part::Projects => projects::install(),
        Part::Openclaw => openclaw::install(),
        Part::LocalModels => local_models::install(),
        Part::Scanners => scanners::install(),
        Part::Views => views::install(),
    };
    let chosen = if args.parts.is_empty() { all } else { &args.parts };
    let trials = chosen.iter().map(install).collect::<Result<Vec<_>>>()?;
    if !args.offline {
        release_binary()?;
        return run_offline();
    }
    let wreck_it: PathBuf = metadata()?.target_directory.join("release/wreck-it").into();
    trials.into_iter().try_for_each(|trial| trial(&wreck_it))?;
    println!("\nall real-agent runs passed");
    Ok(())
}

fn sandbox(wreck_it: &Path) -> Result<Sandbox> {
    let mut sandbox = Sandbox::new(wreck_it).without_helpers();
    for tool in TOOLS {
        sandbox.link_tool(&which::which(tool)?);
    }
    sandbox.set_env("SHELL", which::which("bash")?);
    Ok(sandbox)
}
