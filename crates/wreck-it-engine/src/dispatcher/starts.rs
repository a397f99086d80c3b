//! Starts attempts.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{AttemptId, CommitId, Event, Input, Outcome, Status, text};
use wreck_it_host::Result;
use wreck_it_scheduler::{Speculation, Start};
use wreck_it_store::Backlog;

use super::limits::named;
use super::{Dispatcher, Flight};
use crate::attempt::{Attempt, Brief, InputSource};
use crate::prompt::Context;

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
        while self.has_room() {
            let Some((start, agent)) = self.next_start() else { break };
            if !std::mem::replace(&mut has_looked, true) {
                // An edit or a `stop` from a moment ago must count.
                self.look_for_edits().await?;
                self.refresh_tip().await?;
                continue;
            }
            self.schedule.start(start.task);
            self.start(start, agent).await?;
        }
        self.tip_is_fresh = false;
        Ok(())
    }

    fn speculation(&self) -> Speculation {
        match (self.shop.config.speculate, self.jobs) {
            (Some(true), 1) => Speculation::OnEverything,
            (Some(true), _) => Speculation::OnDependencies,
            _ => Speculation::None,
        }
    }

    /// The next task, and the name of its agent.
    fn next_start(&self) -> Option<(Start, String)> {
        let (plan, now) = (self.backlog.plan(), Timestamp::now());
        let flight = |id| {
            let flight = self.flights.get(&id).filter(|flight| flight.recalled.is_none())?;
            Some((plan.position(&flight.task.id)?, &flight.rests_on[..]))
        };
        // With one job the order matters, so no task overtakes one whose agent is at a limit.
        let may_start = |&task: &usize| {
            self.has_its_files_free(&plan.tasks()[task].id)
                && (self.jobs == 1 || self.agent_for(task, now).is_some())
        };
        let start =
            self.speculation().next_start(&self.schedule, &self.train, flight, may_start)?;
        let agent = self.agent_for(start.task, now)?.to_owned();
        // With one job, each task starts from the last.
        (self.jobs > 1 || start.rests_on.len() == self.flights.len()).then_some((start, agent))
    }

    pub(super) fn is_waiting_for_provider(&self) -> bool {
        self.has_room() && self.schedule.ready().next().is_some()
    }

    /// A commit that is being checked keeps its slot but not its job. Twice the jobs bounds the
    /// slots when checks are slow.
    fn has_room(&self) -> bool {
        let agents = self.flights.values().filter(|flight| flight.has_agent).count();
        self.stopping.is_none()
            && self.shop.config.iteration_limit().is_none_or(|limit| self.tally.attempts < limit)
            && agents < self.jobs
            && self.flights.len() < self.jobs.saturating_mul(2)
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

    async fn start(
        &mut self,
        Start { task: position, base, rests_on, sees }: Start,
        agent: String,
    ) -> Result<()> {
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
        let brief = self.brief(position, &agent, base, &rests_on)?;
        let slot = self.shop.pool.acquire().await?;
        let id = self.backlog.history().next_attempt();
        self.backlog.record(Event::AttemptStarted {
            task: task.id.clone(),
            attempt: id,
            number,
            allowed,
            base: brief.base.clone(),
            agent: named(&agent),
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
                agent,
                has_agent: true,
                rests_on,
                sees,
                was_misled: false,
                deferred: None,
                files: self.contested.get(&attempt.task.id).cloned().unwrap_or_default(),
                awaits_boarding: false,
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

    fn brief(
        &self,
        position: usize,
        agent: &str,
        base: CommitId,
        rests_on: &[AttemptId],
    ) -> Result<Brief> {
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
            agent: agent.to_owned(),
            base,
            resume: self.backlog.record_of(position).resume.clone(),
            inputs: task.inputs.iter().map(|input| self.source_of(input, rests_on)).collect(),
            later_checks: Arc::clone(&self.later_checks),
            context,
        })
    }

    fn source_of(&self, input: &Input, rests_on: &[AttemptId]) -> InputSource {
        let attempts = self.backlog.history().task(&input.task).into_iter().flat_map(|record| {
            record.attempts.iter().filter(|attempt| attempt.fingerprint == record.fingerprint)
        });
        let produced = attempts.rev().find(|attempt| {
            matches!(attempt.outcome, Outcome::Completed(_)) || rests_on.contains(&attempt.id)
        });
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
