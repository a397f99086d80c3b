//! `wreck-it init`

mod specs;

use std::path::PathBuf;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal};

const SAMPLES: &str = include_str!("samples.json");

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The file to write, relative to the work directory [default: tasks.json]
    #[arg(short, long, value_name = "FILE", conflicts_with = "specs")]
    output: Option<PathBuf>,

    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<PathBuf>,

    /// Write a constitution and a first spec instead. On a terminal it asks for what no flag gives
    #[arg(long)]
    specs: bool,

    #[command(flatten)]
    answers: specs::Answers,
}

pub(crate) async fn execute(Args { output, work_dir, specs, answers }: Args) -> Outcome {
    let mut place = Place { task_file: output, work_dir, ..Place::default() };
    let project = place.open_quietly(true).await?;
    let mut terminal = Terminal::stdout();
    if specs {
        specs::write(&project, answers, &mut terminal)?;
        place.task_file = Some(wreck_it_engine::SPECS_FOLDER.into());
    } else {
        let (name, usual) = (project.source_name(), place.open_quietly(false).await?);
        project.create(name.as_ref(), SAMPLES)?;
        terminal.line(&format!(
            "Wrote {name} with three sample tasks. Put your own in their place, or try them."
        ));
        if usual.source_was_discovered() {
            terminal.line(&format!(
                "It takes the place of {}, which runs as it is if you delete {name}.",
                usual.source_name()
            ));
        }
    }
    let mut steps = Vec::from_iter(project.require_repository().err().map(|_| {
        (place.git("git init"), "and commit your files: agents see only what is committed")
    }));
    steps.push((place.suggest("run --dry-run", None), "see the order, the agent and the check"));
    steps.push((place.suggest("run", None), "do the work"));
    view::advice(&mut terminal, &steps);
    Ok(Exit::DONE)
}
