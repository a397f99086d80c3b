//! Google's Gemini CLI.

use serde_json::Value;
use wreck_it_core::{Access, Request, Usage};
use wreck_it_host::Result;
use wreck_it_host::process::Program;

use super::{Adapter, Session, Setup};
use crate::output::{count, plain};
use crate::trouble::{Kind, Trouble};

const NOT_SIGNED_IN: i32 = 41;
const OUT_OF_TURNS: i32 = 53;
/// After an API error it exits with the HTTP status, of which only the low byte arrives.
const STATUSES: &[u64] = &[401, 402, 403, 404, 408, 413, 429, 500, 502, 503, 504, 529];

#[derive(Default)]
pub(super) struct Gemini {
    /// The `error` of its result.
    error: Option<Value>,
}

impl Adapter for Gemini {
    const TITLE: &str = "Gemini CLI";
    const SIGN_IN: &str =
        "Set GEMINI_API_KEY to a valid key, or run `gemini` and choose how to sign in.";

    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        _: &Session,
    ) -> Result<Program> {
        let mode = match request.access {
            _ if setup.has_flag(&["--approval-mode", "--yolo", "-y"]) => None,
            // With nobody to ask, it leaves out every tool that needs approval.
            Access::ReadOnly => Some("default"),
            Access::Write => Some("yolo"),
        };
        let root = Some(&request.launch.root).filter(|&root| *root != request.launch.dir);
        Ok(program
            .args(["--output-format", "stream-json", "--skip-trust"])
            .args(mode.into_iter().flat_map(|mode| ["--approval-mode", mode]))
            .args(root.map(|root| format!("--include-directories={}", root.display())))
            .args(setup.model_flag()))
    }

    fn read(&mut self, event: &Value, session: &mut Session) {
        match plain(&event["type"]).as_ref() {
            "init" => session.model(&plain(&event["model"])),
            // It also echoes the prompt, as the user's.
            "message" if event["role"] == "assistant" => session.text(&event["content"]),
            "tool_use" => session.tool_call(&event["tool_name"], &event["parameters"]),
            "tool_result" => {
                session.tool_result(event.get("output").unwrap_or(&event["error"]["message"]))
            }
            "result" => {
                self.error = (event["status"] != "success").then(|| event["error"].clone());
                session.end(self.trouble(None).map_or(Ok(()), Err));
                let priced =
                    |model: Option<&str>, stats| session.prices.of_total(model, usage(stats));
                let models = event["stats"]["models"].as_object().into_iter().flatten();
                let used = models
                    .map(|(model, stats)| priced(Some(model), stats))
                    .filter(|it| it.tokens() > 0);
                session.spent(Usage::total(used).or_else(|| Some(priced(None, &event["stats"]))));
            }
            _ => {}
        }
    }

    /// Its retries, which go on for minutes, show nowhere else.
    fn read_log(&mut self, line: &str, session: &mut Session) {
        let status =
            line.strip_prefix("Attempt ").and_then(|rest| rest.split_once(" failed with status "));
        if let Some(status) = status.and_then(|(_, rest)| rest.get(..3)?.parse().ok()) {
            session.retrying(Trouble::new(Kind::of_status(status), format!("HTTP {status}")));
        }
    }

    fn finish(&mut self, code: Option<i32>, session: &mut Session) {
        let signed_out = (code == Some(NOT_SIGNED_IN))
            .then(|| Trouble::new(Kind::Credentials, "it is not signed in"));
        if let Some(trouble) = signed_out.or_else(|| self.trouble(code)) {
            session.end(Err(trouble));
        }
    }
}

impl Gemini {
    fn trouble(&self, code: Option<i32>) -> Option<Trouble> {
        let error = self.error.as_ref()?;
        let said = plain(&error["message"]);
        let status = STATUSES.iter().find(|&&status| code == Some((status % 256) as i32));
        let kind = match status {
            Some(&status) => Kind::of_status(status),
            None if code == Some(OUT_OF_TURNS) => Kind::Task,
            None if plain(&error["type"]).ends_with("QuotaError")
                || said.contains("fetch failed") =>
            {
                Kind::Passing
            }
            None => Kind::Unclear,
        };
        Some(Trouble::new(kind, said))
    }
}

/// Thinking is billed as output, and is counted only in the total.
fn usage(stats: &Value) -> Usage {
    let [total, input_tokens, cache_read_tokens, output] =
        ["total_tokens", "input_tokens", "cached", "output_tokens"].map(|key| count(&stats[key]));
    let output_tokens = output.max(total.saturating_sub(input_tokens));
    Usage { input_tokens, cache_read_tokens, output_tokens, ..Usage::default() }
}
