//! `wreck-it report`

use std::path::PathBuf;

use wreck_it_engine::Monitor;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::output::save;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The HTML file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
}

pub(crate) async fn execute(Args { place, output }: Args) -> Outcome {
    let monitor = Monitor::open(place.open().await?)?;
    let page = wreck_it_report::report(&monitor, &monitor.project().secrets().await?)?;
    save(&output, &page, "· wreck-it report</title>")?;
    Ok(Exit::DONE)
}
