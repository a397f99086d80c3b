//! Starts attempts.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{AttemptId, Event, Role, Runtime, Status, Task};
use wreck_it_host::Result;
use wreck_it_scheduler::{Speculation, Start};
use wreck_it_store::Backlog;

use super::{Dispatcher, Flight};
use crate::attempt::{Attempt, Brief, Cast};
use crate::named;

pub(super) fn failed_tasks(backlog: &Backlog) -> Vec<usize> {
    let tasks = 0..backlog.plan().tasks().len();
    tasks.filter(|&task| backlog.record_of(task).status == Status::Failed).collect()
}

pub(super) fn later_checks(backlog: &Backlog) -> Arc<BTreeSet<String>> {
    let tasks = backlog.plan().tasks().iter().enumerate();
    let to_run = tasks.filter(|&(at, task)| {
        task.is_recurring() || backlog.record_of(at).status != Status::Completed
    });
    Arc::new(to_run.filter_map(|(_, task)| task.users_verify().cloned()).collect())
}

impl Dispatcher<'_> {
    pub(super) async fn start_attempts(&mut self) -> Result<()> {
        if self.goal.is_some() {
            return self.start_planner().await;
        }
        let mut has_looked = false;
        while self.has_room() && !self.is_paused() {
            let Some((start, cast)) = self.next_start() else { break };
            if !std::mem::replace(&mut has_looked, true) {
                // An edit or a `stop` from a moment ago must count.
                self.look_for_edits().await?;
                self.refresh_tip().await?;
                continue;
            }
            self.schedule.start(start.task);
            self.start(start, cast).await?;
        }
        self.tip_is_fresh = false;
        Ok(())
    }

    fn speculation(&self) -> Speculation {
        // An agent elsewhere can start only from what has been pushed.
        let speculates = self.shop.config.speculate.filter(|_| self.shop.sharing.is_none());
        match (speculates, self.jobs) {
            (Some(true), 1) => Speculation::OnEverything,
            (Some(true), _) => Speculation::OnDependencies,
            _ => Speculation::None,
        }
    }

    /// The next task, and who is to work on it.
    fn next_start(&self) -> Option<(Start, Cast)> {
        let (plan, now) = (self.backlog.plan(), Timestamp::now());
        let flight = |id| {
            let flight = self.flights.get(&id).filter(|flight| flight.recalled.is_none())?;
            Some((plan.position(&flight.task.id)?, &flight.rests_on[..]))
        };
        // With one job the order matters, so no task overtakes one whose agent is at a limit.
        let may_start = |&task: &usize| {
            self.has_its_files_free(&plan.tasks()[task].id)
                && self.backlog.record_of(task).errand.is_none()
                && (self.jobs == 1 || self.cast_for(task, now).is_ok())
        };
        let start =
            self.speculation().next_start(&self.schedule, &self.train, flight, may_start)?;
        let cast = self.cast_for(start.task, now).ok()?;
        // With one job, each task starts from the last.
        (self.jobs > 1 || start.rests_on.len() == self.flights.len()).then_some((start, cast))
    }

    /// Whether there is work to start once a pause, or an agent's limit, has ended.
    pub(super) fn is_held_back(&self) -> bool {
        self.has_room() && self.has_work()
    }

    pub(super) fn has_work(&self) -> bool {
        self.goal.is_some() || self.schedule.ready().next().is_some()
    }

    /// A commit that is being checked keeps its slot but not its job. Twice the jobs bounds the
    /// slots when checks are slow.
    fn has_room(&self) -> bool {
        let agents =
            self.flights.values().filter(|flight| flight.has_agent && !flight.is_a_visit).count()
                + self.live_errands();
        let has_had_its_turn = self.tally.round.is_single
            && self
                .backlog
                .history()
                .runs()
                .last()
                .is_some_and(|run| run.first_attempt != self.backlog.history().next_attempt());
        self.stopping.is_none()
            && !has_had_its_turn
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
        cast: Cast,
    ) -> Result<()> {
        let task = self.backlog.plan().tasks()[position].clone();
        if let Some(feature) = task.unsupported() {
            return self.backlog.record(Event::Notice {
                text: format!("{} is passed over: this version cannot run {feature}.", task.id),
            });
        }
        let number = self.backlog.record_of(position).failures + 1;
        self.tally.round.started.insert(task.id.clone());
        if number > self.shop.config.attempts_allowed(&task) && cast.role != Role::Replanner {
            return self.give_up_on(position);
        }
        let runtime = self.shop.config.runtime_of(&task);
        if runtime != Runtime::Local && cast.role != Role::Replanner {
            return self.hand_out(&task, runtime);
        }
        let brief = self.brief(position, self.general_brief(cast, base), &rests_on)?;
        self.launch(task, number, brief, [rests_on, sees]).await
    }

    /// Nothing else starts until the goal has been planned.
    async fn start_planner(&mut self) -> Result<()> {
        let cast = self.planners_cast(Timestamp::now()).and_then(Result::ok);
        let Some((cast, goal)) = cast
            .zip(self.goal.clone())
            .filter(|_| self.has_room() && !self.is_paused() && self.flights.is_empty())
        else {
            return Ok(());
        };
        let brief = self.general_brief(cast, self.train.tip().clone());
        self.launch(goal, 1, brief, Default::default()).await
    }

    pub(super) async fn launch(
        &mut self,
        task: Task,
        number: u32,
        brief: Brief,
        [rests_on, sees]: [Vec<AttemptId>; 2],
    ) -> Result<()> {
        let slot = self.shop.pool.acquire().await?;
        let id = self.backlog.history().next_attempt();
        self.backlog.record(Event::AttemptStarted {
            task: task.id.clone(),
            attempt: id,
            number,
            allowed: self.shop.config.attempts_allowed(&task),
            base: brief.base.clone(),
            agent: named(&brief.cast.agent),
            role: Some(brief.cast.role),
        })?;
        let is_a_visit = brief.visit.is_some();
        if !is_a_visit {
            self.tally.attempts += 1;
        }
        if !is_a_visit && self.shop.sharing.is_some() {
            // The file tells a later run on this machine that the attempt was made here.
            wreck_it_host::files::write(&self.shop.state.attempt(&task.id, id).checks(), "")?;
            self.save().await?;
        }
        let events = self.events.0.clone();
        let mut attempt = Box::new(Attempt::new(
            Arc::clone(self.shop),
            slot,
            id,
            task.clone(),
            number,
            &brief,
            events,
        ));
        self.flights.insert(
            id,
            Flight {
                parked: None,
                cancel_stage: attempt.cancel.clone(),
                cast: brief.cast.clone(),
                has_agent: true,
                is_a_visit,
                was_misled: false,
                deferred: None,
                files: self.contested.get(&task.id).cloned().unwrap_or_default(),
                awaits_boarding: false,
                landing: None,
                recalled: None,
                task,
                rests_on,
                sees,
            },
        );
        self.stages.spawn(async move {
            let stage = attempt.begin(brief).await;
            (attempt, stage)
        });
        Ok(())
    }
}
