//! `wreck-it mcp`

use std::num::NonZeroUsize;

use tokio_util::sync::CancellationToken;
use wreck_it_core::{Problem, async_trait};
use wreck_it_engine::{Ending, Listener, Scope};
use wreck_it_host::signals;

use crate::args::Place;
use crate::exit::{Exit, Outcome, Refusal};
use crate::settings::Settings;
use crate::supervise::{self, Job};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn execute(args: Args) -> Outcome {
    let project = args.place.open().await?;
    wreck_it_mcp::serve(project, Box::new(args), supervise::interruption()?).await?;
    Ok(Exit::DONE)
}

#[async_trait]
impl wreck_it_mcp::Runner for Args {
    async fn run_once(
        &self,
        listener: Listener,
        cancel: CancellationToken,
    ) -> Result<Ending, Problem> {
        // A server lives long, so the settings are read again each time.
        let mut project = self.place.open().await?;
        (project.config.max_iterations, project.config.jobs) = (Some(1), Some(NonZeroUsize::MIN));
        let job = Job::prepare(project, &self.settings, Scope::default(), false)
            .await
            .map_err(Refusal::problem)?;
        let interruption = async {
            cancel.cancelled().await;
            signals::INTERRUPT
        };
        job.carry_out(listener, interruption, supervise::warn).await
    }
}
