//! `wreck-it mcp`

use tokio_util::sync::CancellationToken;
use wreck_it_core::{Problem, Spent, async_trait};
use wreck_it_engine::{Ending, Herald, Listener, Scope};
use wreck_it_host::signals;

use crate::args::Place;
use crate::exit::{Exit, Outcome, Refusal};
use crate::settings::Settings;
use crate::supervise;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn execute(args: Args) -> Outcome {
    let mut project = args.place.open().await?;
    let audience = supervise::Audience::gather(&mut project).await?;
    let runner = Box::new(Runner { args, herald: project.herald.clone() });
    wreck_it_mcp::serve(project, runner, supervise::interruption()?).await?;
    audience.flush().await;
    Ok(Exit::DONE)
}

struct Runner {
    args: Args,
    herald: Option<Herald>,
}

#[async_trait]
impl wreck_it_mcp::Runner for Runner {
    async fn run_once(
        &self,
        earlier: Spent,
        listener: Listener,
        cancel: CancellationToken,
    ) -> Result<Ending, Problem> {
        // A server lives long, so the settings are read again each time.
        let mut project = self.args.place.open_quietly(false).await?;
        project.herald = self.herald.clone();
        let scope = Scope { is_single: true, earlier, ..Scope::default() };
        let run = supervise::prepare(project, &self.args.settings, scope, false).await;
        let interruption = async {
            cancel.cancelled().await;
            signals::INTERRUPT
        };
        run.map_err(Refusal::problem)?.execute(listener, interruption).await
    }
}
