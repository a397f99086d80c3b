//! Reads Claude Code's `stream-json` events. Unknown events and fields are passed over.
//!
//! Trouble is judged by fields, never by wording: an API failure still has the subtype "success",
//! and a healthy agent may well talk about rate limits.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use wreck_it_core::{AgentError, Problem, Reply, Transcript, Usage, text};

/// How much of one tool call or result goes into the transcript.
const TOOL_BYTES: usize = 4_000;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    System {
        error_status: Option<u16>,
    },
    Assistant {
        message: Message,
        error: Option<String>,
    },
    User {
        message: Message,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(Summary),
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    ToolResult {
        #[serde(default)]
        content: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    status: String,
    resets_at: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Summary {
    is_error: bool,
    api_error_status: Option<u16>,
    terminal_reason: Option<String>,
    result: Option<String>,
    errors: Vec<String>,
    total_cost_usd: Option<f64>,
    usage: Option<Tokens>,
}

/// The three kinds of input do not overlap.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    pub(super) started: bool,
    /// Retries in a row that were refused for their credentials.
    refusals: u32,
    /// The kind of the last API error.
    error: Option<String>,
    resets_at: Option<Timestamp>,
    summary: Option<Summary>,
}

impl Session {
    pub(super) fn read(&mut self, line: &[u8], transcript: &mut dyn Transcript) {
        let Ok(event) = serde_json::from_slice(line) else { return };
        self.started = true;
        match event {
            Event::System { error_status } => self.refusals += u32::from(error_status == Some(401)),
            Event::Assistant { message, error } => {
                self.error = error;
                self.refusals = 0;
                message.write_to(transcript);
            }
            Event::User { message } => message.write_to(transcript),
            Event::RateLimit { rate_limit_info: RateLimit { status, resets_at } } => {
                let resets_at = resets_at.filter(|_| status == "rejected");
                self.resets_at = resets_at.and_then(|second| Timestamp::from_second(second).ok());
            }
            Event::Result(summary) => self.summary = Some(summary),
        }
    }

    /// Claude Code retries a bad key for three minutes. One refusal may only be a login that it is
    /// about to refresh.
    pub(super) fn is_hopeless(&self) -> bool {
        self.refusals >= 3
    }

    /// `None` if the stream ended without saying how the work went.
    pub(super) fn outcome(&self) -> Option<Result<Reply, AgentError>> {
        let unusable = |said: &str, fix| {
            Some(Err(AgentError::Unusable(Problem::new(
                format!("Claude Code cannot be used: {said}"),
                fix,
            ))))
        };
        let sign_in = "Run `claude` and sign in, or set ANTHROPIC_API_KEY to a valid key.";
        if self.is_hopeless() {
            return unusable("its credentials are refused (401)", sign_in);
        }
        let summary = self.summary.as_ref()?;
        let message = summary.result.clone().unwrap_or_else(|| summary.errors.join("; "));
        let usage = summary.usage.as_ref().map(|tokens| Usage {
            input_tokens: tokens.input_tokens
                + tokens.cache_creation_input_tokens
                + tokens.cache_read_input_tokens,
            output_tokens: tokens.output_tokens,
            cost_usd: summary.total_cost_usd,
        });
        if !summary.is_error {
            return Some(Ok(Reply { message, usage }));
        }
        let reason = text::headline(&message, 300);
        let never_answered = summary.terminal_reason.as_deref() == Some("api_error");
        Some(Err(match (self.error.as_deref(), summary.api_error_status) {
            (Some("authentication_failed"), _) | (_, Some(401 | 403)) => {
                return unusable(&reason, sign_in);
            }
            (Some("billing_error"), _) | (_, Some(402)) => {
                return unusable(&reason, "Check the account's balance.");
            }
            (_, Some(404)) => return unusable(&reason, "Check the model's name."),
            (Some("rate_limit" | "server_error"), _) | (_, Some(408 | 429 | 500..)) => {
                AgentError::Unavailable { reason, until: self.resets_at, usage }
            }
            // No status and no particular fault: the service could not be reached.
            (Some("unknown"), None) if never_answered => {
                AgentError::Unavailable { reason, until: None, usage }
            }
            _ => AgentError::Failed { reason: format!("Claude Code gave up: {reason}"), usage },
        }))
    }
}

impl Message {
    fn write_to(self, transcript: &mut dyn Transcript) {
        for block in self.content {
            let line = match block {
                Block::Text { text } => text,
                Block::ToolUse { name, input } => {
                    format!(
                        "> {name} {}",
                        text::excerpt(&plain(input.get("command").unwrap_or(&input)), TOOL_BYTES)
                    )
                }
                Block::ToolResult { content } => {
                    text::excerpt(&plain(&content), TOOL_BYTES).into_owned()
                }
                Block::Other => continue,
            };
            transcript.record(format!("{}\n", line.trim_end()).as_bytes());
        }
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn play(events: &[Value]) -> (Option<Result<Reply, AgentError>>, String) {
        let (mut session, mut transcript) = (Session::default(), Vec::new());
        events.iter().for_each(|event| session.read(event.to_string().as_bytes(), &mut transcript));
        (session.outcome(), String::from_utf8(transcript).unwrap())
    }

    fn says(block: Value, error: Option<&str>) -> Value {
        json!({"type": "assistant", "message": {"content": [block]}, "error": error})
    }

    fn api_failure(error: &str, status: Option<u16>) -> [Value; 2] {
        let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": "Oops",
                            "terminal_reason": "api_error", "api_error_status": status});
        [says(json!({"type": "text", "text": "Oops"}), Some(error)), result]
    }

    #[test]
    fn a_good_session_gives_its_message_usage_and_transcript() {
        let (outcome, transcript) = play(&[
            json!({"type": "system", "subtype": "init"}),
            json!({"type": "from_the_future"}),
            says(json!({"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}), None),
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "a.txt"}]}}),
            says(json!({"type": "text", "text": "Handled the 429."}), None),
            json!({"type": "result", "is_error": false, "result": "Handled the 429.", "total_cost_usd": 0.5,
                   "usage": {"input_tokens": 1600, "cache_read_input_tokens": 400, "output_tokens": 100}}),
        ]);
        let usage = Some(Usage { input_tokens: 2000, output_tokens: 100, cost_usd: Some(0.5) });
        assert_eq!(outcome, Some(Ok(Reply { message: "Handled the 429.".into(), usage })));
        assert_eq!(transcript, "> Bash ls\na.txt\nHandled the 429.\n");
    }

    #[test]
    fn failures_are_sorted_by_what_the_run_does_next() {
        for (error, status, expected) in [
            ("authentication_failed", None, "stop"),
            ("billing_error", Some(400), "stop"),
            ("rate_limit", Some(429), "wait"),
            ("server_error", Some(529), "wait"),
            ("unknown", None, "wait"),
            ("invalid_request", Some(400), "fail"),
        ] {
            let next = match play(&api_failure(error, status)).0 {
                Some(Err(AgentError::Unusable(_))) => "stop",
                Some(Err(AgentError::Unavailable { until: None, .. })) => "wait",
                Some(Err(AgentError::Failed { .. })) => "fail",
                other => panic!("{other:?}"),
            };
            assert_eq!(next, expected, "{error}");
        }
    }

    #[test]
    fn a_usage_limit_carries_its_reset() {
        let limit = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1_800_000_000}});
        let [message, result] = api_failure("rate_limit", Some(429));
        let until = Timestamp::from_second(1_800_000_000).ok();
        let expected = AgentError::Unavailable { reason: "Oops".into(), until, usage: None };
        assert_eq!(play(&[limit, message, result]).0, Some(Err(expected)));
    }

    #[test]
    fn a_bad_key_is_given_up_on_early() {
        let retry = json!({"type": "system", "subtype": "api_retry", "error_status": 401});
        assert_eq!(play(std::slice::from_ref(&retry)).0, None);
        assert!(matches!(play(&vec![retry; 3]).0, Some(Err(AgentError::Unusable(_)))));
    }
}
