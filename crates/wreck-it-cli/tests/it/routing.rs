//! `[agents.NAME]` tables: who gets a task, who stands in, and who takes over.

use serde_json::json;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use crate::{BINARY, RUN, configure};

/// A table for an agent that signs its name to `$OUT/starts` and does its task.
fn signing(name: &str, keys: &str) -> String {
    format!(
        "[agents.{name}]\n{keys}\ncommand = 'echo $WRECK_IT_TASK_ID:{name} >> \"$OUT/starts\"; echo {name} > $WRECK_IT_TASK_ID'\n"
    )
}

fn limited(keys: &str) -> (ModelServer, String) {
    let model = ModelServer::start(|_| {
        Turn::refuse(429, "rate_limit_error").with_header("retry-after", 7200)
    });
    let table =
        format!("[agents.default]\nprovider = 'anthropic'\nendpoint = '{}'\n{keys}\n", model.url());
    (model, table)
}

#[test]
fn tasks_go_to_their_own_agent_else_by_label_else_by_role() {
    let repo = Sandbox::new(BINARY);
    repo.tasks_json(&json!([
        {"id": "a", "description": "A"},
        {"id": "b", "description": "B", "labels": ["docs"]},
        {"id": "c", "description": "C", "labels": ["docs"], "agent": "special"},
    ]));
    let unused = "[agents.absent]\nprovider = 'codex'\nlabels = ['other']\n".to_owned();
    configure(
        &repo,
        &[
            signing("coder", "roles = ['implementer']"),
            signing("writer", "labels = ['docs']"),
            signing("special", ""),
            unused,
        ]
        .concat(),
    );
    repo.run(RUN)
        .exits(0)
        .says("[b] agent writer started")
        .says("special: `echo")
        .never_says("absent");
    assert_eq!(repo.starts(), "a:coder b:writer c:special");

    repo.run("wreck-it tasks add D --labels other").exits(0);
    repo.run(RUN).exits(4).says("agent \"absent\": no agent found: `codex`");
    repo.run("wreck-it tasks add E --agent writr").exits(0);
    repo.run(RUN).exits(2).says("Did you mean \"writer\"?");
}

#[test]
fn a_failed_attempt_escalates() {
    let repo = Sandbox::new(BINARY);
    repo.tasks_json(&json!([{"id": "a", "description": "A", "verify": "grep -q strong a"}, {"id": "b", "description": "B"}]));
    configure(
        &repo,
        &[signing("default", "escalate_to = 'strong'"), signing("strong", "")].concat(),
    );
    repo.run(RUN).exits(0);
    assert_eq!(repo.starts(), "a:default a:strong b:default");
}

#[test]
fn the_fallback_takes_all_of_a_limited_agents_tasks_at_no_cost_in_attempts() {
    let (model, table) = limited("fallback = 'spare'");
    let repo = Sandbox::new(BINARY);
    repo.tasks("a b c d e");
    configure(&repo, &format!("max_retries = 0\n{table}{}", signing("spare", "")));
    repo.run(&format!("CI=1 {RUN} --jobs 2"))
        .exits(0)
        .says("agent spare stands in until")
        .says("5 attempts");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn other_agents_work_on_through_a_limit_unless_the_order_matters() {
    for (jobs, expected) in [(1, ""), (2, "b:other")] {
        let (_model, table) = limited("");
        let repo = Sandbox::new(BINARY);
        repo.tasks_json(&json!([{"id": "a", "description": "A"}, {"id": "b", "description": "B", "agent": "other"}]));
        configure(&repo, &format!("{table}{}", signing("other", "")));
        repo.run(&format!("CI=1 {RUN} --jobs {jobs}")).exits(4);
        assert_eq!(repo.starts(), expected);
    }
}

#[test]
fn a_setting_that_cannot_work_is_refused_with_its_fix() {
    let repo = Sandbox::new(BINARY);
    repo.tasks("a");
    for (settings, message) in [
        ("[agents.x]\nfallback = 'claud'", "Did you mean \"claude\"?"),
        ("[agents.x]\nfalback = 'claude'", "config.toml:2: \"falback\" is not a setting"),
        ("fallback = 'claude'", "Move it under [agents.default]"),
        ("[agents.x]\nmax_cost = 5", "above the file's first [table]"),
        ("prices.gpt-5.4 = { input = 1, output = 1 }", "in double quotes"),
        ("max_time = 'soon'", "Write it like 8h"),
        ("prices.x = { input = -1, output = 1 }", "0 or more"),
        ("model_provider = 'claude'\napi_endpoint = 'http://h'", "has no use for it"),
        ("model_provider = 'acp'", "has no command to run"),
        ("api_endpoint = 'http://h'", "Name one with --model"),
    ] {
        configure(&repo, settings);
        repo.run(RUN).exits(2).says(message);
    }
}

#[test]
fn a_table_with_no_provider_has_the_one_that_the_flags_chose() {
    let repo = Sandbox::new(BINARY);
    repo.tasks("a");
    ["claude", "gemini"].iter().for_each(|name| repo.script_tool(name, ""));
    configure(&repo, "agents.default.escalate_to = 'strong'\nagents.strong.model = 'big'");
    repo.run("wreck-it run --dry-run --model-provider gemini")
        .exits(0)
        .says("strong: Gemini CLI (big)");
}
