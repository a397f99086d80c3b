//! `wreck-it export-gastown`

use std::path::PathBuf;

use wreck_it_core::Status;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::output::save;
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The file to write [default: print it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(crate) async fn execute(Args { place, output }: Args) -> Outcome {
    let overview = place.open().await?.overview()?;
    let is_open = |task| !matches!(overview.at(task).status, Status::Completed | Status::Skipped);
    let graph = wreck_it_cloud::beads_graph(overview.plan(), is_open);
    match output {
        Some(file) => save(&file, &format!("{graph:#}\n"), "\"edges\"")?,
        None => Terminal::stdout().json(&graph, true),
    }
    Ok(Exit::DONE)
}
