//! `wreck-it stop`

use wreck_it_core::Command;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
}

pub(crate) async fn execute(Args { place }: Args) -> Outcome {
    let project = place.open().await?;
    project.require_repository()?;
    let message = match project.runner() {
        Some(runner) => {
            project.submit(&Command::Stop).await?;
            format!(
                "The run ({runner}) starts nothing new, and ends once the attempts in flight have finished."
            )
        }
        None => format!("No run is working on {}.", project.source_name()),
    };
    Terminal::stdout().line(&message);
    Ok(Exit::DONE)
}
