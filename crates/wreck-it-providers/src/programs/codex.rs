//! OpenAI's Codex CLI.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;
use serde_json::Value;
use wreck_it_core::{Access, Request, Usage, text};
use wreck_it_host::Result;
use wreck_it_host::process::{self, Program};

use super::{Adapter, Session, Setup};
use crate::UNCONFINED;
use crate::output::{count, plain};
use crate::trouble::{Kind, Trouble};

const SANDBOX_FLAGS: &[&str] = &[
    "--sandbox",
    "-s",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
    "--approve-for-me",
];

/// Codex's errors are sentences with no code. These are parts of those that have no status either.
const SENTENCES: &[(&str, Kind)] = &[
    ("hit your usage limit", Kind::Passing),
    ("quota exceeded", Kind::Money),
    ("sign in again", Kind::Credentials),
    ("context window", Kind::Overflow),
    ("at capacity", Kind::Passing),
    ("high demand", Kind::Passing),
    ("stream disconnected", Kind::Passing),
    ("error sending request", Kind::Passing),
    ("connection failed", Kind::Passing),
    ("waiting for network", Kind::Passing),
    ("timed out", Kind::Passing),
];

#[derive(Default)]
pub(super) struct Codex;

impl Adapter for Codex {
    const TITLE: &str = "Codex";
    const SIGN_IN: &str = "Run `codex login`, or set CODEX_API_KEY to a valid key.";

    fn command(
        &mut self,
        program: Program,
        setup: &Setup,
        request: &Request,
        _: &Session,
    ) -> Result<Program> {
        let sandbox = match request.access {
            _ if setup.has_flag(SANDBOX_FLAGS) => None,
            _ if !setup.sandboxed => Some("danger-full-access"),
            Access::ReadOnly => Some("read-only"),
            Access::Write => Some("workspace-write"),
        };
        let folders =
            [request.launch.root.clone()].into_iter().chain(process::build_folder(request.launch)?);
        let folders = folders
            .filter(|folder| request.access == Access::Write && *folder != request.launch.dir);
        Ok(program
            .args(["exec", "--json", "--ephemeral", "-c", "approval_policy=\"never\""])
            .args(sandbox.into_iter().flat_map(|mode| ["--sandbox", mode]))
            .args(folders.map(|folder| format!("--add-dir={}", folder.display())))
            .args(setup.model_flag()))
    }

    fn read(&mut self, event: &Value, session: &mut Session) {
        let item = &event["item"];
        match (plain(&event["type"]).as_ref(), plain(&item["type"]).as_ref()) {
            ("item.completed", "agent_message") => session.message(&item["text"]),
            ("item.started", "command_execution") => session.tool_call(&"shell".into(), item),
            ("item.completed", "command_execution") => {
                session.tool_result(&item["aggregated_output"])
            }
            ("item.completed", "file_change") => {
                session.tool_call(&"edit".into(), &item["changes"])
            }
            ("item.started", "mcp_tool_call") => {
                session.tool_call(&item["tool"], &item["arguments"])
            }
            ("item.completed", "reasoning") => session.progress(),
            // Items of the type "error" are mere warnings, and so are some events.
            ("error", _) => {
                let trouble = trouble(&plain(&event["message"]), &ZonedDateTime::now());
                if trouble.kind != Kind::Unclear {
                    session.retrying(trouble);
                }
            }
            ("turn.failed", _) => {
                session
                    .end(Err(trouble(&plain(&event["error"]["message"]), &ZonedDateTime::now())));
            }
            ("turn.completed", _) => {
                session.end(Ok(()));
                let [input_tokens, cache_read_tokens, cache_write_tokens, output_tokens] = [
                    "input_tokens",
                    "cached_input_tokens",
                    "cache_write_input_tokens",
                    "output_tokens",
                ]
                .map(|key| count(&event["usage"][key]));
                let usage = Usage {
                    input_tokens,
                    cache_read_tokens,
                    cache_write_tokens,
                    output_tokens,
                    ..Usage::default()
                };
                session.spent(Some(session.prices.of_total(None, usage)));
            }
            _ => {}
        }
    }
}

/// Keeps Codex's sandbox wherever it works, and says what Codex can reach. In a container that
/// allows no namespaces it would block every command, and Codex would still exit with 0.
pub(super) async fn choose_sandbox(setup: &mut Setup) -> String {
    if setup.has_flag(SANDBOX_FLAGS) {
        return "with the sandbox that your arguments choose".to_owned();
    }
    let obstacle = async {
        let nowhere = tempfile::tempdir().ok()?;
        let trial = Program::new(&setup.program).args(["sandbox", "true"]).dir(nowhere.path());
        let output = trial.output_within(Duration::from_secs(20)).await.ok()??;
        let said = String::from_utf8_lossy(&output.stderr);
        let line =
            said.lines().find(|line| line.starts_with("bwrap:") && !output.status.success())?;
        Some(text::headline(line, 80))
    };
    let obstacle = obstacle.await;
    setup.sandboxed = obstacle.is_none();
    match obstacle {
        None => "in its own sandbox".to_owned(),
        Some(why) => format!("{UNCONFINED}, because its own cannot start here ({why})"),
    }
}

pub(super) fn trouble(said: &str, now: &ZonedDateTime) -> Trouble {
    let lower = said.to_lowercase();
    let status = lower
        .split("status")
        .skip(1)
        .find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
    let by_status = status.map(Kind::of_status).filter(|&kind| kind != Kind::Unclear);
    let by_sentence =
        SENTENCES.iter().find(|(part, _)| lower.contains(part)).map(|&(_, kind)| kind);
    let until = said.split_once("ry again at ").and_then(|(_, time)| reset(time, now));
    Trouble { until, ..Trouble::new(by_status.or(by_sentence).unwrap_or(Kind::Unclear), said) }
}

/// `8:53 PM.` or `Jan 8th, 2027 6:16 AM.`, in local time and with the seconds cut off.
fn reset(time: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let time = Regex::new(r"(st|nd|rd|th),").ok()?.replace(time.trim().trim_end_matches('.'), ",");
    let at = match Time::strptime("%I:%M %p", time.as_ref()) {
        Ok(time) => now.date().to_datetime(time),
        Err(_) => DateTime::strptime("%b %d, %Y %I:%M %p", time.as_ref()).ok()?,
    };
    now.time_zone().to_timestamp(at).ok()?.checked_add(SignedDuration::from_mins(1)).ok()
}
