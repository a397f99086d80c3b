//! `wreck-it demo`: the real loop, on a sample repository, with a scripted agent.

mod agent;

use std::path::Path;
use std::sync::Arc;

use wreck_it_core::{Problem, Spent, Team};
use wreck_it_engine::{Run, Scope};
use wreck_it_host::process::Program;
use wreck_it_host::{IoContext, files};

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::supervise::Showing;
use crate::view::{self, Format, Terminal};

const PROJECT: &[(&str, &str)] = &[
    ("README.md", "# Temperatures\n\nConversions, as shell functions.\n"),
    ("check.sh", include_str!("project/check.sh")),
    ("tasks.json", include_str!("project/tasks.json")),
    (".wreck-it/config.toml", "verify_command = \"sh check.sh\"\nslots_dir = \"../slots\"\n"),
];

/// The sample repository owes nothing to the user's identity, hooks or signing key.
const GIT_SETUP: &[&str] = &[
    "init --quiet --initial-branch=main",
    "config user.name Demo",
    "config user.email demo@example.com",
    "config commit.gpgSign false",
    "config core.hooksPath .git/no-hooks",
    "add --force .",
    "commit --quiet --message=Start",
];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print plain lines, and do not take the terminal over
    #[arg(long)]
    headless: bool,
}

pub(crate) async fn execute(args: Args) -> Outcome {
    wreck_it_host::git::Repo::require_recent_git(&std::env::temp_dir()).await?;
    let folder = tempfile::Builder::new()
        .prefix("wreck-it-demo-")
        .tempdir()
        .doing("create a folder in", &std::env::temp_dir())?;
    let repo = folder.path().join("temperatures");
    create_repository(&repo).await?;
    // It stays, for the user to look at.
    let _ = folder.keep();

    let mut terminal = Terminal::stdout().plain_if(args.headless);
    terminal.line(&format!("A sample repository is in {}.", repo.display()));
    terminal
        .line("The agent is scripted. The slots, checks and commits are real. Its first try at");
    terminal.line("`fahrenheit` is wrong, and it will say that all tests pass.");
    terminal.line("");
    terminal.flush();

    let place = Place { work_dir: Some(repo), ..Place::default() };
    let prepare = async |earlier| {
        let team = Team::new(Arc::new(agent::Scripted));
        Ok(Run::prepare(place.open().await?, team, Scope { earlier, ..Scope::default() }).await?)
    };
    let showing =
        Showing { place: &place, format: Format::Text, is_headless: args.headless, notifier: None };
    let exit = Exit::of(&showing.show(prepare(Spent::default()).await?, prepare).await?);
    if exit == Exit::DONE {
        terminal.line(&format!(
            "  {}  # see the wrong try, and how it was caught",
            place.suggest("show fahrenheit", None)
        ));
        let steps = [
            ("wreck-it init".to_owned(), "write tasks.json, then put your tasks in it"),
            ("wreck-it run".to_owned(), "with the agent or key that you have"),
            (
                "wreck-it run --agent-command 'my-agent'".to_owned(),
                "with any command that reads a prompt on stdin",
            ),
        ];
        view::advice_titled(
            &mut terminal,
            "To do the same with your own agent, in your own repository:",
            &steps,
        );
    }
    Ok(exit)
}

async fn create_repository(repo: &Path) -> Result<(), Problem> {
    PROJECT.iter().try_for_each(|(name, text)| files::write(&repo.join(name), text))?;
    for command in GIT_SETUP {
        let output = Program::new("git").args(command.split(' ')).dir(repo).output().await?;
        if !output.status.success() {
            let message = format!(
                "`git {command}` failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
            return Err(Problem::new(message, "Put that right, then run the demo again."));
        }
    }
    Ok(())
}
