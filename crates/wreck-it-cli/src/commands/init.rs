//! `wreck-it init`

use std::path::PathBuf;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal};

const SAMPLES: &str = include_str!("init.json");

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The file to write, relative to the work directory [default: tasks.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
}

pub(crate) async fn execute(Args { output, work_dir }: Args) -> Outcome {
    let place = Place { task_file: output, work_dir };
    let project = place.open().await?;
    project.create_source(SAMPLES)?;
    let mut terminal = Terminal::stdout();
    terminal.line(&format!(
        "Wrote {} with three sample tasks. Put your own in their place, or try them.",
        project.source_name()
    ));
    let mut steps = Vec::from_iter(
        project
            .require_repository()
            .err()
            .map(|_| (place.git("git init"), "a run needs a git repository")),
    );
    steps.push((place.suggest("run --dry-run", None), "see the order, the agent and the check"));
    steps.push((place.suggest("run", None), "do the work"));
    view::advice(&mut terminal, &steps);
    Ok(Exit::DONE)
}
