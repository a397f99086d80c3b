//! `wreck-it template`

use std::path::PathBuf;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::templates::{self, TEMPLATES};
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR", global = true)]
    work_dir: Option<PathBuf>,

    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the templates
    List,
    /// Add a template's ralphs to the settings, and its task files to the state branch
    Apply { name: String },
}

pub(crate) async fn execute(Args { work_dir, action }: Args) -> Outcome {
    let Action::Apply { name } = action else {
        TEMPLATES
            .iter()
            .for_each(|it| Terminal::stdout().line(&format!("{}  {}", it.name, it.about)));
        return Ok(Exit::DONE);
    };
    let place = Place { work_dir, ..Place::default() };
    templates::named(&name)?.apply(&place.open_quietly(false).await?).await?;
    let steps = [
        (place.suggest("run --ralph all", None), "give each ralph a turn on this machine"),
        (place.suggest("install", None), "or add workflows that run them on GitHub"),
    ];
    view::advice(&mut Terminal::stdout(), &steps);
    Ok(Exit::DONE)
}
