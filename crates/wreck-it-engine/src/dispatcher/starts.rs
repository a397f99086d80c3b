//! Starts attempts.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{Event, Input, Outcome, Status, text};
use wreck_it_host::Result;
use wreck_it_store::Backlog;

use super::{Dispatcher, Flight};
use crate::attempt::{Attempt, Brief, InputSource};
use crate::prompt::Context;

/// After this many conflicts in a row, a task is worked on with nothing else in flight.
const CONFLICTS_BEFORE_RUNNING_ALONE: u32 = 2;
const FAILED_TASKS_IN_PROMPT: usize = 10;

pub(super) fn failed_tasks(backlog: &Backlog) -> Vec<usize> {
    let tasks = 0..backlog.plan().tasks().len();
    tasks.filter(|&task| backlog.record_of(task).status == Status::Failed).collect()
}

pub(super) fn later_checks(backlog: &Backlog) -> Arc<BTreeSet<String>> {
    let tasks = backlog.plan().tasks().iter().enumerate();
    let to_run = tasks.filter(|&(at, task)| {
        task.is_recurring() || backlog.record_of(at).status != Status::Completed
    });
    Arc::new(to_run.filter_map(|(_, task)| task.verify.clone()).collect())
}

impl Dispatcher<'_> {
    pub(super) async fn start_attempts(&mut self) -> Result<()> {
        let mut has_looked = false;
        while self.has_room() && Timestamp::now() >= self.hold_until {
            let Some(task) = self.schedule.ready().next() else { break };
            if !std::mem::replace(&mut has_looked, true) {
                // An edit or a `stop` from a moment ago must count.
                self.look_for_edits().await?;
                self.refresh_tip().await?;
                continue;
            }
            let wants_to_be_alone =
                self.backlog.record_of(task).conflicts >= CONFLICTS_BEFORE_RUNNING_ALONE;
            if wants_to_be_alone && !self.flights.is_empty() {
                break;
            }
            self.schedule.start(task);
            self.start(task, wants_to_be_alone).await?;
        }
        self.tip_is_fresh = false;
        Ok(())
    }

    pub(super) fn is_waiting_for_provider(&self) -> bool {
        self.has_room() && self.schedule.ready().next().is_some()
    }

    /// A commit that is being checked keeps its slot but not its job. With one job it keeps both,
    /// so that each task starts from the last. Twice the jobs bounds the slots when checks are slow.
    fn has_room(&self) -> bool {
        let agents = self.flights.values().filter(|flight| flight.has_agent).count();
        let most_in_flight = if self.jobs == 1 { 1 } else { self.jobs.saturating_mul(2) };
        self.stopping.is_none()
            && self.shop.config.iteration_limit().is_none_or(|limit| self.tally.attempts < limit)
            && agents < self.jobs
            && self.flights.len() < most_in_flight
            && !self.flights.values().any(|flight| flight.is_alone)
    }

    /// The user may have committed.
    async fn refresh_tip(&mut self) -> Result<()> {
        if !self.tip_is_fresh
            && !self.train.is_landing()
            && let Some(tip) = self.shop.target.tip().await?
        {
            self.train.move_tip(tip);
        }
        Ok(())
    }

    async fn start(&mut self, position: usize, is_alone: bool) -> Result<()> {
        let task = self.backlog.plan().tasks()[position].clone();
        if let Some(feature) = task.unsupported() {
            return self.backlog.record(Event::Notice {
                text: format!("{} is passed over: this version cannot run {feature}.", task.id),
            });
        }
        let (number, allowed) = (
            self.backlog.record_of(position).failures + 1,
            self.shop.config.attempts_allowed(&task),
        );
        self.tally.round.started.insert(task.id.clone());
        if number > allowed {
            return self.give_up_on(position);
        }
        let brief = self.brief(position)?;
        let slot = self.shop.pool.acquire().await?;
        let id = self.backlog.history().next_attempt();
        self.backlog.record(Event::AttemptStarted {
            task: task.id.clone(),
            attempt: id,
            number,
            allowed,
            base: brief.base.clone(),
        })?;
        self.tally.attempts += 1;

        let mut attempt = Box::new(Attempt::new(
            Arc::clone(self.shop),
            slot,
            id,
            task,
            number,
            self.events.0.clone(),
        ));
        let (task, cancel_stage) = (attempt.task.clone(), attempt.cancel.clone());
        self.flights.insert(
            id,
            Flight {
                task,
                parked: None,
                cancel_stage,
                has_agent: true,
                is_alone,
                landing: None,
                recalled: None,
            },
        );
        self.stages.spawn(async move {
            let stage = attempt.work(brief).await;
            (attempt, stage)
        });
        Ok(())
    }

    fn brief(&self, position: usize) -> Result<Brief> {
        let plan = self.backlog.plan();
        let task = &plan.tasks()[position];
        let failure = |&failed: &usize| {
            let task = &plan.tasks()[failed];
            let why = self
                .backlog
                .record_of(failed)
                .last_setback()
                .map(|setback| format!(" ({})", setback.reason));
            format!(
                "{}: {}{}",
                task.id,
                text::headline(&task.description, 100),
                why.unwrap_or_default()
            )
        };
        let context = Context {
            epics: plan
                .lineage(position)
                .skip(1)
                .map(|epic| plan.tasks()[epic].description.clone())
                .collect(),
            failed: self.failed.iter().rev().take(FAILED_TASKS_IN_PROMPT).map(failure).collect(),
            memory: self.memory.recall(task)?,
        };
        Ok(Brief {
            base: self.train.tip().clone(),
            resume: self.backlog.record_of(position).resume.clone(),
            inputs: task.inputs.iter().map(|input| self.source_of(input)).collect(),
            later_checks: Arc::clone(&self.later_checks),
            context,
        })
    }

    fn source_of(&self, input: &Input) -> InputSource {
        let attempts = self.backlog.history().task(&input.task).into_iter().flat_map(|record| {
            record.attempts.iter().filter(|attempt| attempt.fingerprint == record.fingerprint)
        });
        let produced =
            attempts.rev().find(|attempt| matches!(attempt.outcome, Outcome::Completed(_)));
        let mut outputs = self
            .backlog
            .plan()
            .task(&input.task)
            .into_iter()
            .flat_map(|producer| &producer.outputs);
        InputSource {
            input: input.clone(),
            stored: produced.map(|attempt| {
                self.shop.state.attempt(&input.task, attempt.id).output(&input.name)
            }),
            path: outputs
                .find(|output| output.name == input.name)
                .map(|output| output.path.trim_start_matches("./").into()),
        }
    }
}
