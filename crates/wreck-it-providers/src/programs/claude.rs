//! Claude Code.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use wreck_it_core::{Access, Request, Usage};
use wreck_it_host::Result;
use wreck_it_host::process::{self, Program};

use super::{Adapter, Session, Setup};
use crate::builtin::anthropic_usage;
use crate::output::{count, items, plain};
use crate::trouble::{Kind, Trouble};

/// Claude Code gives its cost only at its end, and its models are often newer than the price table.
/// Until then, one that the table lacks counts as the first of these that is of its family.
const STAND_INS: &[(&str, &str)] = &[
    ("haiku", "claude-haiku-4-5"),
    ("sonnet", "claude-sonnet-5"),
    ("opus", "claude-opus-5"),
    ("", "claude-fable-5"),
];

#[derive(Default)]
pub(super) struct Claude {
    /// The estimate for each request, by the id of its reply, and the model that it went to.
    calls: BTreeMap<String, (String, Usage)>,
    /// The reply that is arriving.
    streaming: String,
    /// The kind of the last API error.
    error: String,
    resets_at: Option<Timestamp>,
}

impl Adapter for Claude {
    const TITLE: &str = "Claude Code";
    const SIGN_IN: &str = "Run `claude` and sign in, or set ANTHROPIC_API_KEY to a valid key.";

    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        session: &Session,
    ) -> Result<Program> {
        let permissions: &[&str] = match request.access {
            Access::ReadOnly => {
                &["--permission-mode=dontAsk", "--tools=Read,Grep,Glob", "--strict-mcp-config"]
            }
            Access::Write if setup.has_flag(&["--permission-mode"]) => &[],
            // It refuses to skip permissions as root, but will accept edits and commands.
            Access::Write if process::is_root() => {
                &["--permission-mode", "acceptEdits", "--allowedTools=Bash"]
            }
            Access::Write => &["--dangerously-skip-permissions"],
        };
        let budget =
            session.dollars_left().map(|left| format!("--max-budget-usd={:.4}", left.max(0.0001)));
        Ok(program
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(setup.model_flag())
            .args(permissions)
            .args([
                "--include-partial-messages".to_owned(),
                format!("--add-dir={}", request.launch.root.display()),
            ])
            .args(budget)
            // It takes this to mean that it is nested in another session of its own.
            .without_env("CLAUDECODE"))
    }

    fn read(&mut self, event: &Value, session: &mut Session) {
        let (message, inner) = (&event["message"], &event["event"]);
        match plain(&event["type"]).as_ref() {
            "system" if event["subtype"] == "api_retry" => {
                let status = &event["error_status"];
                let kind = status.as_u64().map_or(Kind::Passing, Kind::of_status);
                let said = match kind {
                    Kind::Credentials => format!("its credentials are refused ({status})"),
                    _ => format!("{} ({status})", plain(&event["error"])),
                };
                session.retrying(Trouble::new(kind, said));
            }
            // The text is Claude Code's own, and comes again in the result.
            "assistant" if event["error"].is_string() => self.error = plain(&event["error"]).into(),
            "assistant" => {
                self.error.clear();
                self.note_call(message, session);
                items(&message["content"]).iter().for_each(|block| read_block(block, session));
            }
            "user" => {
                let results =
                    items(&message["content"]).iter().filter(|it| it["type"] == "tool_result");
                results.for_each(|block| session.tool_result(&block["content"]));
                // A subagent's requests are known only from its messages.
                self.report(session);
            }
            "stream_event" if inner["type"] == "message_start" => {
                session.progress();
                self.streaming = plain(&inner["message"]["id"]).into();
                self.note_call(&inner["message"], session);
            }
            // Only here is the count of output tokens more than a placeholder.
            "stream_event" if inner["type"] == "message_delta" => {
                let id = event["api_message_id"].as_str().unwrap_or(&self.streaming);
                if let Some((model, usage)) = self.calls.get_mut(id) {
                    let output_tokens = count(&inner["usage"]["output_tokens"]);
                    *usage =
                        estimate(model, Usage { output_tokens, cost_usd: None, ..*usage }, session);
                    self.report(session);
                }
            }
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                let second = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                self.resets_at = second.and_then(|second| Timestamp::from_second(second).ok());
            }
            "result" => self.read_result(event, session),
            _ => {}
        }
    }
}

impl Claude {
    fn note_call(&mut self, message: &Value, session: &mut Session) {
        let (id, model) = (plain(&message["id"]), plain(&message["model"]));
        if message["usage"].is_object() && !self.calls.contains_key(id.as_ref()) {
            // Later calls may be those of helpers, on a smaller model.
            if self.calls.is_empty() {
                session.model(&model);
            }
            let usage = estimate(&model, anthropic_usage(&message["usage"]), session);
            self.calls.insert(id.into(), (model.into(), usage));
        }
    }

    fn report(&self, session: &mut Session) {
        session.spent(Usage::total(self.calls.values().map(|&(_, usage)| usage)));
    }

    /// An API failure still has the subtype "success".
    fn read_result(&mut self, result: &Value, session: &mut Session) {
        let errors: Vec<_> = items(&result["errors"]).iter().map(plain).collect();
        let said = result["result"].as_str().map_or_else(|| errors.join("; "), str::to_owned);
        let by_status = result["api_error_status"].as_u64().map(Kind::of_status);
        let kind = match (self.error.as_str(), by_status) {
            ("authentication_failed", _) => Kind::Credentials,
            ("billing_error", _) => Kind::Money,
            (_, Some(kind)) if kind != Kind::Unclear => kind,
            ("rate_limit" | "server_error", _) => Kind::Passing,
            // No status and no particular fault: the service could not be reached.
            ("unknown", None) if result["terminal_reason"] == "api_error" => Kind::Passing,
            _ => Kind::Task,
        };
        if result["is_error"] == true {
            // A plan's limit may have been reported and then paid past, so other trouble is not it.
            let is_limit = self.error == "rate_limit" || result["api_error_status"] == 429;
            session.end(Err(Trouble {
                until: self.resets_at.filter(|_| is_limit),
                ..Trouble::new(kind, said)
            }));
        } else {
            session.conclude(&result["result"]);
        }
        if result["subtype"] == "error_max_budget_usd" && session.dollars_left().is_some() {
            session.run_out_of_budget();
        }
        // `usage` leaves out subagents, and the call that broke a budget.
        let by_model =
            result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
        let tokens =
            Usage::total(by_model.map(model_usage)).unwrap_or(anthropic_usage(&result["usage"]));
        let usage = Usage { cost_usd: result["total_cost_usd"].as_f64(), ..tokens };
        session.spent(Some(session.prices.of_total(None, usage)));
    }
}

fn read_block(block: &Value, session: &mut Session) {
    match plain(&block["type"]).as_ref() {
        "text" => session.message(&block["text"]),
        "tool_use" => session.tool_call(&block["name"], &block["input"]),
        _ => {}
    }
}

fn estimate(model: &str, usage: Usage, session: &Session) -> Usage {
    let stand_in =
        STAND_INS.iter().find(|(family, _)| model.contains(family)).map(|&(_, name)| name);
    let cost_as = |model| session.prices.of_call(model, usage).cost_usd;
    Usage {
        cost_usd: cost_as(Some(model)).or_else(|| cost_as(stand_in)),
        approximate: true,
        ..usage
    }
}

fn model_usage(usage: &Value) -> Usage {
    let [fresh, cache_read_tokens, cache_write_tokens, output_tokens] =
        ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"]
            .map(|key| count(&usage[key]));
    let input_tokens = fresh + cache_read_tokens + cache_write_tokens;
    Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
}
