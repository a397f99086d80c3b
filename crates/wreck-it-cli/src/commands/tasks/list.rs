//! `wreck-it tasks list`

use wreck_it_core::{Completion, Proof, Status, Task, text};
use wreck_it_engine::{Overview, Situation, TaskView};

use crate::args::word;
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Only the tasks with this status
    #[arg(long, value_parser = word::<Status>)]
    status: Option<Status>,

    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    task: Task,
    failed_attempts: u32,
    completion: Option<&'a Completion>,
}

pub(super) fn print(terminal: &mut Terminal, overview: &Overview, args: &Args) {
    let tasks =
        overview.tasks().filter(|view| args.status.is_none_or(|status| view.status == status));
    if args.json {
        let row = |view| Row {
            completion: completion(view),
            failed_attempts: view.failures,
            task: Task { status: view.status, ..view.task.clone() },
        };
        return terminal.json(&tasks.map(row).collect::<Vec<_>>(), true);
    }
    view::table(terminal, tasks.clone(), |view| {
        let label = match completion(view).map(|done| &done.proof) {
            Some(Proof::Unverified) => "(unverified) ",
            Some(Proof::OwnCheckOnly { .. }) => "(own check only) ",
            Some(Proof::GeneratedCheckOnly { .. }) => "(generated check only) ",
            _ if view.is_epic => "(epic) ",
            _ => "",
        };
        let author =
            view.task.generated_by.map(|role| format!("(by the {role}) ")).unwrap_or_default();
        format!("{label}{author}{}", text::headline(&view.task.description, 70))
    });
    terminal.line(&view::counts(tasks));
}

fn completion(view: TaskView<'_>) -> Option<&Completion> {
    match view.situation {
        Situation::Done(completion) => completion.as_ref(),
        _ => None,
    }
}
