//! Who is to be told, and one delivery to one of them.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, StatusCode, Url};
use tempfile::TempDir;
use wreck_it_core::Problem;
use wreck_it_engine::Project;
use wreck_it_host::process::{self, Program};
use wreck_it_host::variable;
use wreck_it_host::{IoContext, http};

use super::shapes::Shape;

/// For one request, or one run of the command.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const TELEGRAM_API: &str = "https://api.telegram.org";

pub(super) struct Receiver {
    /// What warnings call it.
    pub(super) name: String,
    pub(super) shape: Shape,
    channel: Channel,
}

enum Channel {
    Http(Client, Url),
    Command { line: String, dir: PathBuf, scratch: TempDir },
}

impl Receiver {
    /// Those in the project's settings, and Telegram if the environment has both of its variables.
    pub(super) fn all_of(project: &Project) -> Result<Vec<Self>, Problem> {
        let mut receivers = Vec::new();
        for (number, address) in (1..).zip(&project.config.notify_webhooks) {
            let url = parse(address, &format!("webhook {number}"))?;
            let name = format!("webhook {number} at {}", url.host_str().unwrap_or_default());
            receivers.push(Receiver::over_http(name, Shape::of_webhook(&url), url)?);
        }
        if let Some((token, chat)) = variable("TG_BOT_TOKEN").zip(variable("TG_CHAT_ID")) {
            let api = variable("TG_API_URL").unwrap_or(TELEGRAM_API.to_owned());
            let url = parse(
                &format!("{}/bot{token}/sendMessage", api.trim_end_matches('/')),
                "TG_API_URL",
            )?;
            receivers.push(Receiver::over_http(
                "Telegram".to_owned(),
                Shape::Telegram { chat },
                url,
            )?);
        }
        if let Some(line) = project.config.notify_command.clone() {
            let scratch = tempfile::tempdir().doing("create a folder in", &std::env::temp_dir())?;
            let channel = Channel::Command { line, dir: project.work_dir().to_owned(), scratch };
            receivers.push(Receiver {
                name: "notify_command".to_owned(),
                shape: Shape::Command,
                channel,
            });
        }
        Ok(receivers)
    }

    fn over_http(name: String, shape: Shape, url: Url) -> Result<Self, Problem> {
        let client = http::client(&url, PATIENCE).map_err(|error| {
            Problem::new(
                format!("{name} cannot be called: {}", http::cause(&error)),
                "Install the system's CA certificates.",
            )
        })?;
        Ok(Self { name, shape, channel: Channel::Http(client, url) })
    }

    /// One that `is_failing` already is not asked twice, unless it says when to.
    pub(super) async fn deliver(&self, body: &str, is_failing: bool) -> Result<(), String> {
        match &self.channel {
            Channel::Http(client, url) => post(client, url, body, is_failing).await,
            Channel::Command { line, dir, scratch } => {
                let program = Program::shell(line)
                    .without_own_secrets()
                    .dir(dir)
                    .on_roster(&scratch.path().join("roster"))
                    .input(body);
                match tokio::time::timeout(PATIENCE, program.stream(|_, _| {})).await {
                    Ok(Ok(status)) if status.success() => Ok(()),
                    Ok(Ok(status)) => Err(format!("it failed with {status}")),
                    Ok(Err(error)) => Err(error.to_string()),
                    Err(_) => {
                        self.give_up().await;
                        Err(format!("it took over {} s", PATIENCE.as_secs()))
                    }
                }
            }
        }
    }

    /// Ends whatever a delivery has left running.
    pub(super) async fn give_up(&self) {
        if let Channel::Command { scratch, .. } = &self.channel {
            let _ = process::end_all(&scratch.path().join("roster")).await;
        }
    }
}

async fn post(client: &Client, url: &Url, body: &str, is_failing: bool) -> Result<(), String> {
    let mut waits = RETRY_WAITS.into_iter();
    loop {
        let request = client
            .post(url.clone())
            .timeout(PATIENCE)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_owned());
        let (why, wait) = match request.send().await {
            Ok(reply) if reply.status().is_success() => return Ok(()),
            Ok(reply) => {
                let seconds = reply
                    .headers()
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok()?.parse().ok());
                let asked = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let may_pass = reply.status() == StatusCode::TOO_MANY_REQUESTS
                    || reply.status().is_server_error() && !is_failing;
                let wait = waits
                    .next()
                    .filter(|_| may_pass)
                    .map(|usual| asked.unwrap_or(usual).min(LONGEST_RETRY_AFTER));
                (format!("it answered {}", reply.status()), wait)
            }
            // Once it has been sent it may have arrived, and would arrive twice.
            Err(error) => {
                let wait = waits.next().filter(|_| error.is_connect() && !is_failing);
                (http::cause(&error), wait)
            }
        };
        tokio::time::sleep(wait.ok_or(why)?).await;
    }
}

fn parse(address: &str, what: &str) -> Result<Url, Problem> {
    let url =
        address.trim().parse::<Url>().ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| {
        Problem::new(
            format!("{what} is not an http or https address"),
            "Write it in full, as https://host/path.",
        )
    })
}
