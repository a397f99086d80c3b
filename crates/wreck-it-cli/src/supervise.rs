//! Carries a run out, on the screen or as a log, with its signals and notifications.

use std::io::IsTerminal;

use wreck_it_cloud::Tracker;
use wreck_it_core::{Command, Entry, Event, Problem, SetbackKind, Spent};
use wreck_it_engine::{Ending, Project, Run, Scope};
use wreck_it_host::signals;
use wreck_it_report::Notifier;
use wreck_it_tui::{Screen, Seat, Wish};

use crate::args::Place;
use crate::exit::Refusal;
use crate::settings::Settings;
use crate::view::{self, Format, Log, Terminal};

pub(crate) async fn prepare(
    mut project: Project,
    settings: &Settings,
    scope: Scope,
    is_dry: bool,
) -> Result<Run, Refusal> {
    project.require_repository()?;
    if !is_dry {
        project.repair_checkout().await?;
    }
    let team = settings.clone().apply(&mut project);
    Ok(Run::prepare(project, team, scope).await?)
}

pub(crate) fn interruption() -> Result<impl Future<Output = i32>, Problem> {
    signals::interruption().map_err(|error| {
        Problem::new(format!("cannot listen for signals: {error}"), "Run it again.")
    })
}

pub(crate) fn warn(text: String) {
    Terminal::stderr().line(&format!("warning: {text}"));
}

/// Submits a command that changes a status, of which webhooks are to hear.
pub(crate) async fn submit_and_tell(project: &Project, command: &Command) -> Result<(), Problem> {
    let mut project = project.clone();
    let audience = Audience::gather(&mut project).await?;
    let submitted = project.submit(command).await;
    audience.flush().await;
    submitted
}

/// All who are told of what this process records outside a run of its own.
pub(crate) struct Audience {
    pub(crate) notifier: Notifier,
    tracker: Option<Tracker>,
}

impl Audience {
    pub(crate) async fn gather(project: &mut Project) -> Result<Self, Problem> {
        let notifier = Notifier::start(project, warn)?;
        // A status is set whether or not GitHub can be told.
        Ok(Self { notifier, tracker: crate::github::track(project).await.unwrap_or_default() })
    }

    pub(crate) async fn flush(self) {
        self.notifier.flush().await;
        if let Some(tracker) = self.tracker {
            tracker.flush().await;
        }
    }
}

/// How a run is to be shown.
pub(crate) struct Showing<'a> {
    pub(crate) place: &'a Place,
    pub(crate) format: Format,
    pub(crate) is_headless: bool,
    pub(crate) notifier: Option<Notifier>,
}

impl Showing<'_> {
    /// Shows a run and then its summary. `again` prepares another, should the person at the screen ask.
    pub(crate) async fn show(
        self,
        run: Run,
        again: impl AsyncFn(Spent) -> Result<Run, Refusal>,
    ) -> Result<Ending, Refusal> {
        let Self { place, format, is_headless, notifier } = self;
        let ending = if !is_headless && format == Format::Text && wreck_it_host::is_interactive() {
            let (project, signal) = (run.project().clone(), interruption()?);
            let screen = Screen::open(project.clone(), Seat::Owner)?;
            notifier.iter().for_each(|notifier| notifier.warn_through(screen.warner()));
            let mut ending = on_screen(screen, signal, run, again).await?;
            notifier.iter().for_each(|notifier| notifier.warn_through(warn));
            // Tasks may have been retried or skipped since the run ended.
            ending.overview = project.overview().unwrap_or(ending.overview);
            ending
        } else {
            let (mut log, bell) =
                (Log { terminal: Terminal::stdout().plain_if(is_headless), format }, bell(&run));
            let listener = Box::new(move |entry: &_, _: &_, _: &_| {
                log.write(entry);
                bell(entry);
            });
            run.execute(listener, interruption()?).await?
        };
        let mut terminal = if format == Format::Json {
            Terminal::stderr()
        } else {
            Terminal::stdout().plain_if(is_headless)
        };
        view::summary(&mut terminal, &ending, place);
        terminal.flush();
        if let Some(notifier) = notifier {
            notifier.flush().await;
        }
        Ok(ending)
    }
}

fn bell(run: &Run) -> impl Fn(&Entry) + use<> {
    let is_wanted = run.project().config.bell != Some(false) && std::io::stdout().is_terminal();
    move |Entry { event, .. }| {
        let is_question = matches!(event, Event::AttemptEnded { setback, .. } if setback.kind == SetbackKind::Question);
        if is_wanted && (is_question || matches!(event, Event::RunEnded { .. })) {
            Terminal::stdout().ring();
        }
    }
}

async fn on_screen(
    mut screen: Screen,
    signal: impl Future<Output = i32>,
    mut run: Run,
    again: impl AsyncFn(Spent) -> Result<Run, Refusal>,
) -> Result<Ending, Problem> {
    let (mut signal, mut earlier) = (std::pin::pin!(signal), None);
    loop {
        let (bell, mut is_leaving) = (bell(&run), false);
        let leaving = async {
            let number = tokio::select! { number = &mut signal => number, () = screen.quit() => signals::INTERRUPT };
            is_leaving = true;
            number
        };
        let ending = run.execute(Box::new(move |entry, _, _| bell(entry)), leaving).await?;
        let ending = earlier.into_iter().fold(ending, Ending::after);
        run = loop {
            if is_leaving
                || tokio::select! { _ = &mut signal => true, wish = screen.wish() => wish == Wish::Quit }
            {
                return Ok(ending);
            }
            match again(ending.spent).await {
                Ok(run) => break run,
                Err(refusal) => screen.warner()(refusal.problem().with_fix()),
            }
        };
        earlier = Some(ending);
    }
}
