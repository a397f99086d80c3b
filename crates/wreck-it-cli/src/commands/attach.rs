//! `wreck-it attach`

use wreck_it_core::Problem;
use wreck_it_tui::{Screen, Seat};

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::supervise;
use crate::view::{self, Terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
}

pub(crate) async fn execute(Args { place }: Args) -> Outcome {
    let mut project = place.open().await?;
    project.require_repository()?;
    match project.runner() {
        // The run may still be planning its first tasks.
        Some(_) => project.allow_new_source(),
        None => drop(project.overview()?),
    }
    if !wreck_it_host::is_interactive() {
        return Err(Problem::new(
            "attach needs a terminal",
            format!("Use `{}`.", place.suggest("status", None)),
        )
        .into());
    }
    let signal = supervise::interruption()?;
    let audience = supervise::Audience::gather(&mut project).await?;
    let mut screen = Screen::open(project.clone(), Seat::Guest)?;
    audience.notifier.warn_through(screen.warner());
    tokio::select! { _ = signal => {}, _ = screen.wish() => {} }
    drop(screen);
    audience.notifier.warn_through(supervise::warn);
    audience.flush().await;
    if project.overview().is_ok_and(|overview| overview.is_paused) {
        let mut terminal = Terminal::stdout();
        terminal.line("The run is still paused.");
        view::advice(
            &mut terminal,
            &[(place.suggest("attach", None), "then press Space to resume it")],
        );
    }
    Ok(Exit::DONE)
}
