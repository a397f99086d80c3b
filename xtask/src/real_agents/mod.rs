//! The real Claude Code CLI, against the scripted model, on third-party projects with real tests.
//!
//! Everything is installed first. The runs themselves have loopback and nothing else.

mod projects;
mod troubles;

use std::path::PathBuf;

use anyhow::Result;
use wreck_it_testkit::{ModelServer, Sandbox};

use crate::shell::{cached, metadata, release_binary, run_offline};

const CLAUDE_CODE: &str = "@anthropic-ai/claude-code@2.1.358";

/// What Claude Code's shell tool and these runs need on PATH.
const TOOLS: &[&str] = &["bash", "node", "unshare"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Set by xtask itself, inside the network namespace
    #[arg(long, hide = true)]
    offline: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let claude = cached(
        "claude-code",
        &format!("npm install --prefix . --no-audit --no-fund {CLAUDE_CODE}"),
    )?;
    let projects = [projects::python()?, projects::rust()?];
    if !args.offline {
        release_binary()?;
        return run_offline();
    }
    let machine = Machine {
        wreck_it: metadata()?.target_directory.join("release/wreck-it").into(),
        claude: claude.join("node_modules/.bin/claude"),
    };
    projects.iter().try_for_each(|project| project.run(&machine))?;
    troubles::run(&machine)?;
    println!("all real-agent runs passed");
    Ok(())
}

struct Machine {
    wreck_it: PathBuf,
    claude: PathBuf,
}

impl Machine {
    /// A sandbox in which `claude` is the real program, and talks to `model`.
    fn sandbox(&self, model: &ModelServer) -> Result<Sandbox> {
        let mut sandbox = Sandbox::new(&self.wreck_it);
        sandbox.link_tool(&self.claude);
        for tool in TOOLS {
            sandbox.link_tool(&which::which(tool)?);
        }
        sandbox.set_env("SHELL", which::which("bash")?);
        sandbox.set_env("ANTHROPIC_BASE_URL", model.url());
        sandbox.set_env("ANTHROPIC_API_KEY", "a-scripted-key");
        sandbox.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        sandbox.set_env("DISABLE_AUTOUPDATER", "1");
        Ok(sandbox)
    }
}
