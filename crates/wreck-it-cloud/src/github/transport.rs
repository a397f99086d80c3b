//! Requests, with GitHub's manners: one at a time, a pause between writes, and no write sent twice.

use std::time::Duration;

use http::{HeaderMap, Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use octocrab::Octocrab;
use reqwest::Url;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use wreck_it_core::{AgentError, Problem, text};

use crate::{Result, unavailable};

const SILENCE: Duration = Duration::from_secs(60);
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const EVENTS_ARRIVE: Duration = Duration::from_secs(30);
const READS: u32 = 3;
const MOST_REDIRECTS: usize = 3;
const MOST_PAGES: usize = 200;
/// A log is read to its end, where the failure is, unless it is longer than this.
const LOG_BYTES: usize = 32 << 20;

pub(crate) struct Transport {
    pub(super) root: String,
    origin: Url,
    client: Octocrab,
    /// When the next write may be sent.
    turn: Mutex<Instant>,
}

pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    /// `null` if there is none, or it is no JSON.
    pub(crate) body: Value,
    headers: HeaderMap,
    /// Its method and path.
    request: String,
}

impl Transport {
    pub(super) fn new(root: &str, token: String) -> Result<Self, Problem> {
        let bad = |why: String| {
            Problem::new(
                format!("GitHub cannot be reached at {root}: {why}"),
                "Check GITHUB_API_URL and the token.",
            )
        };
        let origin = Url::parse(root).map_err(|error| bad(error.to_string()))?;
        if origin.scheme() != "https" && !wreck_it_host::http::is_local(&origin) {
            return Err(bad("a token is not sent over plain HTTP".to_owned()));
        } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(bad("the token has a character that none can have".to_owned()));
        }
        let http = wreck_it_host::http::client(&origin, SILENCE)
            .map_err(|error| bad(error.to_string()))?;
        let builder = Octocrab::builder()
            .personal_token(token)
            .base_uri(origin.origin().ascii_serialization());
        let client = builder
            .and_then(|it| it.build_with_reqwest(http))
            .map_err(|error| bad(error.to_string()))?;
        Ok(Self { root: root.to_owned(), origin, client, turn: Mutex::new(Instant::now()) })
    }

    /// With the `etag` of an earlier reply, "not modified" costs nothing against the rate limit.
    pub(crate) async fn get(&self, url: &str, etag: Option<&str>) -> Result<Reply> {
        self.read(Method::GET, url, None, etag).await
    }

    /// The items of every page of a list.
    pub(crate) async fn list(&self, url: &str) -> Result<Vec<Value>> {
        let (mut items, mut next) = (Vec::new(), url.to_owned());
        for _ in 0..MOST_PAGES {
            let reply = self.get(&next, None).await?;
            let following = reply.next_page();
            let Value::Array(page) = reply.json()? else {
                return Err(unavailable("GitHub sent no list"));
            };
            items.extend(page);
            match following {
                Some(url) => next = url,
                None => return Ok(items),
            }
        }
        Err(unavailable(format!("{url} has over {MOST_PAGES} pages")))
    }

    pub(super) async fn read(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        for tries in 1.. {
            match self.send(&method, url, body, etag).await {
                Err(AgentError::Unavailable { until: None, .. }) if tries < READS => {
                    tokio::time::sleep(Duration::from_millis(250) * tries).await;
                }
                other => return other,
            }
        }
        unreachable!("the last try returns")
    }

    /// It is not repeated after a failure, since it may have been carried out all the same.
    pub(crate) async fn write(&self, method: Method, url: &str, body: &Value) -> Result<Reply> {
        let mut turn = self.turn.lock().await;
        if !wreck_it_host::http::is_local(&self.origin) {
            tokio::time::sleep_until(*turn).await;
        }
        let reply = self.send(&method, url, Some(body).filter(|body| !body.is_null()), None).await;
        *turn = Instant::now() + BETWEEN_WRITES;
        reply
    }

    /// Waits for what a write sets off on GitHub to begin.
    pub(crate) async fn let_events_arrive(&self) {
        if !wreck_it_host::http::is_local(&self.origin) {
            tokio::time::sleep(EVENTS_ARRIVE).await;
        }
    }

    /// A job's log is kept elsewhere, where the token must not go.
    pub(crate) async fn download(&self, url: &str) -> Option<String> {
        let place = Url::parse(self.get(url, None).await.ok()?.header("location")?).ok()?;
        let client = wreck_it_host::http::client(&place, SILENCE).ok()?;
        let (mut reply, mut log) =
            (client.get(place).send().await.ok()?.error_for_status().ok()?, Vec::new());
        while let Some(piece) = reply.chunk().await.ok()?.filter(|_| log.len() < LOG_BYTES) {
            log.extend_from_slice(&piece);
        }
        Some(String::from_utf8_lossy(&log).into_owned())
    }

    async fn send(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        let mut url = url.to_owned();
        for _ in 0..MOST_REDIRECTS {
            let reply = self.send_once(method, &url, body, etag).await?;
            // A repository that was renamed answers so.
            match reply
                .header("location")
                .filter(|_| matches!(reply.status.as_u16(), 301 | 307 | 308))
            {
                Some(place) => url = place.to_owned(),
                None => return reply.unless_in_trouble(),
            }
        }
        Err(unavailable("GitHub redirects in a circle"))
    }

    async fn send_once(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        if !Url::parse(url).is_ok_and(|url| url.origin() == self.origin.origin()) {
            let message = format!("{url} is not on {}, so the token is not sent there", self.root);
            return Err(AgentError::Unusable(Problem::new(
                message,
                "Check GITHUB_API_URL and GITHUB_GRAPHQL_URL.",
            )));
        }
        let request = http::Request::builder()
            .method(method)
            .uri(url)
            .header("accept", "application/vnd.github+json")
            .header("graphql-features", "issues_copilot_assignment_api_support");
        let request =
            etag.into_iter().fold(request, |request, etag| request.header("if-none-match", etag));
        let lost = |error: octocrab::Error| {
            unavailable(format!(
                "GitHub did not answer: {}",
                text::headline(&wreck_it_host::http::cause(&error), 200)
            ))
        };
        let request = self.client.build_request(request, body).map_err(lost)?;
        let response = self.client.execute(request).await.map_err(lost)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.client.body_to_string(response).await.map_err(lost)?;
        Ok(Reply {
            status,
            headers,
            request: format!("{method} {}", url.trim_start_matches(&self.root)),
            body: serde_json::from_str(&body).unwrap_or_default(),
        })
    }
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn message(&self) -> String {
        text::headline(self.body["message"].as_str().unwrap_or(self.status.as_str()), 300)
    }

    fn next_page(&self) -> Option<String> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.to_owned())
    }

    /// The body of a success. Anything else would be the same the next time.
    pub(crate) fn json(self) -> Result<Value> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let fix = "Check that the token can write to this repository's contents, issues and pull requests, and read its actions.";
        Err(AgentError::Unusable(Problem::new(
            format!(
                "GitHub refused with {}: {} ({})",
                self.status.as_u16(),
                self.message(),
                self.request
            ),
            fix,
        )))
    }

    pub(super) fn rate_limit(&self) -> AgentError {
        let (number, now) = (|name| self.header(name)?.parse::<i64>().ok(), Timestamp::now());
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let wait =
            number("retry-after").or(reset.map(|reset| reset - now.as_second())).unwrap_or(60);
        let until = Some(now + SignedDuration::from_secs(wait.clamp(1, 24 * 60 * 60)));
        AgentError::Unavailable { reason: "GitHub's rate limit was reached".to_owned(), until }
    }

    fn unless_in_trouble(self) -> Result<Self> {
        let is_limited = self.header("retry-after").is_some()
            || self.header("x-ratelimit-remaining") == Some("0")
            || self.message().to_lowercase().contains("rate limit");
        match self.status.as_u16() {
            429 => Err(self.rate_limit()),
            403 if is_limited => Err(self.rate_limit()),
            401 => Err(AgentError::Unusable(Problem::new(
                "GitHub does not accept the token",
                "Put one that is in force in GITHUB_TOKEN.",
            ))),
            500.. => Err(unavailable(format!("GitHub answered with {}", self.status))),
            _ => Ok(self),
        }
    }
}
