//! `wreck-it tasks`

mod add;
mod list;

use wreck_it_core::{Command, Status, TaskId};

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the tasks, with their current statuses
    List(list::Args),
    /// Add a task. A run that is going picks it up
    Add(Box<add::Args>),
    /// Mark a task by hand. `pending` also grants fresh attempts
    SetStatus {
        #[arg(value_parser = word::<TaskId>)]
        id: TaskId,
        /// pending, inprogress, completed, failed or skipped
        #[arg(value_parser = word::<Status>)]
        status: Status,
    },
    /// Check the task file, and exit with 2 if it is broken
    Validate,
    /// Write the tasks of any plan as a wreck-it task file
    Convert {
        /// The file to make, relative to the work directory
        #[arg(short, long, value_name = "FILE", default_value = "tasks.json")]
        output: std::path::PathBuf,
    },
}

pub(crate) async fn execute(Args { place, action }: Args) -> Outcome {
    let project = place.open().await?;
    let mut terminal = Terminal::stdout();
    match action {
        Action::List(args) => list::print(&mut terminal, &project.overview()?, &args),
        Action::Add(args) => {
            let id = add::submit(&project, *args).await?;
            terminal.line(&format!("Added task \"{id}\" to {}.", project.source_name()));
        }
        Action::SetStatus { id, status } => {
            crate::supervise::submit_and_tell(
                &project,
                &Command::SetStatus { tasks: vec![id.clone()], status },
            )
            .await?;
            terminal.line(&format!("Task \"{id}\" is now {status}."));
        }

        Action::Convert { output } => {
            project.create(&output, &project.converted()?)?;
            terminal.line(&format!(
                "Wrote {}. {} was left as it is.",
                output.display(),
                project.source_name()
            ));
        }
        Action::Validate => {
            let overview = project.overview()?;
            terminal.line(&format!(
                "{} is valid. It has {}.",
                project.source_name(),
                view::counts(overview.tasks())
            ));
            overview.notes.iter().for_each(|note| terminal.line(&format!("note: {note}")));
            for (id, feature) in
                overview.tasks().filter_map(|view| Some((&view.task.id, view.task.unsupported()?)))
            {
                terminal.line(&format!(
                    "note: task \"{id}\" has {feature}, which this version of wreck-it cannot run."
                ));
            }
        }
    }
    Ok(Exit::DONE)
}
