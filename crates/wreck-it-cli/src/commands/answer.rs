//! `wreck-it answer`

use wreck_it_core::{Command, TaskId};

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The task whose agent asked
    #[arg(value_parser = word::<TaskId>)]
    id: TaskId,

    /// The answer. It goes into the task's next prompt
    #[arg(required = true)]
    text: Vec<String>,
}

pub(crate) async fn execute(Args { place, id, text }: Args) -> Outcome {
    let text = text.join(" ");
    let project = place.open().await?;
    project.submit(&Command::Answer { task: id.clone(), text }).await?;
    let mut terminal = Terminal::stdout();
    terminal.line(&format!("{id} can go on, with the files that its agent left."));
    view::handover(&mut terminal, &project, &place);
    Ok(Exit::DONE)
}
