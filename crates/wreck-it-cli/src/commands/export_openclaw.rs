//! `wreck-it export-openclaw`

use std::path::PathBuf;

use wreck_it_engine::Monitor;
use wreck_it_host::IoContext;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::output::save;
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The JSON file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The name of the workflow
    #[arg(long, value_name = "NAME", default_value = "wreck-it run")]
    workflow_name: String,
}

pub(crate) async fn execute(Args { place, output, workflow_name }: Args) -> Outcome {
    let monitor = Monitor::open(place.open().await?)?;
    let export = wreck_it_report::export_openclaw(&monitor, &workflow_name).await?;
    match output {
        Some(path) => save(
            &path,
            &(serde_json::to_string_pretty(&export).doing("write", &path)? + "\n"),
            "\"exported_at\"",
        )?,
        None => Terminal::stdout().json(&export, true),
    }
    Ok(Exit::DONE)
}
