//! Carries a run out, on the screen or as a log, with its signals and notifications.

use std::io::IsTerminal;
use std::sync::Arc;

use tokio::sync::watch;
use wreck_it_core::{Entry, Event, Problem, SetbackKind};
use wreck_it_engine::{Ending, Listener, Project, Run, Scope};
use wreck_it_host::signals;
use wreck_it_report::{Notifier, Receivers};
use wreck_it_tui::{Screen, Seat, Wish};

use crate::args::Place;
use crate::exit::{Exit, Outcome, Refusal};
use crate::settings::Settings;
use crate::view::{self, Format, Log, Terminal};

/// A run that is ready to start, and who is to be told of it.
pub(crate) struct Job {
    pub(crate) run: Run,
    pub(crate) receivers: Receivers,
}

impl Job {
    pub(crate) async fn prepare(
        mut project: Project,
        settings: &Settings,
        scope: Scope,
        is_dry: bool,
    ) -> Result<Self, Refusal> {
        project.require_repository()?;
        if !is_dry {
            project.repair_checkout().await?;
        }
        let (receivers, team) =
            (Receivers::of(&project)?, settings.clone().apply(&mut project.config));
        Ok(Self { run: Run::prepare(project, team, scope).await?, receivers })
    }

    pub(crate) async fn carry_out(
        self,
        listener: Listener,
        interruption: impl Future<Output = i32>,
        warn: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Ending, Problem> {
        let notifier = Notifier::start(self.receivers, Arc::new(warn));
        let listener = notifier.overhear(self.run.secrets(), listener);
        let ending = self.run.execute(listener, interruption).await;
        notifier.flush().await;
        ending
    }

    fn bell(&self) -> impl Fn(&Entry) + use<> {
        let is_wanted =
            self.run.project().config.bell != Some(false) && std::io::stdout().is_terminal();
        move |Entry { event, .. }| {
            let is_question = matches!(event, Event::AttemptEnded { setback, .. } if setback.kind == SetbackKind::Question);
            if is_wanted && (is_question || matches!(event, Event::RunEnded { .. })) {
                Terminal::stdout().ring();
            }
        }
    }
}

pub(crate) fn interruption() -> Result<impl Future<Output = i32>, Problem> {
    signals::interruption().map_err(|error| {
        Problem::new(format!("cannot listen for signals: {error}"), "Run it again.")
    })
}

pub(crate) fn warn(text: String) {
    Terminal::stderr().line(&format!("warning: {text}"));
}

/// Shows a run and then its summary. `again` prepares another, should the person at the screen ask.
pub(crate) async fn show(
    job: Job,
    again: impl AsyncFn() -> Result<Job, Refusal>,
    place: &Place,
    format: Format,
    is_headless: bool,
) -> Outcome {
    let ending = if !is_headless && format == Format::Text && wreck_it_host::is_interactive() {
        on_screen(job, again).await?
    } else {
        let (mut log, bell) =
            (Log { terminal: Terminal::stdout().plain_if(is_headless), format }, job.bell());
        let listener = Box::new(move |entry: &_, _: &_, _: &_| {
            log.write(entry);
            bell(entry);
        });
        job.carry_out(listener, interruption()?, warn).await?
    };
    let mut terminal = if format == Format::Json {
        Terminal::stderr()
    } else {
        Terminal::stdout().plain_if(is_headless)
    };
    view::summary(&mut terminal, &ending, place);
    Ok(Exit::of(&ending))
}

async fn on_screen(
    mut job: Job,
    again: impl AsyncFn() -> Result<Job, Refusal>,
) -> Result<Ending, Refusal> {
    let (project, mut signal) = (job.run.project().clone(), Box::pin(interruption()?));
    let mut screen = Screen::open(project.clone(), Seat::Owner)?;
    let (warnings, mut earlier) = (watch::Sender::new(Vec::new()), None);
    let (mut ending, left) = 'runs: loop {
        let (bell, on_screen, kept) = (job.bell(), screen.warner(), warnings.clone());
        let warn = move |text: String| {
            kept.send_modify(|all| all.push(text.clone()));
            on_screen(text);
        };
        let mut left = None;
        let leaving = async {
            let (number, outcome) = tokio::select! {
                number = &mut signal => (number, Ok(())),
                outcome = screen.quit() => (signals::INTERRUPT, outcome),
            };
            left = Some(outcome);
            number
        };
        let mut ending =
            job.carry_out(Box::new(move |entry, _, _| bell(entry)), leaving, warn).await?;
        if let Some(earlier) = earlier.take() {
            ending = ending.after(earlier);
        }
        job = loop {
            let wish = match left.take() {
                Some(outcome) => outcome.map(|()| Wish::Quit),
                None => {
                    tokio::select! { _ = &mut signal => Ok(Wish::Quit), wish = screen.wish() => wish }
                }
            };
            if wish != Ok(Wish::RunAgain) {
                break 'runs (ending, wish);
            }
            match again().await {
                Ok(job) => break job,
                Err(refusal) => screen.warner()(refusal.problem().with_fix()),
            }
        };
        earlier = Some(ending);
    };
    drop(screen);
    warnings
        .borrow()
        .iter()
        .cloned()
        .chain(left.err().map(|problem| problem.message))
        .for_each(warn);
    // Tasks may have been retried or skipped since the run ended.
    ending.overview = project.overview().unwrap_or(ending.overview);
    Ok(ending)
}
