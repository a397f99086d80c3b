//! Any shell command as an agent: the prompt on its stdin, its final message on its stdout.

use wreck_it_core::{
    Activity, Agent, AgentError, Metering, Observer, Problem, Profile, Refusal, Request,
    async_trait,
};
use wreck_it_host::process::{Program, Stream};

use crate::UNCONFINED;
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
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile {
            command: Some(self.line.clone()),
            metering: Metering::Nothing,
            ..Profile::new(format!("`{}`, {UNCONFINED}", self.line))
        })
    }

    fn may_be_a_script(&self) -> bool {
        true
    }

    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        let program = Program::shell(&self.line).under(request.launch).input(request.prompt);
        let running = program.stream(|stream, bytes| {
            observer.observe(Activity::Output(bytes));
            if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.push(bytes);
        });
        let status = running.await.map_err(|error| AgentError::Unusable(error.into()))?;
        match status.code() {
            Some(0) => Ok(stdout.text()),
            // The shell's codes for a program that is missing or cannot be executed.
            Some(126 | 127) => Err(AgentError::CannotStart(Problem::new(
                format!("the agent command cannot start: {}", stderr.last_line()),
                "Check --agent-command. It runs in a copy of the repository that has only \
                 committed files, so name any other by its absolute path.",
            ))),
            _ => Err(AgentError::Failed(match stderr.last_line() {
                said if said.is_empty() => format!("the agent ended with {status}"),
                said => format!("the agent ended with {status}: {said}"),
            })),
        }
    }
}
