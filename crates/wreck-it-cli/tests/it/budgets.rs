//! `--max-cost`, `--max-tokens` and `--max-time`.

use serde_json::json;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use crate::{BINARY, RUN, WRITES_ITS_FILE, built_in_project, configure, project};

/// Each of the scripted model's answers costs a dollar: 800 fresh tokens and 200 cached.
const PRICE: &str = "prices.scripted = { input = 1000, output = 0, cache_read = 1000 }";

fn endless() -> ModelServer {
    ModelServer::start(|request| {
        Turn::Shell(format!("echo > $WRECK_IT_TASK_ID-{}", request.results.len()))
    })
}

#[test]
fn a_limit_holds_across_jobs_to_within_a_request_each() {
    for (flag, message) in
        [("--max-cost 10", "limit of $10.00"), ("--max-tokens 10.5k", "limit of 10500 tokens")]
    {
        let model = endless();
        let repo = built_in_project("a b c d e", "anthropic", &model);
        configure(&repo, PRICE);
        let run = repo.run(&format!("{RUN} --jobs 3 {flag}")).exits(3).says(message);
        let requests = model.requests().len();
        assert!((10..10 + 3).contains(&requests), "{requests}");
        run.says(&format!(
            "0 attempts, {requests}000 tokens in, {} out, ${requests}.00.",
            requests * 50
        ));
        assert_eq!(repo.statuses(), "a:pending b:pending c:pending d:pending e:pending");
        repo.run("wreck-it status").says(&format!("${requests}.00"));
    }
}

#[test]
fn work_that_was_paid_for_lands_or_is_carried_on_with() {
    let write = |name: &str| Turn::call("write", json!({"path": name, "content": ""}));
    let model = ModelServer::playing([write("a"), Turn::say("Done."), write("b1"), write("b2")]);
    let repo = built_in_project("a b", "openai", &model);
    configure(&repo, &format!("max_cost = 2\nmax_retries = 0\n{PRICE}"));
    repo.run(RUN).exits(3);
    assert_eq!(repo.landed(), "a");
    repo.run(RUN).exits(3);
    // Reaching the limit with nothing left to do is no failure.
    repo.run(&format!("{RUN} --max-cost 1")).exits(0);
    assert_eq!(repo.committed(), "README.md a b1 b2");
}

#[test]
fn a_limit_that_cannot_be_kept_is_refused_at_the_start() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --max-cost 5")).exits(2).says("cost of this agent is unknown");
    repo.run(&format!("{RUN} --max-tokens 5k")).exits(2).says("--max-time");
    repo.run(&format!("{RUN} --max-cost 0")).exits(2).says("above 0");
    assert_eq!(repo.starts(), "");

    let model = endless();
    let repo = built_in_project("a", "openai", &model);
    repo.run(&format!("{RUN} --max-cost 5")).exits(2).says("prices.\"scripted\"");
    assert!(model.requests().is_empty());
}

fn with_opencode(script: &str) -> Sandbox {
    let repo = Sandbox::new(BINARY).without_helpers();
    repo.tasks("a b");
    let prelude = r#"echo $WRECK_IT_TASK_ID >> "$OUT/starts"; echo > $WRECK_IT_TASK_ID.txt
        echo '{"type":"tool_use","part":{"tool":"bash"}}'"#;
    repo.script_tool("opencode", &format!("{prelude}\n{script}"));
    repo
}

#[test]
fn a_cost_that_turns_out_unknown_or_unreported_stops_the_run_at_once() {
    let unpriced =
        r#"echo '{"type":"step_finish","part":{"cost":0,"tokens":{"input":9}}}'; sleep 1000"#;
    for (script, message) in
        [(unpriced, "cost unknown"), ("exit 1", "cost of this agent is unknown")]
    {
        let repo = with_opencode(script);
        repo.run(&format!("{RUN} --max-cost 5")).exits(3).says(message).never_says("$0.00");
        assert_eq!(repo.starts(), "a");
    }
}

#[test]
fn a_program_is_ended_between_its_requests_and_a_killed_run_keeps_the_count() {
    let step = r#"echo '{"type":"step_finish","part":{"cost":3,"tokens":{"input":9}}}'"#;
    let repo = with_opencode(&format!("{step}; {step}; sleep 1000"));
    repo.run(&format!("{RUN} --max-cost 5")).exits(3).says("$6.00");
    let run = repo.spawn(&format!("{RUN} --log-format json"));
    run.wait_to_say(r#""cost_usd":6.0"#);
    run.kill(true);
    run.finish();
    repo.run("wreck-it status").says("$12.00");
    // This ends what the killed run left running.
    repo.run(&format!("{RUN} --max-cost 1")).exits(3);
}

#[test]
fn at_the_time_limit_work_in_flight_is_kept_and_costs_no_attempt() {
    let repo = project("a", r#"[ -e begun ] || { echo > begun; sleep 1000; }"#);
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --max-time 3s")).exits(3).says("limit of 3s");
    repo.run(RUN).exits(0);
    assert_eq!(repo.committed(), "README.md begun");
}

#[test]
fn a_reset_after_the_time_limit_is_not_waited_for() {
    let model = ModelServer::playing([
        Turn::refuse(429, "rate_limit_error").with_header("retry-after", 7200)
    ]);
    built_in_project("a", "anthropic", &model)
        .run(&format!("{RUN} --max-time 1h"))
        .exits(3)
        .says("would pass before");
}

#[test]
fn work_that_an_agent_never_reported_is_estimated_so_that_its_fallback_can_go_on() {
    let repo =
        with_opencode(r#"echo '{"type":"step_finish","part":{"cost":1,"tokens":{"input":9}}}'"#);
    let limit = r#"echo '{"type":"item.started","item":{"type":"command_execution","command":"ls"}}'
        echo '{"type":"turn.failed","error":{"message":"You’ve hit your usage limit. Try again at Jan 8th, 2099 6:16 AM."}}'"#;
    repo.script_tool("codex", limit);
    configure(
        &repo,
        "agents.default.fallback = 'opencode'\nprices.codex = { input = 100, output = 0 }",
    );
    repo.run(&format!("{RUN} --max-cost 50")).exits(0).says("$3.2").says("partly estimated");
}
