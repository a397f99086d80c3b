//! Holds what wreck-it sends to GitHub, and the fake that answers it, against what GitHub publishes.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;
use wreck_it_testkit::{Sandbox, wait_until};

use crate::lint;
use crate::shell::{cached, metadata, run_offline, show, workspace};

const TESTS: &str = "cargo test --quiet --workspace --test it --";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Leave out the runs in which every fault is of one kind, which take several minutes
    #[arg(long)]
    quick: bool,

    /// Set by xtask itself, inside the network namespace
    #[arg(long, hide = true)]
    offline: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (scripts, target) = (lint::scripts()?, metadata()?.target_directory);
    if args.offline {
        return against_emulator(target.join("debug/wreck-it").as_ref(), &scripts);
    }
    lint::typescript()?;
    lint::workflows()?;
    let openapi = cached(
        "github-openapi",
        "npm pack --silent @octokit/openapi@24.0.0; tar xzf *.tgz package/generated/api.github.com.json; rm *.tgz",
    )?;
    let traffic = target.join("xtask/traffic.jsonl");
    show(workspace(), &format!("rm -f '{traffic}'; GITHUB_TRAFFIC='{traffic}' {TESTS} cloud::"))?;
    show(
        &scripts,
        &format!(
            "node traffic.ts '{traffic}' '{}/package/generated/api.github.com.json'",
            openapi.display()
        ),
    )?;
    for kind in (0..4).filter(|_| !args.quick) {
        show(workspace(), &format!("GITHUB_FAULT={kind} {TESTS} cloud::faults::twenty"))?;
    }
    run_offline()
}

/// The emulator has no GraphQL and no agents, which leaves the issues integration and `run --pr`.
fn against_emulator(wreck_it: &Path, scripts: &Path) -> Result<()> {
    let mut repo = Sandbox::new(wreck_it);
    repo.link_tools(&["curl", "node"]);
    repo.set_env("GITHUB_API_URL", "http://localhost:4001");
    repo.set_env("GITHUB_REPOSITORY", "acme/shop");
    repo.set_env("GITHUB_TOKEN", "emulated-token");
    let emulator = repo.spawn(&format!(
        r#"node '{}/emulator.ts' 4001 $GITHUB_TOKEN > "$OUT/emulator""#,
        scripts.display()
    ));
    wait_until("the emulator is ready", || {
        repo.run(r#"grep ready "$OUT/emulator""#).stdout.contains("ready")
    });
    repo.tasks("a b");
    repo.agent("echo > $ID.txt");
    repo.write(".wreck-it/config.toml", "github_issues_enabled = true");
    repo.sh(r#"git clone -q --bare . "$OUT/origin"; git remote add origin "$OUT/origin""#);
    // It has no git behind it, so it has to be told of the branch.
    let api =
        r#"curl -fsS -H "Authorization: Bearer $GITHUB_TOKEN" "$GITHUB_API_URL/repos/acme/shop"#;
    let main: Value = serde_json::from_str(&repo.sh(&format!(r#"{api}/git/ref/heads/main""#)))?;
    let branch = format!("refs/heads/wreck-it/tasks/{}", repo.sh("git rev-parse --short=7 HEAD"));
    repo.sh(&format!(
        r#"{api}/git/refs" -d '{{"ref": "{branch}", "sha": {}}}'"#,
        main["object"]["sha"]
    ));
    repo.run("wreck-it run --headless --pr --max-iterations 1").exits(3).says("The pull request:");
    let second = repo.run("wreck-it run --headless --pr").exits(0);
    ensure!(!second.output().contains("warning"), "{}", second.output());
    let list = |what: &str| {
        serde_json::from_str::<Vec<Value>>(&repo.sh(&format!(r#"{api}/{what}?state=all""#)))
    };
    let (issues, pulls) = (list("issues")?, list("pulls")?);
    drop(emulator);
    ensure!(
        issues.len() == 2 && issues.iter().all(|issue| issue["state"] == "closed"),
        "{issues:#?}"
    );
    ensure!(pulls.len() == 1 && pulls[0]["body"].to_string().contains("b: Do b"), "{pulls:#?}");
    println!("the emulator has two closed issues and one pull request");
    Ok(())
}
