//! The scripted model's answers, as each service streams them.

use serde_json::{Value, json};

use super::{Dialect, ModelRequest, Turn};

/// The shell tool of each agent, and what it calls the command.
const SHELLS: &[(&str, &str)] = &[
    ("shell", "command"),
    ("Bash", "command"),
    ("bash", "command"),
    ("run_shell_command", "command"),
    ("exec", "command"),
    ("exec_command", "cmd"),
];

enum Said {
    Text(String),
    /// An id, a tool and its arguments.
    Call(String, &'static str, String),
}

/// The pieces of the response's body.
pub(super) fn stream(asked: &ModelRequest, turn: Turn) -> Vec<String> {
    let id = format!("call_{}", asked.results.len());
    let said = match turn {
        Turn::Cut(turn) => return stream(asked, *turn).into_iter().take(1).collect(),
        Turn::Say(text) => Said::Text(text),
        Turn::Call(tool, arguments) => Said::Call(id, tool, arguments),
        Turn::Shell(command) => {
            // An agent that offers no shell is asked for one all the same, and has to refuse.
            let offered =
                SHELLS.iter().rfind(|(tool, _)| asked.tools.iter().any(|name| name == tool));
            let &(tool, key) = offered.unwrap_or(&SHELLS[0]);
            Said::Call(id, tool, json!({key: command, "description": "Run it"}).to_string())
        }
        Turn::Refuse { .. } => unreachable!("a refusal is not streamed"),
    };
    let named =
        |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    let unnamed = |event: Value| format!("data: {event}\n\n");
    match asked.dialect {
        Dialect::Anthropic => anthropic(asked, &said).map(named).into(),
        Dialect::Responses => responses(&said).map(named).into(),
        Dialect::Chat => chat(asked, &said)
            .map(unnamed)
            .into_iter()
            .chain(["data: [DONE]\n\n".to_owned()])
            .collect(),
        Dialect::Gemini => vec![unnamed(gemini(&said))],
        Dialect::Ollama => ollama(&said).map(|line| format!("{line}\n")).into(),
    }
}

pub(super) fn refusal(dialect: Dialect, status: u16, mut error: Value) -> Value {
    error["message"] = error.get("message").cloned().unwrap_or("scripted refusal".into());
    match dialect {
        Dialect::Anthropic => json!({"type": "error", "error": error}),
        Dialect::Responses | Dialect::Chat => json!({"error": error}),
        Dialect::Gemini => json!({"error": {"code": status, "message": error["message"]}}),
        Dialect::Ollama => json!({"error": error["message"]}),
    }
}

fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

fn anthropic(asked: &ModelRequest, said: &Said) -> [Value; 7] {
    let (block, (kind, field), whole, stop) = match said {
        Said::Text(text) => {
            (json!({"type": "text", "text": ""}), ("text_delta", "text"), text, "end_turn")
        }
        Said::Call(id, name, arguments) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            ("input_json_delta", "partial_json"),
            arguments,
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 800, "cache_read_input_tokens": 200, "output_tokens": 1});
    let id = format!("msg_{}", asked.results.len());
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": asked.model, "content": [], "usage": usage});
    let delta = |piece: &str| json!({"type": "content_block_delta", "index": 0, "delta": {"type": kind, field: piece}});
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        delta(halves(whole).0),
        delta(halves(whole).1),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(said: &Said) -> [Value; 3] {
    let item = match said {
        Said::Text(text) => {
            json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Said::Call(id, name, arguments) => {
            json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments})
        }
    };
    let usage = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 200}, "output_tokens": 50, "total_tokens": 1050});
    [
        json!({"type": "response.created", "response": {"id": "resp_1", "error": null}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": [item], "usage": usage}}),
    ]
}

fn chat(asked: &ModelRequest, said: &Said) -> [Value; 4] {
    let (first, second, stop) = match said {
        Said::Text(text) => (
            json!({"role": "assistant", "content": halves(text).0}),
            json!({"content": halves(text).1}),
            "stop",
        ),
        Said::Call(id, name, arguments) => {
            let function = json!({"name": name, "arguments": halves(arguments).0});
            (
                json!({"role": "assistant", "tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}),
                json!({"tool_calls": [{"index": 0, "function": {"arguments": halves(arguments).1}}]}),
                "tool_calls",
            )
        }
    };
    let chunk = |choices: Value, usage: Value| json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": asked.model, "choices": choices, "usage": usage});
    let choice = |delta: Value, stop: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": stop}]), Value::Null)
    };
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050, "prompt_tokens_details": {"cached_tokens": 200}});
    [
        choice(first, None),
        choice(second, None),
        choice(json!({}), Some(stop)),
        chunk(json!([]), usage),
    ]
}

/// These two dialects have arguments as an object, so broken ones can only be a string.
fn object(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

fn gemini(said: &Said) -> Value {
    let part = match said {
        Said::Text(text) => json!({"text": text}),
        Said::Call(_, name, arguments) => {
            json!({"functionCall": {"name": name, "args": object(arguments)}})
        }
    };
    let usage = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 200, "candidatesTokenCount": 50, "totalTokenCount": 1050});
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage})
}

fn ollama(said: &Said) -> [Value; 2] {
    let message = match said {
        Said::Text(text) => json!({"role": "assistant", "content": text}),
        Said::Call(id, name, arguments) => {
            json!({"role": "assistant", "content": "", "tool_calls": [{"id": id, "function": {"name": name, "arguments": object(arguments)}}]})
        }
    };
    [
        json!({"message": message, "done": false}),
        json!({"message": {"role": "assistant", "content": ""}, "done": true, "done_reason": "stop", "prompt_eval_count": 1000, "eval_count": 50}),
    ]
}
