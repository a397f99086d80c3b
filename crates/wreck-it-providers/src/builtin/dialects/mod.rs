//! The wire formats of model APIs.
//!
//! What a model said goes back to it as it came, since signatures and encrypted reasoning must.

mod anthropic;
mod chat;
mod ollama;
mod responses;

pub(super) use anthropic::Anthropic;
pub(crate) use anthropic::usage as anthropic_usage;
pub(super) use chat::Chat;
pub(super) use ollama::Ollama;
use reqwest::RequestBuilder;
pub(super) use responses::Responses;
use serde_json::{Value, json};
use wreck_it_core::Usage;

use super::tools::Tool;
use crate::trouble::Trouble;

pub(super) trait Dialect: Send + Sync {
    fn path(&self) -> &'static str;

    fn authorize(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        key.into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// Server-sent events, rather than a JSON object a line.
    fn sends_events(&self) -> bool {
        true
    }

    fn frame(&self, setting: &Setting) -> Frame;

    /// Takes in one event of an answer. Unknown ones are passed over.
    fn read(&self, event: &Value, answer: &mut Answer) -> Result<(), Trouble>;

    /// A whole answer, as entries of the conversation.
    fn replay(&self, answer: &Answer) -> Vec<Value>;

    /// What the tools gave, as entries of the conversation.
    fn results(&self, results: &[(&Call, &str)]) -> Vec<Value>;
}

/// What stays the same through a conversation.
pub(super) struct Setting<'a> {
    pub(super) model: &'a str,
    pub(super) system: &'a str,
    pub(super) tools: &'a [Tool],
    pub(super) context: u64,
}

/// A request, but for the conversation.
pub(super) struct Frame {
    /// An object.
    settings: Value,
    list_key: &'static str,
    /// An entry that comes before the user's first.
    system: Option<Value>,
}

impl Frame {
    /// The conversation comes last, so that each request extends the one before it byte for byte.
    pub(super) fn body(&self, entries: &[Value]) -> String {
        let entries: Vec<_> = self.system.iter().chain(entries).map(Value::to_string).collect();
        let mut settings = self.settings.clone();
        if let Some(fields) = settings.as_object_mut() {
            // Some services refuse an empty list of tools.
            fields.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
        }
        let mut settings = settings.to_string();
        settings.pop();
        format!("{settings},\"{}\":[{}]}}", self.list_key, entries.join(","))
    }
}

pub(super) fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

/// An answer, as far as it has arrived.
#[derive(Clone, Debug, Default)]
pub(super) struct Answer {
    /// Whether the service took the request, and so will charge for it.
    pub(super) has_begun: bool,
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) usage: Option<Usage>,
    /// `None` until it is whole.
    pub(super) stop: Option<Stop>,
    /// Whatever else the dialect needs for the replay.
    parts: Vec<Value>,
    reasoning: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Finished,
    /// It had more to say.
    Unfinished,
    Refused,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Call {
    id: String,
    pub(super) name: String,
    /// JSON, if the model got it right.
    pub(super) arguments: String,
    /// Where the dialect keeps it, or what the service numbers it.
    index: Option<u64>,
    /// Goes back with the call.
    extra: Value,
}

impl Call {
    /// Services refuse a conversation with broken arguments in it, even their own model's.
    fn sound_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({}))
    }
}

/// A tool, as Chat Completions and Ollama describe it.
fn function(tool: &Tool) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.schema()});
    json!({"type": "function", "function": function})
}

/// The error that an event reports, in the middle of an answer.
fn fail_on_error(event: &Value) -> Result<(), Trouble> {
    let is_error = event["type"] == "error" || !event["error"].is_null();
    if is_error { Err(Trouble::of_reply(None, event, None)) } else { Ok(()) }
}
