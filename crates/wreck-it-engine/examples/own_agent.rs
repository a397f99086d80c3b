//! Works through the current folder's backlog with an agent and a listener of one's own.

#![allow(clippy::print_stdout)]

use std::sync::Arc;

use wreck_it_core::{
    Agent, AgentError, Observer, Problem, Profile, Refusal, Request, Team, async_trait,
};
use wreck_it_engine::{Choice, Listener, Project, Run, Scope, words};

/// A scripted agent, which only writes its prompt down. A real one would call a model here.
struct Scribe;

#[async_trait]
impl Agent for Scribe {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile::new("a scripted example"))
    }

    /// So it is not asked to review or to re-plan.
    fn may_be_a_script(&self) -> bool {
        true
    }

    async fn work(
        &self,
        request: &Request<'_>,
        _: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        let file = request.launch.dir.join("last-prompt.md");
        std::fs::write(file, request.prompt)
            .map_err(|error| AgentError::Failed(error.to_string()))?;
        Ok("I wrote the prompt down.".to_owned())
    }
}

#[tokio::main]
async fn main() -> Result<(), Problem> {
    let project = Project::open(".".as_ref(), Choice::default()).await?;
    let run = Run::prepare(project, Team::new(Arc::new(Scribe)), Scope::default()).await?;
    let listener: Listener = Box::new(|entry, _plan, _history| {
        words::timed_line(entry).inspect(|(_, line)| println!("{}", words::inert(line)));
    });
    let ending = run.execute(listener, std::future::pending()).await?;
    println!("{}", words::counts(ending.overview.tasks()));
    Ok(())
}
