//! A stateful GitHub on loopback, with a real bare repository behind it and a scripted cloud agent.
//!
//! It has an Enterprise Server's paths and very short pages. With `GITHUB_TRAFFIC` set to a file, every
//! exchange is added to that, for `cargo xtask github` to check against GitHub's schemas.

mod graphql;
mod rest;
mod world;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub use self::world::{Ci, Issue, Pull, World};
use crate::Sandbox;

const TOKEN: &str = "scripted-github-token";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The request is not carried out.
    ServerError,
    RateLimit,
    /// It is carried out, and then the connection breaks.
    LostReply,
    /// It is carried out, and then the process in `$OUT/pid` is killed.
    Kill,
}

/// Is given each request as text, and may change the world before it is answered.
type Meddler = Box<dyn FnMut(&str, &mut World) -> Option<Fault> + Send>;

pub struct FakeGitHub {
    server: Arc<Server>,
    world: Arc<Mutex<World>>,
    meddler: Arc<Mutex<Meddler>>,
}

struct Answer {
    status: u16,
    body: Value,
    headers: Vec<(&'static str, String)>,
}

impl Answer {
    fn new(status: u16, body: Value) -> Self {
        Self { status, body, headers: Vec::new() }
    }

    fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl FakeGitHub {
    /// Becomes the sandbox's `origin`, with what is committed there so far.
    pub fn behind(sandbox: &mut Sandbox) -> Self {
        sandbox.sh(r#"git clone -q --bare . "$OUT/origin"; git remote add origin "file://$OUT/origin"; git fetch -q"#);
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}", server.server_addr());
        sandbox.set_env("GITHUB_API_URL", format!("{url}/api/v3"));
        sandbox.set_env("GITHUB_REPOSITORY", "acme/shop");
        sandbox.set_env("GITHUB_TOKEN", TOKEN);
        let world = Arc::new(Mutex::new(World::new(sandbox.out.clone(), url)));
        let github = Self { server, world, meddler: Arc::new(Mutex::new(Box::new(|_, _| None))) };
        let (server, world, meddler) =
            (Arc::clone(&github.server), Arc::clone(&github.world), Arc::clone(&github.meddler));
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                serve(request, &mut world.lock().unwrap(), &mut meddler.lock().unwrap());
            }
        });
        github
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn meddle(&self, meddler: impl FnMut(&str, &mut World) -> Option<Fault> + Send + 'static) {
        *self.meddler.lock().unwrap() = Box::new(meddler);
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut request: Request, world: &mut World, meddler: &mut Meddler) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let (method, url) = (request.method().to_string(), request.url().to_owned());
    let header = |name| {
        request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.to_string())
    };
    let is_signed_in = header("authorization") == Some(format!("Bearer {TOKEN}"));
    let fault = meddler(&format!("{method} {url} {body}"), world);
    let mut answer = match (fault, url.as_str()) {
        (Some(Fault::ServerError), _) => Answer::refusal(502, "Bad Gateway"),
        (Some(Fault::RateLimit), "/api/graphql") => Answer::new(
            200,
            json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}),
        )
        .with("retry-after", 1),
        (Some(Fault::RateLimit), _) => {
            Answer::refusal(403, "You have exceeded a secondary rate limit").with("retry-after", 1)
        }
        (_, "/log") if header("authorization").is_none() => {
            Answer::new(200, json!("2 tests failed: the till is 3 short"))
        }
        _ if !is_signed_in => Answer::refusal(401, "Bad credentials"),
        (_, "/api/graphql") => graphql::answer(world, &body),
        (_, "/api/v3/user") if world.has_an_apps_token => {
            Answer::refusal(403, "Resource not accessible by integration")
        }
        (_, "/api/v3/user") => Answer::new(200, json!({"login": world::USER})),
        _ => rest::answer(world, &method, &url, &body),
    };
    if method == "GET" && answer.status == 200 {
        let mut hasher = DefaultHasher::new();
        answer.body.to_string().hash(&mut hasher);
        let etag = format!("\"{:x}\"", hasher.finish());
        answer.status = if header("if-none-match").as_ref() == Some(&etag) { 304 } else { 200 };
        answer = answer.with("etag", etag);
    }
    world.charged_requests += usize::from(answer.status != 304);
    if let Some(file) = std::env::var_os("GITHUB_TRAFFIC")
        .map(PathBuf::from)
        .filter(|_| fault.is_none() && url != "/log")
    {
        let line = json!({"method": method, "url": url, "body": body, "status": answer.status, "reply": answer.body});
        let mut file = std::fs::File::options().create(true).append(true).open(file).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
    match fault {
        Some(Fault::LostReply) => {
            let mut connection = request.into_writer();
            let _ = connection.write_all(b"no HTTP\r\n\r\n").and_then(|()| connection.flush());
        }
        Some(Fault::Kill) => {
            let pid =
                std::fs::read_to_string(world.out.join("pid")).unwrap().trim().parse().unwrap();
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_raw(pid).unwrap(),
                rustix::process::Signal::KILL,
            );
        }
        _ => {
            let headers = answer
                .headers
                .iter()
                .map(|(name, value)| Header::from_bytes(*name, value.as_str()).unwrap());
            let response =
                Response::from_string(answer.body.to_string()).with_status_code(answer.status);
            let _ = request.respond(headers.fold(response, Response::with_header));
        }
    }
}
