//! `wreck-it install`

use std::path::PathBuf;

use wreck_it_core::Problem;
use wreck_it_host::files;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::github::{HELD_WORKFLOWS, TO_RELEASE};
use crate::templates::TEMPLATES;
use crate::view::{self, Terminal, Tone};

const FILES: &[(&str, &str)] = &[
    (".wreck-it/plans/README.md", include_str!("../../templates/plans/README.md")),
    (".github/workflows/ralph.yml", include_str!("../../templates/workflows/ralph.yml")),
    (".github/workflows/plan.yml", include_str!("../../templates/workflows/plan.yml")),
];
/// Where the workflows take wreck-it from, unless this build knows where it came from.
const REPOSITORY_VARIABLE: &str = "${{ vars.WRECK_IT_REPOSITORY }}";

const REF_VARIABLE: &str = "${{ vars.WRECK_IT_REF }}";
const RELEASE: &str = concat!("v", env!("CARGO_PKG_VERSION"));

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The repository's folder [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
}

pub(crate) async fn execute(Args { work_dir }: Args) -> Outcome {
    let place = Place { work_dir, ..Place::default() };
    let project = place.open_quietly(false).await?;
    let root = &project.repository()?.root;
    if project.work_dir() != root {
        let fix = format!("Run it in {}.", root.display());
        return Err(
            Problem::new("GitHub finds workflows only at the top of a repository", fix).into()
        );
    }
    TEMPLATES[0].apply(&project).await?;
    let home = option_env!("WRECK_IT_REPOSITORY").filter(|home| !home.is_empty());
    let mut terminal = Terminal::stdout();
    for (name, text) in FILES {
        if files::occupied(&root.join(name)) {
            terminal.line(&format!("{name} was there already, and was left as it is."));
        } else {
            let pinned =
                |home| text.replace(REPOSITORY_VARIABLE, home).replace(REF_VARIABLE, RELEASE);
            project.create(name.as_ref(), &home.map_or((*text).to_owned(), pinned))?;
            terminal.line(&format!("Wrote {name}."));
        }
    }
    terminal.line("");
    terminal.styled(Tone::Heading, "Once this is pushed, code is merged that no person has read:");
    [
        "  Every 30 minutes, a job merges each finished pull request of GitHub's cloud agent that passes CI and your checks.",
        "  Agents choose the work: docs once a day, and up to 5 new tasks a day, 2 at a time. Each is billed to your Copilot plan.",
        "  To read them first, have the branch's rules require a review.",
        "",
    ]
    .iter()
    .for_each(|line| terminal.line(line));
    terminal.line(&format!("By default, {HELD_WORKFLOWS}. {TO_RELEASE}"));
    let mut steps =
        vec![("gh secret set PAT_TOKEN".to_owned(), "a personal access token with the repo scope")];
    if home.is_none() {
        terminal.line("This build does not know which repository wreck-it is in, so the workflows read that from a variable.");
        steps.push((
            "gh variable set WRECK_IT_REPOSITORY".to_owned(),
            "the OWNER/NAME that you got wreck-it from",
        ));
        steps.push((
            format!("gh variable set WRECK_IT_REF --body {RELEASE}"),
            "or each job builds whatever is newest there",
        ));
    }
    steps.push((place.git("git add .wreck-it .github"), "then commit and push"));
    view::advice(&mut terminal, &steps);
    Ok(Exit::DONE)
}
