//! `wreck-it unstuck`

use wreck_it_cloud::Deed;
use wreck_it_engine::Project;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::github;
use crate::view::Terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<std::path::PathBuf>,
}

pub(crate) async fn execute(Args { work_dir }: Args) -> Outcome {
    mend(&Place { work_dir, ..Place::default() }.open_quietly(false).await?).await
}

pub(super) async fn mend(project: &Project) -> Outcome {
    let (github, mut found) = (github::connect(project).await?, 0);
    let mut tell = |deed: Option<Deed>| {
        if let Some(deed) = deed {
            found += 1;
            report(&deed, "has failing checks");
        }
    };
    for pull in github.open_pulls().await? {
        tell(github.ask_to_mend_checks(&pull, &project.config).await?);
    }
    tell(github.ask_to_mend_default_branch(&project.config).await?);
    if found == 0 {
        Terminal::stdout().line(&format!("Nothing in {} has failing checks.", github.slug()));
    }
    Ok(Exit::DONE)
}

pub(super) fn report(Deed { subject, is_new }: &Deed, trouble: &str) {
    let deed =
        if *is_new { "The agent was asked to mend it" } else { "The agent has been asked already" };
    Terminal::stdout().line(&format!("{subject} {trouble}. {deed}."));
}
