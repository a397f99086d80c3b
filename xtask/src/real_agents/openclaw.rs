//! The recipe in docs/agents.md for OpenClaw as a `command` agent.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wreck_it_testkit::ModelServer;

use super::{Trial, programs};
use crate::shell::{cached, workspace};

pub(super) fn install() -> Result<Trial> {
    let folder = cached(
        "openclaw",
        "micromamba create --yes --quiet --prefix ./node --channel conda-forge nodejs=26
         npm install --prefix . --no-audit --no-fund --ignore-scripts --loglevel error openclaw@2026.9.6",
    )?;
    Ok(Box::new(move |wreck_it| run(wreck_it, &folder)))
}

fn run(wreck_it: &Path, folder: &Path) -> Result<()> {
    let manual = std::fs::read_to_string(workspace().join("docs/agents.md"))?;
    let recipe =
        manual.lines().find(|line| line.starts_with("wreck-it run") && line.contains("openclaw"));
    let model = ModelServer::start(programs::does_the_task);
    let repo = super::sandbox(wreck_it)?;
    repo.link_tool(&folder.join("node/bin/node"));
    repo.link_tool(&folder.join("node_modules/.bin/openclaw"));
    let provider = json!({
        "baseUrl": model.url() + "/v1",
        "apiKey": "a-scripted-key",
        "api": "openai-completions",
        "models": [{"id": "scripted", "name": "scripted"}],
    });
    let settings = json!({"models": {"providers": {"scripted": provider}}, "agents": {"defaults": {"model": {"primary": "scripted/scripted"}}}});
    repo.write(repo.home.join(".openclaw/openclaw.json"), &settings.to_string());
    repo.tasks("a");

    println!("\n=== OpenClaw");
    println!("{}", repo.run(recipe.context("docs/agents.md has no recipe")?).exits(0).output());
    ensure!(repo.committed() == "README.md a.txt", "committed: {}", repo.committed());
    repo.run("wreck-it show a").says("Handled the 429.");
    Ok(())
}
