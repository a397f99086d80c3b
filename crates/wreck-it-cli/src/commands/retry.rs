//! `wreck-it retry`

use wreck_it_core::{Command, Status, TaskId, text};

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The tasks to set back to pending. They keep their memory
    #[arg(value_name = "ID", required_unless_present = "failed", value_parser = word::<TaskId>)]
    ids: Vec<TaskId>,

    /// Every task that has failed
    #[arg(long)]
    failed: bool,
}

pub(crate) async fn execute(Args { place, mut ids, failed }: Args) -> Outcome {
    let project = place.open().await?;
    if failed {
        let overview = project.overview()?;
        ids.extend(
            overview
                .tasks()
                .filter(|view| view.status == Status::Failed)
                .map(|view| view.task.id.clone()),
        );
    }
    let mut terminal = Terminal::stdout();
    if ids.is_empty() {
        terminal.line("No task has failed.");
        return Ok(Exit::DONE);
    }
    let names = text::list(&ids, 10);
    crate::supervise::submit_and_tell(&project, &Command::Retry { tasks: ids }).await?;
    terminal.line(&format!("Pending again, with fresh attempts: {names}."));
    view::handover(&mut terminal, &project, &place);
    Ok(Exit::DONE)
}
