//! Any shell command as an agent: the prompt on its stdin, its final message on its stdout.

use wreck_it_core::{Agent, AgentError, Launch, Problem, Reply, Transcript, async_trait};
use wreck_it_host::process::{Program, Stream};

use crate::output::Tail;

#[derive(Clone, Debug)]
pub struct ShellCommand {
    line: String,
}

impl ShellCommand {
    pub fn new(line: impl Into<String>) -> Self {
        Self { line: line.into() }
    }
}

#[async_trait]
impl Agent for ShellCommand {
    fn describe(&self) -> String {
        format!("`{}`, with your rights and no sandbox", self.line)
    }

    async fn work(
        &self,
        prompt: &str,
        launch: &Launch,
        transcript: &mut dyn Transcript,
    ) -> Result<Reply, AgentError> {
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        let running =
            Program::shell(&self.line).under(launch).input(prompt).stream(|stream, bytes| {
                transcript.record(bytes);
                if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.push(bytes);
            });
        let status = running.await.map_err(|error| AgentError::Unusable(error.into()))?;
        match status.code() {
            Some(0) => Ok(Reply { message: stdout.text(), usage: None }),
            // The shell's codes for a program that is missing or cannot be executed.
            Some(126 | 127) => Err(AgentError::CannotStart(Problem::new(
                format!("the agent command cannot start: {}", stderr.last_line()),
                "Check --agent-command. It runs in a copy of the repository that has only \
                 committed files, so name any other by its absolute path.",
            ))),
            _ => Err(AgentError::Failed {
                reason: format!("the agent ended with {status}"),
                usage: None,
            }),
        }
    }
}
