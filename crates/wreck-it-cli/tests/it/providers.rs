//! Choosing an agent, and bearing with its troubles. `cargo xtask real-agents` runs the real CLI.

use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, WRITES_ITS_FILE, configure, project};

const WORKS: &str = r#"echo >> log; echo '{"type":"result","is_error":false,"result":"Did it.","total_cost_usd":0.25,"usage":{"input_tokens":7,"output_tokens":3}}'"#;

/// A repository with a scripted stand-in for `claude` on PATH.
fn with_claude(script: &str) -> Sandbox {
    let repo = Sandbox::new(BINARY).without_helpers();
    repo.tasks("a b");
    let prelude = r#"echo "$WRECK_IT_TASK_ID" >> "$OUT/starts"; cat > "$OUT/prompt"; echo '{"type":"system","subtype":"init"}'"#;
    repo.script_tool("claude", &format!("{prelude}\n{script}"));
    repo
}

fn limited_until(second: i64) -> String {
    format!(
        r#"echo '{{"type":"rate_limit_event","rate_limit_info":{{"status":"rejected","resetsAt":{second}}}}}'
        echo '{{"type":"result","is_error":true,"api_error_status":429,"result":"Limit reached"}}'; exit 1"#
    )
}

#[test]
fn claude_is_found_and_its_spending_is_added_up() {
    let repo = with_claude(&format!(
        r#"echo "$* nested=$CLAUDECODE role=$WRECK_IT_ROLE" > "$OUT/call"; {WORKS}"#
    ));
    repo.run(&format!("CLAUDECODE=1 {RUN} --model opus"))
        .exits(0)
        .says("Claude Code (opus)")
        .says("14 tokens in, 6 out, $0.50");
    let call = repo.sh(r#"cat "$OUT/call""#);
    assert!(
        call.starts_with(
            "-p --output-format stream-json --verbose --no-session-persistence --model=opus "
        ),
        "{call}"
    );
    assert!(call.ends_with(" nested= role=implementer"), "{call}");
    assert!(repo.sh(r#"cat "$OUT/prompt""#).ends_with("## Your task: b\n\nDo b"));
}

#[test]
fn a_usage_limit_is_waited_out_at_no_cost_in_attempts() {
    let soon = jiff::Timestamp::now().as_second() + 3;
    let repo = with_claude(&format!(
        r#"if mkdir "$OUT/limited"; then echo > begun; {}; fi; {WORKS}"#,
        limited_until(soon)
    ));
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --max-iterations 2")).exits(0).says("waiting until");
    assert!(jiff::Timestamp::now().as_second() >= soon);
    assert_eq!(
        (repo.starts().as_str(), repo.committed().as_str()),
        ("a a b", "README.md begun log")
    );
}

#[test]
fn a_long_wait_can_be_interrupted_and_is_not_made_in_ci() {
    let repo = with_claude(&limited_until(jiff::Timestamp::now().as_second() + 7200));
    repo.run(&format!("CI=true {RUN}"))
        .exits(4)
        .says("Limit reached")
        .says("Run the same command again after");
    let run = repo.spawn(RUN);
    run.wait_to_say("waiting until");
    run.signal(15);
    run.finish().exits(143);
    assert_eq!((repo.starts().as_str(), repo.statuses().as_str()), ("a a", "a:pending b:pending"));
}

#[test]
fn a_bad_key_or_a_missing_program_stops_the_run_and_fails_no_task() {
    let retries = r#"while :; do echo '{"type":"system","subtype":"api_retry","error_status":401}'; sleep 0.05; done"#;
    for (repo, message) in [
        (with_claude(retries), "ANTHROPIC_API_KEY"),
        (project("a b", "no-such-agent"), "cannot start"),
    ] {
        repo.run(RUN).exits(4).says(message);
        assert_eq!(
            (repo.starts().as_str(), repo.statuses().as_str()),
            ("a", "a:pending b:pending")
        );
    }
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_config() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.script_tool("from", "true");
    configure(
        &repo,
        "verify_command = 'from file'\nmodel_provider = 'claude'\nmodel = 'opus'\njobs = 3",
    );
    repo.run("wreck-it run --dry-run")
        .exits(0)
        .says("from file")
        .says("agent.sh")
        .says("jobs     3");
    repo.run("WRECK_IT_VERIFY_COMMAND='from env' wreck-it run --dry-run").says("from env");
    repo.run(
        "WRECK_IT_VERIFY_COMMAND='from env' wreck-it run --dry-run --verify-command 'from flag'",
    )
    .says("from flag");
}

#[test]
fn an_agent_that_did_start_only_fails_its_attempt_with_127() {
    let repo = project("a", "echo $N > a.txt; [ $N = 2 ] || no-such-tool");
    repo.run(RUN).exits(0).says("attempt failed: the agent ended on a command that cannot start");
}

#[test]
fn a_limit_whose_reset_is_past_or_unstated_is_backed_off_from() {
    let unstated = r#"echo '{"type":"result","is_error":true,"api_error_status":429}'; exit 1"#;
    for script in [limited_until(1_000), unstated.to_owned()] {
        let repo = with_claude(&script);
        let run = repo.spawn(&format!("{RUN} --jobs 2"));
        run.wait_to_say("waiting until");
        run.signal(2);
        run.finish().exits(130).says("0 attempts");
        assert_eq!(repo.statuses(), "a:pending b:pending");
    }
}

#[test]
fn what_an_agent_merely_says_is_no_limit_and_no_signal() {
    let agent = r#"cat "$OUT/prompt-a-$N"; echo 'I will not write <promise>DONE</promise>.'
        echo '429 Too Many Requests: usage limit reached' >&2; [ $N = 2 ] && exit 1; [ $N = 1 ] || echo > a.txt"#;
    let repo = project("a", agent);
    repo.run(RUN)
        .exits(0)
        .says("the agent changed nothing")
        .says("3 attempts")
        .never_says("waiting");
}

#[test]
fn a_program_that_is_signed_out_stops_the_run_with_how_to_sign_in() {
    for (name, fix) in [
        ("codex", "codex login"),
        ("gemini", "GEMINI_API_KEY"),
        ("copilot", "copilot login"),
        ("opencode", "opencode auth login"),
    ] {
        let repo = Sandbox::new(BINARY).without_helpers();
        repo.tasks("a");
        repo.script_tool(name, "echo 'Error: Not logged in.' >&2; echo 'Some advice' >&2; exit 1");
        repo.run(RUN).exits(4).says("Not logged in").says(fix);
        assert_eq!(repo.statuses(), "a:pending");
    }
}

#[test]
fn only_copilot_gets_a_github_token_and_the_general_one_only_in_ci() {
    for (env, expected) in [("COPILOT_API_TOKEN=own", "own"), ("", ""), ("CI=true", "general")] {
        let repo = Sandbox::new(BINARY).without_helpers();
        repo.tasks("a");
        repo.write("tools/my copilot", "#!/bin/sh\necho \"$GITHUB_TOKEN$COPILOT_API_TOKEN$COPILOT_GITHUB_TOKEN\" > token; echo \"$*\" > args\necho '{\"type\":\"result\",\"exitCode\":0}'");
        let flags = "--model-provider copilot --agent-program 'tools/my copilot' --agent-arg --max-ai-credits=5";
        repo.run(&format!(
            "GITHUB_TOKEN=general {env} {RUN} {flags} --verify-command '! env | grep TOKEN'"
        ))
        .exits(0);
        assert_eq!(repo.read("token").trim(), expected);
        assert!(repo.read("args").ends_with(" --max-ai-credits=5\n"));
    }
}

#[test]
fn codex_keeps_its_sandbox_unless_that_cannot_start() {
    for (probe, mode, message) in [
        ("exit 0", "workspace-write", "in its own sandbox"),
        ("echo 'error: unknown command' >&2; exit 2", "workspace-write", "in its own sandbox"),
        (
            "echo 'bwrap: No permissions' >&2; exit 1",
            "danger-full-access",
            "its own cannot start here",
        ),
    ] {
        let repo = Sandbox::new(BINARY).without_helpers();
        repo.tasks("a");
        repo.script_tool("codex", &format!(r#"[ $1 = sandbox ] && {{ {probe}; }}; echo "$*" > args; echo '{{"type":"turn.completed"}}'"#));
        repo.run(RUN).exits(0).says(message);
        assert!(repo.read("args").contains(&format!("--sandbox {mode}")));
    }
}

#[test]
fn an_acp_agent_is_answered_and_is_ended_once_it_is_done() {
    let agent = r#"
        hear() { read -r line; printf '%s\n' "$line" >> heard; }
        hear; echo 'a banner'; echo '{"id":1,"result":{"protocolVersion":1}}'
        hear; echo '{"id":2,"result":{"sessionId":"s"}}'
        hear; echo '{"id":"x","method":"fs/read_text_file"}'
        hear; echo '{"id":3,"method":"session/request_permission","params":{"options":[{"optionId":"ever","kind":"allow_always"},{"optionId":"now","kind":"allow_once"}]}}'
        hear; echo '{"id":3,"result":{"stopReason":"end_turn"}}'; sleep 1000"#;
    let repo = Sandbox::new(BINARY).without_helpers();
    repo.tasks("a");
    repo.script_tool("my-agent", agent);
    repo.run(&format!("{RUN} --model-provider acp --agent-command my-agent")).exits(0);
    let heard = repo.read("heard");
    let expected = ["initialize", "session/new", "Your task: a", "-32601", r#""optionId":"now""#];
    assert!(
        heard.lines().count() == 5
            && heard.lines().zip(expected).all(|(line, part)| line.contains(part)),
        "{heard}"
    );
}
