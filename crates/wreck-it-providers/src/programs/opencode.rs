//! OpenCode.

use serde_json::Value;
use wreck_it_core::{Access, Request, Usage};
use wreck_it_host::Result;
use wreck_it_host::process::Program;

use super::{Adapter, Session, Setup};
use crate::output::{count, plain};
use crate::trouble::{Kind, Trouble};

#[derive(Default)]
pub(super) struct OpenCode {
    spent: Option<Usage>,
    has_failed: bool,
}

impl Adapter for OpenCode {
    const TITLE: &str = "OpenCode";
    const SIGN_IN: &str = "Run `opencode auth login`, and name the model as provider/model.";

    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        _: &Session,
    ) -> Result<Program> {
        let program = program
            // With no title it pays a model to think of one.
            .args(["run", "--format", "json", "--auto", "--title", "wreck-it"])
            .args(["--print-logs", "--log-level", "ERROR"])
            .args(["--dir".as_ref(), request.launch.dir.as_os_str()])
            .args(setup.model_flag());
        Ok(match request.access {
            Access::ReadOnly => {
                program.env("OPENCODE_PERMISSION", r#"{"edit":"deny","bash":"deny"}"#)
            }
            Access::Write => program,
        })
    }

    fn read(&mut self, event: &Value, session: &mut Session) {
        let (part, state) = (&event["part"], &event["part"]["state"]);
        match plain(&event["type"]).as_ref() {
            "step_start" => session.progress(),
            "text" => session.message(&part["text"]),
            "tool_use" => {
                session.tool_call(&part["tool"], &state["input"]);
                session.tool_result(state.get("output").unwrap_or(&state["error"]));
            }
            "step_finish" => {
                self.has_failed = false;
                let step = session.prices.of_call(None, usage(part));
                self.spent = Usage::total(self.spent.into_iter().chain([step]));
                session.spent(self.spent);
            }
            "error" => {
                self.has_failed = true;
                session.end(Err(trouble(&event["error"])));
            }
            _ => {}
        }
    }

    /// It sleeps through a long limit with no event, and with this one line in its log.
    fn read_log(&mut self, line: &str, session: &mut Session) {
        let is_failed_call =
            line.starts_with("timestamp=") && line.contains(r#" message="stream error" "#);
        if let Some((_, said)) =
            line.split_once(" error.error=").filter(|_| is_failed_call && !self.has_failed)
        {
            session.retrying(Trouble::new(Kind::Passing, said.trim().trim_matches('"')));
        }
    }

    /// It has no closing event.
    fn finish(&mut self, code: Option<i32>, session: &mut Session) {
        if code == Some(0) && !self.has_failed && self.spent.is_some() {
            session.end(Ok(()));
        }
    }
}

fn usage(step: &Value) -> Usage {
    let tokens = &step["tokens"];
    let [cache_read_tokens, cache_write_tokens] =
        ["read", "write"].map(|key| count(&tokens["cache"][key]));
    Usage {
        input_tokens: count(&tokens["input"]) + cache_read_tokens + cache_write_tokens,
        cache_read_tokens,
        cache_write_tokens,
        output_tokens: count(&tokens["output"]) + count(&tokens["reasoning"]),
        cost_usd: step["cost"].as_f64(),
        approximate: false,
    }
}

fn trouble(error: &Value) -> Trouble {
    let data = &error["data"];
    if let Some(status) = data["statusCode"].as_u64() {
        let body = serde_json::from_str(&plain(&data["responseBody"]))
            .unwrap_or_else(|_| data["message"].clone());
        return Trouble::of_reply(
            Some(status),
            &body,
            data["responseHeaders"]["retry-after"].as_str(),
        );
    }
    let kind = match plain(&error["name"]).as_ref() {
        "ProviderAuthError" => Kind::Credentials,
        "ContextOverflowError" => Kind::Overflow,
        _ if data["isRetryable"] == true => Kind::Passing,
        _ => Kind::Unclear,
    };
    Trouble::new(kind, plain(data.get("message").unwrap_or(&error["name"])))
}
