//! One request to a model, and its streamed answer.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;
use sse_stream::SseByteStream;
use wreck_it_core::{Activity, AgentError, Observer, Problem, Provider};
use wreck_it_host::http;

use super::dialects::{Answer, Stop};
use super::service::{Service, below};
use crate::output::Lines;
use crate::trouble::{Kind, Trouble};

/// A local model on a CPU can take this long over a prompt before it sends anything.
pub(super) const SILENCE: Duration = Duration::from_mins(15);
const MAX_ANSWER_BYTES: usize = 64 << 20;

pub(super) struct Client {
    pub(super) service: Service,
    http: reqwest::Client,
    /// Whether the service has ever answered this run.
    was_reached: AtomicBool,
}

impl Client {
    pub(super) fn new(service: Service) -> Result<Self, Problem> {
        let http = http::client(&service.endpoint, SILENCE).map_err(|error| {
            let message =
                format!("cannot connect to {}: {}", service.address(), http::cause(&error));
            service.explain(Problem::new(message, "Install your system's CA certificates."))
        })?;
        Ok(Self { service, http, was_reached: AtomicBool::new(false) })
    }

    /// Whatever happens, `answer` holds as much as arrived.
    pub(super) async fn ask(
        &self,
        body: String,
        answer: &mut Answer,
        observer: &mut dyn Observer,
    ) -> Result<(), Trouble> {
        let Service { dialect, endpoint, key, .. } = &self.service;
        let request = self
            .http
            .post(below(endpoint, dialect.path()))
            .header(CONTENT_TYPE, "application/json");
        let response = dialect.authorize(request, key.as_deref()).body(body).send().await;
        let response = response.map_err(|error| self.unreached(&error))?;
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let is_page = response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        if is_page {
            return Err(Trouble::new(Kind::NotFound, "it answers with a web page"));
        }
        self.was_reached.store(true, Relaxed);
        answer.has_begun = true;

        let mut take = |data: &[u8]| {
            let shown = answer.text.len();
            if data == b"[DONE]" {
                answer.stop.get_or_insert(Stop::Finished);
            }
            let event: Value = serde_json::from_slice(data).unwrap_or_default();
            let read = dialect.read(&event, answer);
            observer.observe(Activity::Text(&answer.text[shown..]));
            read
        };
        let mut chunks = bounded(response);
        if dialect.sends_events() {
            let mut events = SseByteStream::new(chunks);
            while let Some(Ok(event)) = events.next().await {
                take(event.data.unwrap_or_default().as_bytes())?;
            }
        } else {
            let (mut lines, mut read) = (Lines::default(), Ok(()));
            while let Some(Ok(chunk)) = chunks.next().await {
                lines.push(&chunk, |line| read = read.clone().and_then(|()| take(line)));
            }
            lines.push(b"\n", |line| read = read.clone().and_then(|()| take(line)));
            read?;
        }
        answer.stop.map(drop).ok_or_else(|| Trouble::new(Kind::Passing, "its answer was cut off"))
    }

    /// Whether asking again can help. It cannot with a service that is gone.
    pub(super) fn may_pass(&self, trouble: &Trouble) -> bool {
        let is_gone =
            self.service.provider == Provider::GitHubModels && !self.was_reached.load(Relaxed);
        matches!(trouble.kind, Kind::Passing | Kind::Garbled) && !is_gone
    }

    pub(super) fn error(&self, mut trouble: Trouble, has_answered: bool) -> AgentError {
        if trouble.kind == Kind::Passing && !self.may_pass(&trouble) {
            trouble.kind = Kind::NotFound;
        }
        let who = format!("{} at {}", self.service.model, self.service.address());
        match trouble.into_error(&who, &self.service.sign_in, has_answered) {
            AgentError::Unusable(problem) => AgentError::Unusable(self.service.explain(problem)),
            other => other,
        }
    }

    fn unreached(&self, error: &reqwest::Error) -> Trouble {
        let cause = http::cause(error);
        // A network comes back by itself. A local server that was never started does not.
        let is_absent = error.is_connect()
            && http::is_local(&self.service.endpoint)
            && !self.was_reached.load(Relaxed);
        let kind = match () {
            () if error.is_builder() => Kind::Credentials,
            () if is_absent || cause.contains("certificate") => Kind::Absent,
            () => Kind::Passing,
        };
        Trouble::new(kind, cause)
    }
}

fn bounded(response: Response) -> impl Stream<Item = io::Result<Bytes>> + Unpin {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        total += chunk.len();
        if total > MAX_ANSWER_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(chunk) }
    })
}

async fn refusal(response: Response) -> Trouble {
    let status = response.status();
    let retry_after =
        response.headers().get(RETRY_AFTER).and_then(|value| Some(value.to_str().ok()?.to_owned()));
    let (mut chunks, mut body) = (bounded(response), Vec::new());
    while let Some(Ok(chunk)) = chunks.next().await {
        body.extend_from_slice(&chunk);
    }
    let said = || {
        if body.is_empty() {
            status.to_string()
        } else {
            String::from_utf8_lossy(&body).into_owned()
        }
    };
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| Value::String(said()));
    Trouble::of_reply(Some(status.as_u16().into()), &body, retry_after.as_deref())
}
