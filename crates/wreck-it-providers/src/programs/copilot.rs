//! GitHub's Copilot CLI.

use serde_json::Value;
use tempfile::TempDir;
use wreck_it_core::{Access, Request, Usage};
use wreck_it_host::process::Program;
use wreck_it_host::{IoContext, Result, files, is_ci};

use super::{Adapter, Session, Setup};
use crate::output::{count, plain};
use crate::trouble::{Kind, Trouble};
use crate::variable;

const TOKEN: &str = "COPILOT_GITHUB_TOKEN";
const USAGE_FILE: &str = "usage.json";

#[derive(Default)]
pub(super) struct Copilot {
    /// Where it leaves its token counts, which are in no event.
    folder: Option<TempDir>,
    error: Option<Trouble>,
}

impl Adapter for Copilot {
    const TITLE: &str = "Copilot CLI";
    const SIGN_IN: &str =
        "Run `copilot login`, or set COPILOT_API_TOKEN to a token that may make Copilot requests.";

    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        _: &Session,
    ) -> Result<Program> {
        let folder = self
            .folder
            .insert(tempfile::tempdir().doing("create a folder in", &std::env::temp_dir())?);
        let denied: &[&str] = match request.access {
            Access::ReadOnly => &["--deny-tool=shell", "--deny-tool=write"],
            Access::Write => &[],
        };
        let program = program
            .args(["--output-format", "json", "--allow-all-tools", "--no-ask-user"])
            // GitHub's own tools would let it push, and open pull requests.
            .args(["--disable-builtin-mcps", &format!("--secret-env-vars={TOKEN}")])
            .args(["--usage-output-file".into(), folder.path().join(USAGE_FILE)])
            .args([format!("--add-dir={}", request.launch.root.display())])
            .args(denied)
            .args(setup.model_flag());
        // A token for all of GitHub is handed over only where nobody can have logged in.
        let general = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().filter(|_| is_ci());
        let token = ["COPILOT_API_TOKEN", TOKEN].into_iter().chain(general).find_map(variable);
        Ok(token.into_iter().fold(program, |program, token| program.env(TOKEN, token)))
    }

    fn read(&mut self, event: &Value, session: &mut Session) {
        let data = &event["data"];
        match plain(&event["type"]).as_ref() {
            "assistant.message" => session.message(&data["content"]),
            "tool.execution_start" => session.tool_call(&data["toolName"], &data["arguments"]),
            "tool.execution_complete" => {
                session.tool_result(
                    data["result"].get("content").unwrap_or(&data["error"]["message"]),
                );
            }
            "model.call_failure" => {
                let body = serde_json::from_str(&plain(&data["errorMessage"])).unwrap_or_default();
                self.error = Some(Trouble::of_reply(data["statusCode"].as_u64(), &body, None));
            }
            "session.error" => {
                // Only the failed call shows that a 429 was about money.
                let call = self.error.take().map(|call| call.kind);
                let kind = match (plain(&data["errorType"]).as_ref(), data["statusCode"].as_u64()) {
                    _ if call == Some(Kind::Money) => Kind::Money,
                    ("authentication" | "authorization", _) => Kind::Credentials,
                    ("quota", _) => Kind::Money,
                    ("rate_limit", _) => Kind::Passing,
                    ("context_limit", _) => Kind::Overflow,
                    (_, Some(status)) => Kind::of_status(status),
                    // A call that failed with no status did not reach the service.
                    (_, None) => call.map_or(Kind::Unclear, |_| Kind::Passing),
                };
                self.error = Some(Trouble::new(kind, plain(&data["message"])));
            }
            "result" if event["exitCode"] == 0 => session.end(Ok(())),
            "result" => self.error.take().into_iter().for_each(|error| session.end(Err(error))),
            _ => {}
        }
    }

    fn finish(&mut self, _: Option<i32>, session: &mut Session) {
        let file = self.folder.as_ref().map(|folder| folder.path().join(USAGE_FILE));
        let report: Value = file.and_then(|file| files::read_json(&file).ok()?).unwrap_or_default();
        let models = report["modelMetrics"].as_object().into_iter().flatten();
        models.clone().for_each(|(model, _)| session.model(model));
        let used = models.map(|(model, metrics)| {
            let [input_tokens, cache_read_tokens, cache_write_tokens, output_tokens] =
                ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"]
                    .map(|key| count(&metrics["usage"][key]));
            let usage = Usage {
                input_tokens,
                cache_read_tokens,
                cache_write_tokens,
                output_tokens,
                ..Usage::default()
            };
            session.prices.of_total(Some(model), usage)
        });
        session.spent(Usage::total(used.filter(|usage| usage.tokens() > 0)));
    }
}
