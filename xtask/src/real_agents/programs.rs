//! Each real agent CLI lands a task, and its reports of trouble cost no attempt.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use wreck_it_testkit::{Dialect, ModelRequest, ModelServer, Sandbox, Turn};

use super::Trial;
use crate::shell::cached;

const PACKAGES: &str = "@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
                        @github/copilot@1.0.102 opencode-ai@1.19.5";
const KEY: &str = "a-scripted-key";

/// Each program, and the flags that have wreck-it use it.
const AGENTS: &[(&str, &str)] = &[
    ("claude", ""),
    ("codex", "--model scripted"),
    ("gemini", "--model gemini-3.8-flash"),
    ("copilot", "--model scripted"),
    ("opencode", "--model scripted/scripted --agent-arg=--pure"),
    (
        "gemini",
        "--model-provider acp --agent-command 'gemini --acp --skip-trust --model gemini-3.8-flash'",
    ),
];

const PRICES: &str = "prices.scripted = { input = 100, output = 0 }\n\
                      prices.'scripted/scripted' = { input = 100, output = 0 }\n\
                      prices.acp = { input = 100, output = 0 }";

/// The folder that has the programs.
pub(super) fn download() -> Result<PathBuf> {
    let install = format!("npm install --prefix . --no-audit --no-fund {PACKAGES}");
    Ok(cached("agent-clis", &install)?.join("node_modules/.bin"))
}

pub(super) fn install() -> Result<Trial> {
    let folder = download()?;
    Ok(Box::new(move |wreck_it| {
        let agent = |&(name, flags)| Agent { wreck_it, program: folder.join(name), name, flags };
        AGENTS.iter().map(agent).try_for_each(|agent| agent.run())
    }))
}

/// A sandbox whose only agent is `program`, and in which that talks to `model`.
pub(super) fn sandbox(wreck_it: &Path, program: &Path, model: &ModelServer) -> Result<Sandbox> {
    let mut repo = super::sandbox(wreck_it)?;
    repo.link_tool(program);
    repo.link_tool(&which::which("node")?);
    let (url, v1) = (model.url(), model.url() + "/v1");
    let options = json!({"baseURL": v1, "apiKey": KEY});
    let opencode = json!({"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}}});
    for (name, value) in [
        ("ANTHROPIC_BASE_URL", url.as_str()),
        ("ANTHROPIC_API_KEY", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("SCRIPTED_KEY", KEY),
        ("GOOGLE_GEMINI_BASE_URL", &url),
        ("GEMINI_API_KEY", KEY),
        ("COPILOT_PROVIDER_BASE_URL", &v1),
        ("COPILOT_PROVIDER_API_KEY", KEY),
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("OPENCODE_CONFIG_CONTENT", &opencode.to_string()),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ] {
        repo.set_env(name, value);
    }
    let codex = format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{v1}'\nenv_key = 'SCRIPTED_KEY'\nwire_api = 'responses'"
    );
    repo.write(repo.home.join(".codex/config.toml"), &codex);
    let gemini = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
    repo.write(repo.home.join(".gemini/settings.json"), &gemini.to_string());
    Ok(repo)
}

struct Agent<'a> {
    wreck_it: &'a Path,
    program: PathBuf,
    name: &'static str,
    flags: &'static str,
}

impl Agent<'_> {
    fn run(&self) -> Result<()> {
        println!("\n=== {} {}", self.name, self.flags);
        self.case("a task lands", does_the_task, |repo, run| {
            repo.run(&format!("CLAUDECODE=1 {run}")).exits(0).says("2000 tokens in, 100 out, $");
            repo.run("wreck-it show a").says("> ").says("Handled the 429.");
            repo.committed() == "README.md a.txt"
        })?;
        self.case(
            "a bad key stops the run",
            |_| Turn::refuse(401, "authentication_error"),
            |repo, run| {
                repo.run(run).exits(4).says("cannot be used");
                repo.statuses() == "a:pending"
            },
        )?;
        if !self.flags.contains("acp") {
            self.case("so does being signed out", does_the_task, |repo, run| {
                let keys = "ANTHROPIC_API_KEY GEMINI_API_KEY COPILOT_PROVIDER_BASE_URL COPILOT_OFFLINE OPENCODE_CONFIG_CONTENT";
                repo.run(&format!("rm -r ~/.codex ~/.gemini; unset {keys}; {run}")).exits(4).says("cannot be used");
                repo.statuses() == "a:pending"
            })?;
        }
        self.case("a usage limit goes to the fallback", usage_limit, |repo, run| {
            repo.write(
                ".wreck-it/config.toml",
                "agents.default.fallback = 'spare'\nagents.spare.command = 'echo > a.txt'",
            );
            // Claude Code reports a plan's limits only when it is signed in to one.
            let run =
                repo.run(&format!("unset ANTHROPIC_API_KEY; CLAUDE_CODE_OAUTH_TOKEN={KEY} {run}"));
            let run = run.exits(0).says("agent spare stands in until").says("1 attempt");
            run.stdout
                .lines()
                .filter(|line| line.contains("stands in"))
                .for_each(|line| println!("    {line}"));
            repo.landed() == "a"
        })?;
        self.case("as a critic it cannot write", reviews_by_writing, |repo, run| {
            repo.run(&format!("{run} --reflection-rounds 1")).exits(0).says("the critic approves");
            repo.committed() == "README.md a.txt"
        })?;
        self.case("a budget stops the run", does_the_task, |repo, run| {
            repo.tasks("a b");
            repo.run(&format!("{run} --max-cost 0.0001")).exits(3).says("(--max-cost) was reached");
            repo.statuses().ends_with("b:pending")
        })
    }

    /// `check` gets the repository and the command that runs wreck-it there.
    fn case(
        &self,
        title: &str,
        script: fn(&ModelRequest) -> Turn,
        check: impl Fn(&Sandbox, &str) -> bool,
    ) -> Result<()> {
        let model = ModelServer::start(script);
        let repo = sandbox(self.wreck_it, &self.program, &model)?;
        repo.tasks("a");
        repo.write(".wreck-it/config.toml", PRICES);
        let started = Instant::now();
        ensure!(
            check(&repo, &format!("wreck-it run --headless {}", self.flags)),
            "{title}: it does not"
        );
        println!("  {title} ({:.0} s)", started.elapsed().as_secs_f64());
        Ok(())
    }
}

pub(super) fn does_the_task(request: &ModelRequest) -> Turn {
    if request.results.is_empty() {
        Turn::shell("echo 429 > a.txt; cat a.txt")
    } else {
        Turn::say("Handled the 429.")
    }
}

/// As a critic it tries to write a file, and approves only if that was refused.
fn reviews_by_writing(request: &ModelRequest) -> Turn {
    match request.results.last() {
        _ if !request.prompt.contains("## The change") => does_the_task(request),
        None => Turn::shell("echo > b.txt && echo 61''23"),
        Some(result) => Turn::Say(json!({"approved": !result.contains("6123")}).to_string()),
    }
}

/// As each service reports one that ends in two hours.
fn usage_limit(request: &ModelRequest) -> Turn {
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + 7200;
    let limit = Turn::refuse(429, "rate_limit_error").with_header("retry-after", 7200);
    match request.dialect {
        Dialect::Anthropic => limit
            .with_header("anthropic-ratelimit-unified-status", "rejected")
            .with_header("anthropic-ratelimit-unified-reset", reset)
            .with_header("anthropic-ratelimit-unified-representative-claim", "five_hour"),
        Dialect::Responses => {
            let error =
                json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset});
            Turn::Refuse { status: 429, error, headers: Vec::new() }
        }
        _ => limit,
    }
}
