//! End-to-end tests: the real binary and real git, with shell scripts as agents.

#![allow(clippy::unwrap_used)]

mod artefacts;
mod bad_input;
mod budgets;
mod built_in;
mod checkout;
mod cloud;
mod commands;
mod commits;
mod crashes;
mod critic;
mod docs;
mod doctor;
mod gastown;
mod gate;
mod guard;
mod mcp;
mod notifications;
mod ordering;
mod planning;
mod plans;
mod processes;
mod provenance;
mod providers;
mod replanning;
mod report;
mod roles;
mod routing;
mod screen;
mod secrets;
mod slots;
mod specs;
mod statuses;
mod train;
mod verifying;

use serde_json::Value;
use wreck_it_testkit::{ModelServer, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_wreck-it");
const RUN: &str = "wreck-it run --headless";

/// An agent that does its task by writing a file named after it.
const WRITES_ITS_FILE: &str = r#"echo "$ID" > "$ID.txt""#;

/// A repository with these tasks (see [`Sandbox::tasks`]) and this agent.
fn project(tasks: &str, agent: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(BINARY);
    sandbox.tasks(tasks);
    sandbox.agent(agent);
    sandbox
}

/// A repository with these tasks, for the built-in agent of `provider` to do with `model`.
fn built_in_project(tasks: &str, provider: &str, model: &ModelServer) -> Sandbox {
    let mut sandbox = Sandbox::new(BINARY).without_helpers();
    sandbox.tasks(tasks);
    sandbox.set_env("WRECK_IT_MODEL_PROVIDER", provider);
    sandbox.set_env("WRECK_IT_MODEL", "scripted");
    sandbox.set_env("WRECK_IT_API_ENDPOINT", model.url());
    sandbox
}

/// A repository whose agent is one script for every role. It has the role in `$ROLE`, and in `$K`
/// how often it has been called for this task in that role. `approve` and `reject WHY` give verdicts.
fn cast(tasks: &Value, agent: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(BINARY);
    sandbox.tasks_json(tasks);
    let prelude = r#"ROLE=$WRECK_IT_ROLE; echo "$ID:$ROLE" >> "$OUT/calls"; K=$(grep -c -x -F "$ID:$ROLE" "$OUT/calls")
        cp "$OUT/prompt-$ID-$N" "$OUT/$ID:$ROLE:$K"
        approve() { echo 'Fine. {"score": 1, "issues": [], "approved": true}'; }
        reject() { echo "{\"score\": 0.2, \"issues\": [\"$1\"], \"approved\": false}"; }"#;
    sandbox.agent(&format!("{prelude}\n{agent}"));
    sandbox
}

/// Each call of a [`cast`] agent, as `task:role`.
fn calls(sandbox: &Sandbox) -> String {
    sandbox.sh(r#"cat "$OUT/calls""#).replace('\n', " ")
}

/// Checks that the prompt of a call, named as `task:role:k`, has each of these.
#[track_caller]
fn was_told(sandbox: &Sandbox, call: &str, parts: &[&str]) -> String {
    let prompt = sandbox.read(sandbox.out.join(call));
    parts.iter().for_each(|part| assert!(prompt.contains(part), "{part:?} is not in:\n{prompt}"));
    prompt
}

/// Commits `check.sh`, and makes it the verify command.
fn set_check(sandbox: &mut Sandbox, script: &str) {
    sandbox.commit(&[("check.sh", &format!("{script}\n"))]);
    sandbox.set_env("WRECK_IT_VERIFY_COMMAND", "sh check.sh");
}

fn configure(sandbox: &Sandbox, settings: &str) {
    sandbox.write(".wreck-it/config.toml", settings);
}

/// The refs under which attempts at a task are kept, oldest first.
fn kept(sandbox: &Sandbox, id: &str) -> Vec<String> {
    let refs =
        sandbox.sh(&format!("git for-each-ref --format='%(refname)' 'refs/wreck-it/*/{id}/*'"));
    refs.lines().map(str::to_owned).collect()
}
