//! `wreck-it graph`

use wreck_it_engine::Monitor;
use wreck_it_report::Graph;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[arg(short, long, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Mermaid,
    /// For Graphviz
    Dot,
}

pub(crate) async fn execute(Args { place, format }: Args) -> Outcome {
    let monitor = Monitor::open(place.open().await?)?;
    let graph = Graph::of(&monitor, &monitor.project().secrets().await?);
    let source = match format {
        Format::Mermaid => graph.mermaid(),
        Format::Dot => graph.dot(),
    };
    let mut terminal = Terminal::stdout();
    source.lines().for_each(|line| terminal.line(line));
    Ok(Exit::DONE)
}
