//! `wreck-it status`

use wreck_it_core::Usage;
use wreck_it_engine::{Situation, TaskView};

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal, Tone};

const MOST_ROWS: usize = 25;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// Show every task, however many there are
    #[arg(long)]
    all: bool,
}

pub(crate) async fn execute(Args { place, all }: Args) -> Outcome {
    let project = place.open().await?;
    let overview = project.overview()?;
    let mut terminal = Terminal::stdout();
    terminal.styled(
        Tone::Heading,
        &format!("{} has {}.", project.source_name(), view::counts(overview.tasks())),
    );
    terminal.line(&overview.runner.as_ref().map_or_else(
        || "No run is going.".to_owned(),
        |runner| {
            format!("A run is {}: {runner}.", if overview.is_paused { "paused" } else { "going" })
        },
    ));
    if let Some(usage) = Usage::total(overview.tasks().filter_map(|view| view.usage)) {
        terminal.line(&format!("Spent so far: {}.", view::spending(usage)));
    }

    let mut rows: Vec<TaskView> = overview.tasks().collect();
    let hidden = if all { 0 } else { rows.len().saturating_sub(MOST_ROWS) };
    if hidden > 0 {
        rows.sort_by_key(urgency);
        rows.truncate(MOST_ROWS);
    }
    if !rows.is_empty() {
        terminal.line("");
    }
    view::table(&mut terminal, rows.iter().copied(), view::describe);
    if hidden > 0 {
        terminal
            .line(&format!("  and {hidden} more; see `{}`", place.suggest("status --all", None)));
    }

    view::questions(&mut terminal, overview.tasks());
    let mut steps = Vec::from_iter(view::answering(overview.tasks(), &place));
    if let Some(side) = project.side_branch().await? {
        terminal.line(&format!(
            "\nSome of the work is on {}, and not yet on {}.",
            side.name, side.into
        ));
        steps.extend(side.commands.iter().map(|command| (place.git(command), "")));
    }
    if let Some(failed) =
        overview.tasks().find(|view| matches!(view.situation, Situation::Failed(_)))
    {
        steps.push((place.suggest("show", Some(&failed.task.id)), "see what went wrong"));
        steps.push((place.suggest("retry", Some(&failed.task.id)), "grant fresh attempts"));
    }
    if overview.runner.is_some() {
        steps.push((place.suggest("attach", None), "watch it, pause it or resume it"));
        steps.push((
            place.suggest("stop", None),
            "end the run once the attempts in flight have finished",
        ));
    } else if overview.tasks().any(|view| {
        matches!(view.situation, Situation::Ready(_) | Situation::Away(_) | Situation::Abandoned)
    }) {
        steps.push((place.suggest("run", None), "do the work that is ready"));
    }
    view::advice(&mut terminal, &steps);
    Ok(Exit::DONE)
}

fn urgency(view: &TaskView) -> u8 {
    match view.situation {
        Situation::Running(_) | Situation::Away(_) | Situation::Abandoned => 0,
        Situation::Failed(_) | Situation::Asks(_) => 1,
        Situation::Ready(_) => 2,
        Situation::WaitsFor(_) | Situation::Resting(_) => 3,
        Situation::Done(_) | Situation::PutAside => 4,
    }
}
