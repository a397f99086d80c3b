//! `wreck-it clean`

use std::path::PathBuf;

use wreck_it_core::text;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A folder of the checkout [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
}

pub(crate) async fn execute(Args { work_dir }: Args) -> Outcome {
    let (removed, in_use) =
        Place { work_dir, ..Place::default() }.open_quietly(false).await?.clean().await?;
    let mut terminal = Terminal::stdout();
    terminal.line(&format!(
        "Removed {}. History and kept attempts stay.",
        text::count(removed, "slot")
    ));
    if in_use > 0 {
        terminal.line(&format!("Left {} that a run is using.", text::count(in_use, "slot")));
    }
    Ok(Exit::DONE)
}
