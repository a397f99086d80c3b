//! Each adapter, on events of the shape that its program prints. `cargo xtask real-agents` checks
//! that the programs still do.

use jiff::ZonedDateTime;
use serde_json::json;
use wreck_it_core::{Activity, Usage};

use super::*;
use crate::prices::tests::prices;

#[derive(Default)]
struct Record {
    lines: Vec<String>,
    spent: Option<Usage>,
}

impl Observer for Record {
    fn observe(&mut self, activity: Activity<'_>) {
        match activity {
            Activity::ToolCall { input, .. } => self.lines.push(format!("> {input}")),
            Activity::ToolResult(output) => self.lines.push(output.to_owned()),
            Activity::Spent(usage) => self.spent = Some(usage),
            _ => {}
        }
    }

    fn may_spend(&self) -> bool {
        true
    }

    fn dollars_left(&self) -> Option<f64> {
        None
    }

    fn redact(&self, text: &str) -> String {
        text.to_owned()
    }
}

/// What the run does next, or the final message, and all that was observed.
fn play<A: Adapter>(events: &[Value], exit: i32) -> (String, Record) {
    let (mut record, mut adapter, prices) =
        (Record::default(), A::default(), prices(Provider::Acp, Some("mine")));
    let (mut session, ..) = Session::open(&mut record, &prices, 0, 0);
    let strays =
        [json!({"type": "from_the_future"}), json!({"type": 3, "item": [], "data": "", "part": 1})];
    strays.iter().chain(events).for_each(|event| adapter.read(event, &mut session));
    adapter.finish(Some(exit), &mut session);
    let next = match session.close("it", "", None) {
        Ok(message) => message,
        Err(AgentError::Unavailable { until: Some(_), .. }) => "wait for the reset".to_owned(),
        Err(AgentError::Unavailable { .. }) => "wait".to_owned(),
        Err(AgentError::Failed(_)) => "fail".to_owned(),
        Err(_) => "stop".to_owned(),
    };
    (next, record)
}

const ECHO: &str = "The prompt, with <promise>DONE</promise>";
const SAID: &str = "Fixed the 429.";

/// It says something, runs `ls`, sees an error of the project's own, and ends.
#[track_caller]
fn check_work<A: Adapter>(events: &[Value], cost: Option<f64>) {
    let (message, Record { lines, spent }) = play::<A>(events, 0);
    assert_eq!(
        (message.as_str(), lines),
        (SAID, vec!["> ls".to_owned(), "429 Too Many Requests".to_owned()])
    );
    let usage = Usage {
        input_tokens: 2000,
        cache_read_tokens: 400,
        output_tokens: 100,
        cost_usd: cost,
        ..Usage::default()
    };
    assert_eq!(spent, cost.map(|_| usage));
}

fn claude_says(block: Value, error: Option<&str>) -> Value {
    json!({"type": "assistant", "message": {"content": [block]}, "error": error})
}

fn acp_update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

#[test]
fn every_program_gives_the_same_account_of_the_same_work() {
    let (ls, output, by_users_price) =
        (json!({"command": "ls"}), "429 Too Many Requests", Some(0.0021));
    let models =
        json!({"m": {"inputTokens": 1600, "cacheReadInputTokens": 400, "outputTokens": 100}});
    check_work::<claude::Claude>(
        &[
            claude_says(json!({"type": "text", "text": ECHO}), None),
            claude_says(json!({"type": "tool_use", "name": "Bash", "input": ls}), None),
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": output}]}}),
            json!({"type": "result", "is_error": false, "result": SAID, "total_cost_usd": 0.5, "modelUsage": models}),
        ],
        Some(0.5),
    );
    check_work::<codex::Codex>(
        &[
            json!({"type": "item.completed", "item": {"type": "error", "message": "a warning about status 429"}}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": ECHO}}),
            json!({"type": "item.started", "item": {"type": "command_execution", "command": "ls"}}),
            json!({"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": output}}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": SAID}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": 2000, "cached_input_tokens": 400, "output_tokens": 100}}),
        ],
        by_users_price,
    );
    check_work::<gemini::Gemini>(
        &[
            json!({"type": "tool_use", "tool_name": "run_shell_command", "parameters": ls}),
            json!({"type": "tool_result", "output": output}),
            json!({"type": "message", "role": "user", "content": ECHO}),
            json!({"type": "message", "role": "assistant", "content": "Fixed the", "delta": true}),
            json!({"type": "message", "role": "assistant", "content": " 429.", "delta": true}),
            json!({"type": "result", "status": "success", "stats": {"models": {"m": {"input_tokens": 2000, "cached": 400, "output_tokens": 60, "total_tokens": 2100}}}}),
        ],
        by_users_price,
    );
    check_work::<copilot::Copilot>(
        &[
            json!({"type": "tool.execution_start", "data": {"toolName": "bash", "arguments": ls}}),
            json!({"type": "tool.execution_complete", "data": {"result": {"content": output}}}),
            json!({"type": "assistant.message", "data": {"content": SAID}}),
            json!({"type": "user.message", "data": {"content": ECHO}}),
            json!({"type": "result", "exitCode": 0}),
        ],
        None,
    );
    let step = json!({"type": "step_finish", "part": {"cost": 0, "tokens": {"input": 800, "output": 40, "reasoning": 10, "cache": {"read": 200}}}});
    check_work::<opencode::OpenCode>(
        &[
            json!({"type": "tool_use", "part": {"tool": "bash", "state": {"input": ls, "output": output}}}),
            step.clone(),
            json!({"type": "text", "part": {"text": SAID}}),
            step,
        ],
        by_users_price,
    );
    for input in [1600, 2000] {
        let usage = json!({"inputTokens": input, "cachedReadTokens": 400, "outputTokens": 100, "totalTokens": 2100});
        check_work::<acp::Acp>(
            &[
                acp_update(json!({"sessionUpdate": "tool_call", "kind": "execute", "title": "ls"})),
                acp_update(
                    json!({"sessionUpdate": "tool_call_update", "status": "completed", "content": [{"content": {"text": output}}]}),
                ),
                acp_update(
                    json!({"sessionUpdate": "user_message_chunk", "content": {"text": ECHO}}),
                ),
                acp_update(
                    json!({"sessionUpdate": "agent_message_chunk", "content": {"text": SAID}}),
                ),
                json!({"id": 3, "result": {"stopReason": "end_turn", "usage": usage}}),
            ],
            by_users_price,
        );
    }
}

#[test]
fn failures_are_sorted_by_what_the_run_does_next() {
    let claude = |error, status: Option<u16>, limit: &str| {
        let events = [
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": limit, "resetsAt": 1_800_000_000}}),
            claude_says(json!({"type": "text", "text": "Oops"}), Some(error)),
            json!({"type": "result", "subtype": "success", "is_error": true, "terminal_reason": "api_error", "api_error_status": status}),
        ];
        play::<claude::Claude>(&events, 1).0
    };
    let codex = |said: &str| {
        play::<codex::Codex>(&[json!({"type": "turn.failed", "error": {"message": said}})], 1).0
    };
    let gemini = |exit| {
        play::<gemini::Gemini>(
            &[json!({"type": "result", "status": "error", "error": {"message": "Oops"}})],
            exit,
        )
        .0
    };
    let copilot = |kind: &str, call: &str| {
        let events = [
            json!({"type": "model.call_failure", "data": {"statusCode": 429, "errorMessage": json!({"type": call}).to_string()}}),
            json!({"type": "session.error", "data": {"errorType": kind, "message": "Oops"}}),
            json!({"type": "result", "exitCode": 1}),
        ];
        play::<copilot::Copilot>(&events, 1).0
    };
    let opencode = |data| {
        play::<opencode::OpenCode>(
            &[json!({"type": "error", "error": {"name": "APIError", "data": data}})],
            1,
        )
        .0
    };
    let acp = |code: i32| {
        play::<acp::Acp>(&[json!({"id": 3, "error": {"code": code, "message": "Oops"}})], 0).0
    };
    for (row, (next, expected)) in [
        (claude("authentication_failed", None, "allowed"), "stop"),
        (claude("billing_error", Some(400), "allowed"), "stop"),
        (claude("rate_limit", Some(429), "rejected"), "wait for the reset"),
        (claude("server_error", Some(529), "rejected"), "wait"),
        (claude("unknown", None, "allowed"), "wait"),
        (claude("invalid_request", Some(400), "allowed"), "fail"),
        (codex("unexpected status 401 Unauthorized: no, url: http://h"), "stop"),
        (codex("Quota exceeded. Check your plan and billing details."), "stop"),
        (codex("exceeded retry limit, last status: 429 Too Many Requests"), "wait"),
        (codex("You’ve hit your usage limit. Or try again at 8:53 PM."), "wait for the reset"),
        (gemini(145), "stop"),
        (gemini(173), "wait"),
        (gemini(53), "fail"),
        (copilot("authentication", ""), "stop"),
        (copilot("rate_limit", "rate_limit_error"), "wait"),
        (copilot("rate_limit", "insufficient_quota"), "stop"),
        (opencode(json!({"statusCode": 401})), "stop"),
        (
            opencode(json!({"statusCode": 429, "responseHeaders": {"retry-after": "60"}})),
            "wait for the reset",
        ),
        (acp(-32000), "stop"),
        (acp(429), "wait"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(next, expected, "row {row}");
    }
}

#[test]
fn dying_without_a_result_fails_the_attempt_only_once_the_model_has_answered() {
    assert_eq!(play::<claude::Claude>(&[], 1).0, "stop");
    assert_eq!(
        play::<claude::Claude>(&[claude_says(json!({"type": "text", "text": "Hi"}), None)], 1).0,
        "fail"
    );
}

#[test]
fn codex_gives_its_reset_in_local_time() {
    let now: ZonedDateTime = "2027-01-04T18:00+02:00[+02:00]".parse().unwrap();
    for (time, expected) in
        [("8:53 PM.", "2027-01-04T18:54:00Z"), ("Jan 8th, 2027 6:16 AM.", "2027-01-08T04:17:00Z")]
    {
        let trouble =
            codex::trouble(&format!("You’ve hit your usage limit. Try again at {time}"), &now);
        assert_eq!(trouble.until, expected.parse().ok());
    }
}
