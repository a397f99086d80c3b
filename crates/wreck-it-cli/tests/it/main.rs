//! End-to-end tests: the real binary and real git, with shell scripts as agents.

#![allow(clippy::unwrap_used)]

mod bad_input;
mod budgets;
mod built_in;
mod checkout;
mod commands;
mod commits;
mod crashes;
mod doctor;
mod guard;
mod ordering;
mod processes;
mod providers;
mod routing;
mod slots;
mod statuses;
mod train;
mod verifying;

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
    let mut sandbox = Sandbox::new(BINARY);
    sandbox.tasks(tasks);
    sandbox.set_env("WRECK_IT_MODEL_PROVIDER", provider);
    sandbox.set_env("WRECK_IT_MODEL", "scripted");
    sandbox.set_env("WRECK_IT_API_ENDPOINT", model.url());
    sandbox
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
