//! A scripted model on loopback, for the built-in agent and the real agent CLIs to call.
//!
//! Each answer reports 1,000 tokens in, 200 of them cached where the dialect can say so, and 50 out.

mod answers;
mod request;

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

pub use request::{Dialect, ModelRequest};
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// What the model answers.
#[derive(Clone, Debug)]
pub enum Turn {
    /// Calls the agent's shell tool.
    Shell(String),
    /// Calls a tool, with arguments that need not be JSON.
    Call(&'static str, String),
    Say(String),
    /// The start of that answer, and then the end of the stream.
    Cut(Box<Turn>),
    Refuse {
        status: u16,
        /// Fields of the error, beside its message.
        error: Value,
        headers: Vec<(String, String)>,
    },
}

impl Turn {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn shell(command: &str) -> Self {
        Self::Shell(command.to_owned())
    }

    pub fn call(tool: &'static str, arguments: Value) -> Self {
        Self::Call(tool, arguments.to_string())
    }

    pub fn refuse(status: u16, kind: &str) -> Self {
        Self::Refuse { status, error: json!({"type": kind}), headers: Vec::new() }
    }

    #[must_use]
    pub fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        if let Self::Refuse { headers, .. } = &mut self {
            headers.push((name.to_owned(), value.to_string()));
        }
        self
    }
}

pub struct ModelServer {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    thread: Option<JoinHandle<()>>,
}

impl ModelServer {
    pub fn start(mut script: impl FnMut(&ModelRequest) -> Turn + Send + 'static) -> Self {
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

    /// Gives these answers in order, and then says that it is done.
    pub fn playing(turns: impl IntoIterator<Item = Turn>) -> Self {
        let mut turns = Vec::from_iter(turns).into_iter();
        Self::start(move |_| turns.next().unwrap_or(Turn::say("Done.")))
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
    let mut body = String::new();
    let _ = request.as_reader().read_to_string(&mut body);
    let reply = |status: u16, kind: &str, body: String| {
        Response::from_string(body)
            .with_status_code(status)
            .with_header(header("content-type", kind))
    };
    let json = |status, value: Value| reply(status, "application/json", value.to_string());
    let response = match (request.url(), ModelRequest::read(&request, &body)) {
        ("/api/tags", _) => json(200, json!({"models": [{"name": "embedder"}, {"name": "coder"}]})),
        ("/api/show", _) => json(
            200,
            json!({"capabilities": [if body.contains("coder") { "tools" } else { "embedding" }]}),
        ),
        (_, None) => json(404, json!({"error": {"message": "not found"}})),
        (_, Some(asked)) => match script(&asked) {
            Turn::Refuse { status, error, headers } => {
                let response = json(status, answers::refusal(asked.dialect, status, error));
                headers.iter().fold(response, |response, (name, value)| {
                    response.with_header(header(name, value))
                })
            }
            turn => {
                let kind = if asked.dialect == Dialect::Ollama {
                    "application/x-ndjson"
                } else {
                    "text/event-stream"
                };
                reply(200, kind, answers::stream(&asked, turn).concat())
            }
        },
    };
    // The client may have been killed meanwhile.
    let _ = request.respond(response);
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}
