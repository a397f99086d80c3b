//! Sorts what goes wrong with a model's service by what the run is to do next.
//!
//! Only statuses and the fields of error reports come here. What a model or its tools say never
//! does, since a healthy agent may well be working on rate limits.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use wreck_it_core::{AgentError, Problem, text};

use crate::output::plain;

/// Codes that come with a 429 or a 400, and that no wait will cure.
const MONEY_CODES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "organization_usage_limit_exceeded",
    "billing_error",
];
const KEY_CODES: &[&str] = &["authentication_error", "permission_error", "invalid_api_key"];
const PASSING_CODES: &[&str] =
    &["rate_limit", "usage_limit_reached", "slow_down", "overloaded", "server_error", "api_error"];
const CONTENT_CODES: &[&str] = &["invalid_prompt", "content_filter", "content_policy"];
/// Anthropic says this with a plain 400.
const MONEY_SIGNS: &[&str] = &["credit balance", "api usage limits"];
/// Local servers give a 500 when they cannot read their own model's tool call.
const GARBLED_SIGNS: &[&str] = &["parse tool call", "parsing tool call"];
/// A full context has no common code, so its message counts too.
const OVERFLOW_SIGNS: &[&str] = &[
    "context_length",
    "context length",
    "context_size",
    "context size",
    "context window",
    "prompt is too long",
    "prompt length",
    "reduce the length",
    "request_too_large",
    "exceeds the maximum number of tokens",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Credentials,
    Money,
    /// The model, or the path of the API, does not exist.
    NotFound,
    /// No service that can be trusted is at the address.
    Absent,
    /// A limit, an overload or the network.
    Passing,
    Overflow,
    /// The model wrote something that its server cannot read. Another try may go better.
    Garbled,
    /// This task is what the agent or its service cannot do.
    Task,
    Unclear,
}

impl Kind {
    pub(crate) fn of_status(status: u64) -> Self {
        match status {
            401 | 403 => Self::Credentials,
            402 => Self::Money,
            404 | 410 => Self::NotFound,
            413 => Self::Overflow,
            408 | 409 | 425 | 429 | 500..600 => Self::Passing,
            _ => Self::Unclear,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trouble {
    pub(crate) kind: Kind,
    pub(crate) said: String,
    /// When a limit is lifted.
    pub(crate) until: Option<Timestamp>,
}

impl Trouble {
    pub(crate) fn new(kind: Kind, said: impl AsRef<str>) -> Self {
        Self { kind, said: text::headline(said.as_ref(), 300), until: None }
    }

    /// From an API's error, in any of the usual shapes. One inside a stream has no status.
    pub(crate) fn of_reply(status: Option<u64>, body: &Value, retry_after: Option<&str>) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let message = plain(error.get("message").unwrap_or(error));
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let codes = codes.map(plain).join(" ");
        let has = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let status = status.or(error["code"].as_u64());
        let words = format!("{codes} {message}").to_lowercase();
        let kind = match status.map_or(Kind::Unclear, Kind::of_status) {
            _ if has(&codes, MONEY_CODES) => Kind::Money,
            // Rate limits speak of too many tokens too.
            _ if has(&words, OVERFLOW_SIGNS) && status != Some(429) => Kind::Overflow,
            _ if has(&codes, CONTENT_CODES) => Kind::Task,
            _ if has(&words, GARBLED_SIGNS) => Kind::Garbled,
            Kind::Unclear if has(&words, MONEY_SIGNS) => Kind::Money,
            Kind::Unclear if has(&codes, KEY_CODES) => Kind::Credentials,
            Kind::Unclear if status.is_none() && has(&codes, PASSING_CODES) => Kind::Passing,
            kind => kind,
        };
        let said = match status {
            Some(status) => format!("{} (HTTP {status})", text::headline(&message, 280)),
            None => message.into_owned(),
        };
        let resets_at = error["resets_at"].as_i64().and_then(|at| Timestamp::from_second(at).ok());
        Self { until: resets_at.or_else(|| moment_of(retry_after?)), ..Self::new(kind, said) }
    }

    /// `sign_in` says how to give `agent` credentials. Trouble of no clear kind that comes before
    /// the model has answered at all would meet every task alike.
    pub(crate) fn into_error(self, agent: &str, sign_in: &str, has_answered: bool) -> AgentError {
        let Self { kind, said, until } = self;
        let fix = match kind {
            Kind::Credentials => sign_in.to_owned(),
            Kind::Money => "Check the account's balance and spending limit.".to_owned(),
            Kind::NotFound => "Check the model's name, and any endpoint that you gave.".to_owned(),
            Kind::Absent => "Start the server, or correct its address.".to_owned(),
            Kind::Unclear if !has_answered => {
                format!("Check the agent's settings, and that it is signed in. {sign_in}")
            }
            Kind::Passing => {
                return AgentError::Unavailable { reason: format!("{agent}: {said}"), until };
            }
            Kind::Overflow | Kind::Garbled | Kind::Task | Kind::Unclear => {
                return AgentError::Failed(format!("{agent} gave up: {said}"));
            }
        };
        AgentError::Unusable(Problem::new(format!("{agent} cannot be used: {said}"), fix))
    }
}

/// `Retry-After` is a number of seconds or a date.
fn moment_of(retry_after: &str) -> Option<Timestamp> {
    match retry_after.trim().parse() {
        Ok(seconds) => {
            Timestamp::now().checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
        }
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(retry_after).ok(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_are_sorted_by_their_status_and_codes() {
        let spend_limit = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
        for (status, error, expected) in [
            (Some(401), json!({"message": "no"}), Kind::Credentials),
            (Some(429), json!({"type": "insufficient_quota"}), Kind::Money),
            (Some(429), spend_limit, Kind::Money),
            (
                Some(429),
                json!({"message": "too many tokens for the context window"}),
                Kind::Passing,
            ),
            (Some(400), json!({"message": "Your credit balance is too low"}), Kind::Money),
            (Some(500), json!("error parsing tool call: raw='{'"), Kind::Garbled),
            (Some(529), json!("Overloaded"), Kind::Passing),
            (None, json!({"type": "overloaded_error"}), Kind::Passing),
            (None, json!({"code": 502}), Kind::Passing),
            (Some(400), json!({"code": "context_length_exceeded"}), Kind::Overflow),
            (Some(400), json!({"type": "exceed_context_size_error"}), Kind::Overflow),
            (Some(400), json!({"message": "prompt is too long: 9 tokens > 8"}), Kind::Overflow),
            (Some(400), json!({"code": "invalid_prompt"}), Kind::Task),
            (
                Some(400),
                json!({"message": "the task mentions a rate_limit and 429"}),
                Kind::Unclear,
            ),
        ] {
            assert_eq!(
                Trouble::of_reply(status, &json!({"error": error}), None).kind,
                expected,
                "{error}"
            );
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = moment_of("120").unwrap().duration_since(Timestamp::now()).as_secs();
        assert!((100..=120).contains(&wait));
        assert_eq!(
            moment_of("Fri, 15 Jan 2027 08:00:00 GMT"),
            Timestamp::from_second(1_800_000_000).ok()
        );
        assert_eq!((moment_of("soon"), moment_of("1e99")), (None, None));
    }
}
