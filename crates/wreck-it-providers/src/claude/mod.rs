//! The Claude Code CLI as an agent.

mod stream;

use std::path::PathBuf;

use tokio::sync::Notify;
use wreck_it_core::{Agent, AgentError, Launch, Problem, Reply, Transcript, async_trait};
use wreck_it_host::process::{self, Program, Stream};

use self::stream::Session;
use crate::output::{Lines, Tail};

#[derive(Clone, Debug)]
pub struct Claude {
    program: PathBuf,
    model: Option<String>,
}

impl Claude {
    pub fn new(program: PathBuf, model: Option<String>) -> Self {
        Self { program, model }
    }

    fn program(&self) -> Program {
        // Claude Code refuses to skip permissions as root, but will accept edits and commands.
        let unattended: &[&str] = if process::is_root() {
            &["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        } else {
            &["--dangerously-skip-permissions"]
        };
        Program::new(&self.program)
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(self.model.iter().map(|model| format!("--model={model}")))
            .args(unattended)
            // It takes this to mean that it is nested in another session of its own.
            .without_env("CLAUDECODE")
    }
}

#[async_trait]
impl Agent for Claude {
    fn describe(&self) -> String {
        let model = self.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        format!("Claude Code{model}, with your rights and no sandbox")
    }

    async fn work(
        &self,
        prompt: &str,
        launch: &Launch,
        transcript: &mut dyn Transcript,
    ) -> Result<Reply, AgentError> {
        let (mut session, mut lines, mut stderr) =
            (Session::default(), Lines::default(), Tail::default());
        let hopeless = Notify::new();
        let running = self.program().under(launch).input(prompt).stream(|stream, bytes| {
            if stream == Stream::Stderr {
                stderr.push(bytes);
                return transcript.record(bytes);
            }
            lines.push(bytes, |line| session.read(line, transcript));
            if session.is_hopeless() {
                hopeless.notify_one();
            }
        });
        let status = tokio::select! {
            status = running => Some(status.map_err(|error| AgentError::Unusable(error.into()))?),
            () = hopeless.notified() => None,
        };
        lines.push(b"\n", |line| session.read(line, transcript));
        let ending =
            status.map_or_else(String::new, |status| format!("Claude Code ended with {status}"));
        match session.outcome() {
            Some(outcome) => outcome,
            None if session.started => {
                Err(AgentError::Failed { reason: format!("{ending} and no result"), usage: None })
            }
            None => Err(AgentError::Unusable(Problem::new(
                format!("{ending} before it began: {}", stderr.last_line()),
                "Check that `claude -p hello` works, and that Claude Code is up to date.",
            ))),
        }
    }
}
