//! A backlog as a Model Context Protocol server, on stdin and stdout.

mod iteration;
mod requests;
mod results;
mod tools;

use std::sync::{Arc, Mutex};

use rmcp::ServiceExt;
use tokio_util::sync::CancellationToken;
use wreck_it_core::{Problem, Spent, async_trait};
use wreck_it_engine::{Ending, Listener, Monitor, Project};

/// Whoever knows the agents.
#[async_trait]
pub trait Runner: Send + Sync {
    /// Makes a run of one attempt, which `cancel` interrupts.
    async fn run_once(
        &self,
        earlier: Spent,
        listener: Listener,
        cancel: CancellationToken,
    ) -> Result<Ending, Problem>;
}

struct Server {
    project: Project,
    monitor: Mutex<Monitor>,
    runner: Box<dyn Runner>,
    /// What all attempts so far have spent. It is held while one is being made.
    busy: tokio::sync::Mutex<Spent>,
    closing: CancellationToken,
}

/// Serves until the client hangs up or `interruption` resolves. An attempt in flight is then ended,
/// and its work kept.
pub async fn serve(
    project: Project,
    runner: Box<dyn Runner>,
    interruption: impl Future,
) -> Result<(), Problem> {
    let (monitor, closing) = (Mutex::new(Monitor::new(project.clone())), CancellationToken::new());
    let server =
        Arc::new(Server { project, monitor, runner, busy: tokio::sync::Mutex::default(), closing });
    let serving = async {
        match Arc::clone(&server).serve(rmcp::transport::stdio()).await {
            Ok(service) => drop(service.waiting().await),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => {
                return Err(Problem::new(
                    format!("the client did not start a session: {error}"),
                    "Have an MCP client start this command.",
                ));
            }
        }
        Ok(())
    };
    let served = tokio::select! { served = serving => served, _ = interruption => Ok(()) };
    server.closing.cancel();
    drop(server.busy.lock().await);
    served
}
