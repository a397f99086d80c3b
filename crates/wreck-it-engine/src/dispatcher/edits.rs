//! Takes in what people do during a run, and keeps an untracked task file up to date.

use std::time::{Duration, Instant};

use wreck_it_core::{Command, Event, Problem, Role, StopReason};
use wreck_it_host::{Error, Result};

use super::starts::{failed_tasks, later_checks};
use super::{Dispatcher, Flight};
use crate::attempt::interruption;

/// Statuses are written at most this often, and so that writing takes a twentieth of the time at most.
const WRITE_INTERVAL: Duration = Duration::from_millis(250);
const WRITE_SHARE: u32 = 20;

impl Dispatcher<'_> {
    pub(super) async fn tick(&mut self) -> Result<()> {
        self.look_for_edits().await?;
        let started = Instant::now();
        if started >= self.next_write
            && self.writes_as_it_goes()?
            && !self.backlog.source_was_touched()
        {
            match self.backlog.write_statuses() {
                // The file is broken or read-only. The journal has the statuses, and closing says so.
                Ok(()) | Err(Error::Problem(_)) => {}
                Err(error) => return Err(error),
            }
            self.look_for_edits().await?;
            self.next_write = Instant::now() + WRITE_INTERVAL.max(started.elapsed() * WRITE_SHARE);
        }
        Ok(())
    }

    /// A tracked file is written when the run ends, so that the checkout stays clean meanwhile.
    fn writes_as_it_goes(&self) -> Result<bool> {
        match &self.shop.sharing {
            Some(sharing) => Ok(sharing.has_source && !self.backlog.was_overtaken()),
            None => Ok(self.shop.tracked_source(self.train.tip())?.is_empty()),
        }
    }

    /// Reads the task file and the inbox, and says whether the plan changed.
    pub(super) async fn look_for_edits(&mut self) -> Result<bool> {
        let mut changed =
            self.backlog.source_was_touched() && self.source_is_ours().await? && self.reread()?;
        if self.inbox.has_mail() {
            for command in self.backlog.serve(&self.inbox, self.writes_as_it_goes()?)? {
                self.obey(&command)?;
                changed = true;
            }
        }
        if changed {
            self.reschedule()?;
        }
        Ok(changed)
    }

    /// The backlog has seen to all other commands.
    fn obey(&mut self, command: &Command) -> Result<()> {
        match command {
            Command::Stop => {
                self.stop(StopReason::Stopped);
                self.backlog.record(Event::Stopping)
            }
            Command::Pause if !self.is_paused() => self.backlog.record(Event::Paused),
            Command::Resume if self.is_paused() => self.backlog.record(Event::Resumed),
            _ => Ok(()),
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.backlog.history().runs().last().is_some_and(|run| run.is_paused)
    }

    /// While the user is on another branch, a tracked task file is that branch's.
    async fn source_is_ours(&self) -> Result<bool> {
        Ok(self.writes_as_it_goes()?
            || self.shop.repo.current_branch().await?.as_ref() == Some(&self.shop.target.home))
    }

    fn reread(&mut self) -> Result<bool> {
        match self.backlog.refresh() {
            Err(Error::Problem(Problem { message, .. })) => {
                let text =
                    format!("The run goes on with the tasks as they were, because {message}.");
                self.backlog.record(Event::Notice { text }).map(|()| false)
            }
            other => other,
        }
    }

    pub(super) fn reschedule(&mut self) -> Result<()> {
        self.schedule = self.tally.round.open(self.backlog)?;
        self.failed = failed_tasks(self.backlog);
        self.ask_about_ended_errands();
        self.later_checks = later_checks(self.backlog);
        let (plan, history) = (self.backlog.plan(), self.backlog.history());
        let is_wanted = |(id, Flight { task, .. }): &(&_, &Flight)| {
            let still_stands = |now: usize| {
                !self.schedule.is_put_aside(now) && plan.tasks()[now].has_terms_of(task)
            };
            task.role == Role::Planner
                || history.task(&task.id).is_some_and(|record| record.active == Some(**id))
                    && plan.position(&task.id).is_some_and(still_stands)
        };
        let wanted: Vec<_> = self.flights.iter().filter(is_wanted).map(|(&id, _)| id).collect();
        self.recall(&interruption("the task was changed meanwhile"), |id, _| !wanted.contains(&id));
        Ok(())
    }
}
