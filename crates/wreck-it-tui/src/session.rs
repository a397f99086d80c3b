//! The thread that reads keys and draws, and the handle by which its owner talks to it.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ratatui::crossterm::event;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use wreck_it_core::{Command, CommitId, Problem};
use wreck_it_engine::words::Tone;
use wreck_it_engine::{Monitor, Project};

use crate::app::{App, Effect};
use crate::terminal::{self, Canvas};
use crate::{Seat, draw};

/// How often the journal and the selected output are looked at.
const TICK: Duration = Duration::from_millis(100);
/// A large backlog is looked at less often, so that this takes a tenth of the time at most.
const REFRESH_SHARE: u32 = 10;

/// What the person at the screen wants of its owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wish {
    Quit,
    RunAgain,
}

/// Dropping it gives the terminal back.
pub struct Screen {
    wishes: UnboundedReceiver<Wish>,
    news: Sender<News>,
}

enum News {
    Remark(Tone, String),
    Diff(CommitId, String),
}

impl Screen {
    pub fn open(project: Project, seat: Seat) -> Result<Self, Problem> {
        let canvas = Canvas::take().map_err(|error| {
            Problem::new(
                format!("the terminal cannot be used: {error}"),
                "Use `wreck-it run --headless`.",
            )
        })?;
        let ((wishing, wishes), (news, inbox), (commands, queue)) =
            (unbounded_channel(), mpsc::channel(), unbounded_channel());
        tokio::spawn(submit_in_order(project.clone(), queue, news.clone()));
        let app = App::new(Monitor::new(project), seat);
        let session =
            Session { app, runtime: Handle::current(), news: news.clone(), wishing, commands };
        // It ends when the terminal is given back, or is lost. Its owner learns that from its silence.
        std::thread::spawn(move || session.run(canvas, &inbox));
        Ok(Self { wishes, news })
    }

    /// With the terminal lost, that is to quit.
    pub async fn wish(&mut self) -> Wish {
        self.wishes.recv().await.unwrap_or(Wish::Quit)
    }

    /// Waits for a person to quit. A lost terminal is not that: a run ends by its own hang-up signal,
    /// or was meant to outlive it.
    pub async fn quit(&mut self) {
        while let Some(wish) = self.wishes.recv().await {
            if wish == Wish::Quit {
                return;
            }
        }
        std::future::pending().await
    }

    /// Shows a warning in the last line.
    pub fn warner(&self) -> impl Fn(String) + Send + Sync + use<> {
        let news = self.news.clone();
        move |text| drop(news.send(News::Remark(Tone::Bad, text)))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        terminal::give_back();
    }
}

async fn submit_in_order(
    project: Project,
    mut queue: UnboundedReceiver<(Command, String)>,
    news: Sender<News>,
) {
    while let Some((command, done)) = queue.recv().await {
        let _ = news.send(match project.submit(&command).await {
            Ok(()) => News::Remark(Tone::Plain, done),
            Err(problem) => News::Remark(Tone::Bad, problem.with_fix()),
        });
    }
}

struct Session {
    app: App,
    runtime: Handle,
    news: Sender<News>,
    wishing: UnboundedSender<Wish>,
    commands: UnboundedSender<(Command, String)>,
}

impl Session {
    fn run(mut self, mut canvas: Canvas, inbox: &Receiver<News>) -> io::Result<()> {
        let (mut next_refresh, mut drawn_at, mut is_stale) = (Instant::now(), 0, true);
        while terminal::is_taken() {
            let started = Instant::now();
            if started >= next_refresh {
                is_stale |= self.app.refresh();
                next_refresh = started + TICK.max(started.elapsed() * REFRESH_SHARE);
            }
            for news in inbox.try_iter() {
                is_stale = true;
                match news {
                    News::Remark(tone, text) => {
                        self.app.remark = Some((tone, text)).filter(|(_, text)| !text.is_empty())
                    }
                    News::Diff(commit, diff) => self.app.pane.take_diff(&commit, &diff),
                }
            }
            is_stale |= self.app.load_pane();
            std::mem::take(&mut self.app.effects)
                .into_iter()
                .for_each(|effect| self.carry_out(effect));
            let now = Timestamp::now();
            // Clocks move only while a run is going.
            if std::mem::take(&mut is_stale) || self.app.is_live() && now.as_second() != drawn_at {
                canvas.draw(|frame| draw::screen(frame, &mut self.app, now))?;
                drawn_at = now.as_second();
            }
            // Reading keys from a terminal that has gone would spin for ever.
            wreck_it_host::wait_for_keys(TICK)?;
            while event::poll(Duration::ZERO)? && terminal::is_taken() {
                self.app.handle(event::read()?);
                is_stale = true;
            }
        }
        Ok(())
    }

    fn carry_out(&self, effect: Effect) {
        let (project, news) = (self.app.monitor.project().clone(), self.news.clone());
        match effect {
            Effect::Wish(wish) => drop(self.wishing.send(wish)),
            Effect::Submit(command, done) => drop(self.commands.send((command, done))),
            Effect::FetchDiff(commit) => drop(self.runtime.spawn(async move {
                let diff =
                    project.diff(&commit).await.unwrap_or_else(|problem| Some(problem.with_fix()));
                let _ = news.send(News::Diff(
                    commit,
                    diff.unwrap_or_else(|| "git no longer has this commit.".to_owned()),
                ));
            })),
        }
    }
}
