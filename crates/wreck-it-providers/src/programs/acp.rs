//! Any agent that speaks the Agent Client Protocol: JSON-RPC, a message a line, on stdin and stdout.
//!
//! wreck-it offers no files and no terminal of its own, so the agent uses its own tools.

use serde_json::{Value, json};
use wreck_it_core::{Access, Request, Usage};
use wreck_it_host::Result;
use wreck_it_host::process::Program;

use super::{Adapter, Session, Setup};
use crate::output::{count, items, plain};
use crate::trouble::{Kind, Trouble};

const VERSION: u64 = 1;

/// The ids of our three requests, each of which is sent when the last has been answered.
const INITIALIZE: u64 = 1;
const NEW_SESSION: u64 = 2;
const PROMPT: u64 = 3;

const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

/// The kinds of tool that change nothing.
const READING: &[&str] = &["read", "search", "think", "fetch"];

#[derive(Default)]
pub(super) struct Acp {
    prompt: String,
    dir: String,
    may_write: bool,
    /// For the whole session, from those agents that say.
    cost: Option<f64>,
}

impl Adapter for Acp {
    const TITLE: &str = "ACP agent";
    const SIGN_IN: &str = "Start the agent by itself, and sign in.";

    fn command(
        &mut self,
        program: Program,
        _: &Setup,
        _: &Request,
        _: &Session,
    ) -> Result<Program> {
        // The adapter for Claude Code will not start inside Claude Code.
        Ok(program.without_env("CLAUDECODE"))
    }

    fn begin(&mut self, request: &Request, session: &mut Session) {
        self.prompt = request.prompt.to_owned();
        self.dir = request.launch.dir.to_string_lossy().into_owned();
        self.may_write = request.access == Access::Write;
        let client = json!({"name": "wreck-it", "version": env!("CARGO_PKG_VERSION")});
        let params =
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        send(session, json!({"id": INITIALIZE, "method": "initialize", "params": params}));
    }

    fn read(&mut self, message: &Value, session: &mut Session) {
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => self.update(&message["params"]["update"], session),
            (Some("session/request_permission"), Some(id)) => {
                send(
                    session,
                    json!({"id": id, "result": {"outcome": self.decide(&message["params"])}}),
                );
            }
            (Some(_), Some(id)) => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                send(session, json!({"id": id, "error": error}));
            }
            (None, Some(_)) if message["error"].is_object() => {
                end(session, Err(trouble(&message["error"])))
            }
            (None, Some(id)) => self.take_reply(count(id), &message["result"], session),
            (_, None) => {}
        }
    }
}

impl Acp {
    fn take_reply(&mut self, id: u64, result: &Value, session: &mut Session) {
        match id {
            INITIALIZE if result["protocolVersion"] != VERSION => {
                let said =
                    format!("it speaks version {} of the protocol", result["protocolVersion"]);
                end(session, Err(Trouble::new(Kind::Unclear, said)));
            }
            INITIALIZE => {
                let params = json!({"cwd": self.dir, "mcpServers": []});
                send(
                    session,
                    json!({"id": NEW_SESSION, "method": "session/new", "params": params}),
                );
            }
            NEW_SESSION => {
                let params = json!({"sessionId": result["sessionId"], "prompt": [{"type": "text", "text": self.prompt}]});
                send(session, json!({"id": PROMPT, "method": "session/prompt", "params": params}));
            }
            PROMPT => {
                end(
                    session,
                    match plain(&result["stopReason"]).as_ref() {
                        "end_turn" => Ok(()),
                        other => Err(Trouble::new(
                            Kind::Task,
                            format!("it stopped for the reason {other:?}"),
                        )),
                    },
                );
                let usage = Usage { cost_usd: self.cost, ..usage(&result["usage"]) };
                session.spent(Some(session.prices.of_total(None, usage)));
            }
            _ => {}
        }
    }

    fn update(&mut self, update: &Value, session: &mut Session) {
        let kind = plain(&update["sessionUpdate"]);
        match kind.as_ref() {
            "agent_message_chunk" => session.text(&update["content"]["text"]),
            "tool_call" => {
                session.tool_call(update.get("kind").unwrap_or(&"tool".into()), &update["title"])
            }
            // Its `used` and `size` are about the context, and say nothing of spending.
            "usage_update" if update["cost"]["currency"] == "USD" => {
                self.cost = update["cost"]["amount"].as_f64().filter(|&cost| cost > 0.0);
                session.spent(Some(Usage {
                    cost_usd: self.cost,
                    approximate: true,
                    ..Usage::default()
                }));
            }
            _ => {}
        }
        if kind.starts_with("tool_call")
            && (update["status"] == "completed" || update["status"] == "failed")
        {
            let texts: Vec<_> =
                items(&update["content"]).iter().map(|it| plain(&it["content"]["text"])).collect();
            session.tool_result(&texts.concat().into());
        }
    }

    /// Never "always" where "once" will do, since an agent may save that in the user's settings.
    fn decide(&self, request: &Value) -> Value {
        let is_allowed =
            self.may_write || READING.contains(&plain(&request["toolCall"]["kind"]).as_ref());
        let wanted: &[&str] =
            if is_allowed { &["allow_once", "allow_always"] } else { &["reject_once"] };
        let offered =
            |kind: &&str| items(&request["options"]).iter().find(|option| option["kind"] == *kind);
        match wanted.iter().find_map(offered) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }
}

fn send(session: &mut Session, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    session.send(&format!("{message}\n"));
}

fn end(session: &mut Session, ending: Result<(), Trouble>) {
    session.end(ending);
    session.hang_up();
}

/// Agents disagree on whether `inputTokens` includes the cached ones. The total tells.
fn usage(usage: &Value) -> Usage {
    let [total, input, cache_read_tokens, cache_write_tokens, output, thought] = [
        "totalTokens",
        "inputTokens",
        "cachedReadTokens",
        "cachedWriteTokens",
        "outputTokens",
        "thoughtTokens",
    ]
    .map(|key| count(&usage[key]));
    let with_cached = input + cache_read_tokens + cache_write_tokens;
    let input_tokens = if total >= with_cached + output { with_cached } else { input };
    let output_tokens = total.saturating_sub(input_tokens).clamp(output, output + thought);
    Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
}

/// The protocol has no code for a limit. Some agents use the HTTP status, and some add a field.
fn trouble(error: &Value) -> Trouble {
    let detail = plain(&error["data"]);
    let by_status = error["code"].as_u64().map_or(Kind::Unclear, Kind::of_status);
    let kind = match plain(&error["data"]["errorKind"]).as_ref() {
        _ if error["code"] == AUTH_REQUIRED => Kind::Credentials,
        "authentication_failed" => Kind::Credentials,
        "billing_error" => Kind::Money,
        "rate_limit" | "server_error" => Kind::Passing,
        _ => by_status,
    };
    Trouble::new(kind, format!("{} {detail}", plain(&error["message"])))
}
