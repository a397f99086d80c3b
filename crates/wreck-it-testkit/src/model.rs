//! A scripted model on loopback that speaks Anthropic's Messages API, for real agent CLIs to call.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// What the model is asked.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    /// All text in the user's messages, tool results aside.
    pub prompt: String,
    /// Whether a tool has been run in this conversation.
    pub has_tool_result: bool,
}

/// What it answers.
#[derive(Clone, Debug)]
pub enum Turn {
    /// Calls the agent's shell tool.
    Shell(String),
    Say(String),
    Refuse {
        status: u16,
        kind: &'static str,
        headers: Vec<(String, String)>,
    },
}

pub struct ModelServer {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    thread: Option<JoinHandle<()>>,
}

impl ModelServer {
    pub fn start(script: impl Fn(&ModelRequest) -> Turn + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (listening, seen) = (Arc::clone(&server), Arc::clone(&requests));
        let thread = std::thread::spawn(move || {
            for request in listening.incoming_requests() {
                serve(request, |asked| {
                    seen.lock().unwrap().push(asked.clone());
                    script(asked)
                });
            }
        });
        Self { server, requests, thread: Some(thread) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(mut request: Request, script: impl FnOnce(&ModelRequest) -> Turn) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let is_message = request.url().split('?').next() == Some("/v1/messages");
    let turn = if is_message {
        script(&read(&body))
    } else {
        Turn::Refuse { status: 404, kind: "not_found_error", headers: Vec::new() }
    };
    let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
    let events = |block, delta, stop| {
        Response::from_string(stream(&body["model"], block, delta, stop))
            .with_header(header("content-type", "text/event-stream"))
    };
    let response = match turn {
        Turn::Shell(command) => events(
            json!({"type": "tool_use", "id": "call_1", "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()}),
            "tool_use",
        ),
        Turn::Say(text) => events(
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Turn::Refuse { status, kind, headers } => {
            let error =
                json!({"type": "error", "error": {"type": kind, "message": "scripted refusal"}});
            let response = Response::from_string(error.to_string()).with_status_code(status);
            let response = response.with_header(header("content-type", "application/json"));
            headers
                .iter()
                .fold(response, |response, (name, value)| response.with_header(header(name, value)))
        }
    };
    // The client may have been killed meanwhile.
    let _ = request.respond(response);
}

fn read(body: &Value) -> ModelRequest {
    let mut request = ModelRequest { prompt: String::new(), has_tool_result: false };
    for message in body["messages"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|message| message["role"] == "user")
    {
        request.prompt += message["content"].as_str().unwrap_or_default();
        for block in message["content"].as_array().into_iter().flatten() {
            request.prompt += block["text"].as_str().unwrap_or_default();
            request.has_tool_result |= block["type"] == "tool_result";
        }
    }
    request
}

/// One content block as server-sent events. Each reply reports 1,000 tokens in and 50 out.
fn stream(model: &Value, block: Value, delta: Value, stop_reason: &str) -> String {
    let usage = json!({"input_tokens": 800, "cache_read_input_tokens": 200, "output_tokens": 1});
    let message = json!({"id": format!("msg_{stop_reason}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ];
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
