//! Tasks that are done elsewhere: handing them out, asking after them, and judging what comes back.
//!
//! Each step is saved on the state branch before the next is taken, so a run may end at any point.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use wreck_it_core::{
    AgentError, Assignment, DEFAULT_AGENT, Delivery, Digest, Errand, Event, Phase, Problem,
    Progress, Runtime, Status, StopReason, Task, TaskId,
};
use wreck_it_host::Result;

use super::Dispatcher;
use crate::attempt::{Attempt, Cast, Visit, read_inputs};
use crate::prompt::{self, Given};

/// How long a run that has just saved a step is given to take it, before another takes over.
const GRACE: SignedDuration = SignedDuration::from_secs(5);
/// How often one run checks the same work again because the branch keeps moving.
const MOST_SECOND_LOOKS: u32 = 3;

#[derive(Default)]
pub(super) struct Errands {
    /// Those that their executor is to be asked about.
    to_ask: BTreeSet<TaskId>,
    /// They are judged one at a time, since each merge changes what the next is checked against.
    deliveries: VecDeque<(TaskId, Delivery)>,
    /// When all are next asked about. `None` before the first time.
    next_poll: Option<Timestamp>,
    second_looks: BTreeMap<TaskId, u32>,
}

impl Dispatcher<'_> {
    pub(super) fn live_errands(&self) -> usize {
        self.backlog.history().errands().filter(|(_, errand)| errand.is_live()).count()
    }

    pub(super) fn is_watching(&self) -> bool {
        self.tally.round.watches
            && self.stopping.is_none()
            && self.backlog.history().errands().next().is_some()
    }

    pub(super) fn hand_out(&mut self, task: &Task, runtime: Runtime) -> Result<()> {
        let now = Timestamp::now();
        let key = Digest::of(format!("{} {} {now}", self.shop.state.key(), task.id)).to_string();
        self.tally.attempts += 1;
        self.errands.to_ask.insert(task.id.clone());
        self.note(&task.id, Some(Errand::new(runtime, key, now)))
    }

    /// Ends a task's errand, if it has one.
    pub(super) fn call_off(&mut self, id: &TaskId) -> Result<()> {
        let Some(errand) = self.backlog.history().task(id).and_then(|it| it.live_errand()) else {
            return Ok(());
        };
        self.note(id, Some(Errand { phase: Phase::Completed, ..errand.clone() }))
    }

    pub(super) fn ask_about_ended_errands(&mut self) {
        let ended = self.backlog.history().errands().filter(|(_, errand)| !errand.is_live());
        self.errands.to_ask.extend(ended.map(|(id, _)| id.clone()));
    }

    /// After an attempt at work from elsewhere, which may have left something to tell its executor.
    pub(super) fn follow_visit(&mut self, attempt: &Attempt) {
        let id = &attempt.task.id;
        let looks = self.errands.second_looks.entry(id.clone()).or_default();
        *looks += u32::from(attempt.is_outdated);
        let errand = self.backlog.history().task(id).and_then(|record| record.errand.as_ref());
        if errand.is_some_and(|it| it.phase != Phase::NeedsVerification)
            || attempt.is_outdated && *looks <= MOST_SECOND_LOOKS
        {
            self.errands.to_ask.insert(id.clone());
        }
    }

    /// Takes one step with each errand that can, and says whether there was any.
    pub(super) async fn run_errands(&mut self) -> Result<bool> {
        if self.stopping.is_some()
            || self.is_paused()
            || self.backlog.history().errands().next().is_none()
        {
            return Ok(false);
        }
        self.poll_if_due().await?;
        self.receive_next().await?;
        let is_busy = |id: &TaskId| {
            self.flights.values().any(|flight| flight.task.id == *id)
                || self.errands.deliveries.iter().any(|(other, _)| other == id)
        };
        let mut ids = self.errands.to_ask.clone();
        ids.retain(|id| !is_busy(id));
        self.errands.to_ask.clear();
        if ids.is_empty() {
            return Ok(false);
        }
        self.save().await?;
        let all = ids
            .iter()
            .filter_map(|id| self.assignment(id).transpose())
            .collect::<Result<Vec<_>>>()?;
        for &runtime in Runtime::ALL {
            let its: Vec<_> =
                all.iter().filter(|it| it.errand.runtime == runtime).cloned().collect();
            if !its.is_empty() {
                self.ask(runtime, &its).await?;
            }
        }
        Ok(true)
    }

    async fn poll_if_due(&mut self) -> Result<()> {
        let now = Timestamp::now();
        match self.errands.next_poll {
            Some(next) if now < next => return Ok(()),
            Some(_) => self.catch_up().await?,
            None => self.let_an_earlier_run_finish(now).await,
        }
        self.errands.next_poll = now.checked_add(self.shop.config.poll_interval()).ok();
        let all: Vec<_> = self.backlog.history().errands().map(|(id, _)| id.clone()).collect();
        for id in all
            .iter()
            .filter(|id| self.backlog.plan().position(id).is_none())
            .cloned()
            .collect::<Vec<_>>()
        {
            self.call_off(&id)?;
        }
        self.errands.to_ask.extend(all);
        Ok(())
    }

    /// A run that is watching has no other way to hear of commits, edits and commands from elsewhere.
    async fn catch_up(&mut self) -> Result<()> {
        self.save().await?;
        let Some(sharing) = &self.shop.sharing else { return Ok(()) };
        let fetched = async {
            sharing
                .branch
                .pull(&sharing.remote)
                .await
                .and(self.shop.target.catch_up(&sharing.remote).await)
        };
        if let Err(error) = fetched.await {
            let text =
                self.shop.secrets.redact(&format!("the remote could not be fetched: {error}"));
            self.backlog.record(Event::Notice { text })?;
        }
        self.tip_is_fresh = false;
        sharing.write(self.backlog)
    }

    /// If that run is still going, what it was about to make is there to be found after this.
    async fn let_an_earlier_run_finish(&self, now: Timestamp) {
        let history = self.backlog.history();
        let has_not_ended =
            history.runs().iter().rev().nth(1).is_some_and(|run| run.reason.is_none());
        let claims = history
            .errands()
            .filter(|(_, it)| it.phase == Phase::NeedsTrigger && it.since < self.tally.started);
        if let Some(latest) = claims.map(|(_, errand)| errand.since).max().filter(|_| has_not_ended)
        {
            let left = (GRACE - now.duration_since(latest)).clamp(SignedDuration::ZERO, GRACE);
            tokio::time::sleep(left.unsigned_abs()).await;
        }
    }

    async fn ask(&mut self, runtime: Runtime, assignments: &[Assignment]) -> Result<()> {
        let mut progress = Vec::new();
        let asked = self.shop.team.executor(runtime)?.advance(assignments, &mut progress).await;
        for (Assignment { task: Task { id, .. }, .. }, progress) in assignments.iter().zip(progress)
        {
            match progress {
                Progress::Moved(errand) => {
                    self.errands.to_ask.insert(id.clone());
                    self.note(id, Some(errand))?;
                }
                Progress::StillWorking(errand) => self.note(id, Some(errand))?,
                Progress::Candidate(errand, delivery) => {
                    self.errands.deliveries.push_back((id.clone(), delivery));
                    self.note(id, Some(errand))?;
                }
                Progress::Closed => self.note(id, None)?,
            }
        }
        asked.or_else(|trouble| self.bear_with_executor(trouble))
    }

    fn note(&mut self, id: &TaskId, errand: Option<Errand>) -> Result<()> {
        if self.backlog.history().task(id).and_then(|record| record.errand.as_deref())
            == errand.as_ref()
        {
            return Ok(());
        }
        self.backlog.record(Event::ErrandMoved { task: id.clone(), errand: errand.map(Box::new) })
    }

    /// Its trouble is no task's fault. Only a run that is watching waits for it to pass.
    pub(super) fn bear_with_executor(&mut self, trouble: AgentError) -> Result<()> {
        let reason = self.shop.secrets.redact(&trouble.to_string());
        self.errands.to_ask.clear();
        let fix = match trouble {
            AgentError::Unavailable { until, .. } if self.tally.round.watches => {
                self.errands.next_poll = self.errands.next_poll.max(until);
                let until = self.errands.next_poll.unwrap_or_else(Timestamp::now);
                return self.backlog.record(Event::Waiting {
                    until,
                    reason,
                    agent: None,
                    fallback: None,
                });
            }
            AgentError::Unusable(problem) | AgentError::CannotStart(problem) => problem.fix,
            _ => "Nothing is lost, and the next run carries on.".to_owned(),
        };
        self.stop(StopReason::Provider { problem: Problem::new(reason, fix) });
        Ok(())
    }

    fn assignment(&self, id: &TaskId) -> Result<Option<Assignment>> {
        let (shop, position) = (self.shop, self.backlog.plan().position(id));
        let record = self.backlog.history().task(id);
        let Some(((record, errand), sharing)) =
            record.and_then(|it| Some((it, it.errand.as_deref()?))).zip(shop.sharing.as_ref())
        else {
            return Ok(None);
        };
        let task = position.map_or_else(
            || Task::new(id.clone(), ""),
            |at| self.backlog.plan().tasks()[at].clone(),
        );
        let (base, mut prompt) = (self.train.tip(), String::new());
        let check = shop.project_check(base)?;
        if let Some(position) = position.filter(|_| errand.phase == Phase::NeedsTrigger) {
            let cast = Cast { role: task.role, agent: DEFAULT_AGENT.to_owned(), critic: None };
            let brief = self.brief(position, self.general_brief(cast, base.clone()), &[])?;
            let given = Given {
                check: check.clone(),
                inputs: read_inputs(shop, &brief.inputs, base)?,
                ..Given::default()
            };
            prompt = prompt::remote(&shop.prompts, &task, &brief.context, &given, &brief.landed);
        }
        Ok(Some(Assignment {
            errand: errand.clone(),
            attempt: record.failures + 1,
            prompt: shop.secrets.redact(&prompt),
            setback: record.last_setback().cloned(),
            remote: sharing.remote.clone(),
            branch: shop.target.branch.clone(),
            commit_message: prompt::commit_message(&task, &shop.secrets),
            has_check: check.is_some() || task.users_verify().is_some(),
            is_done: record.status == Status::Completed,
            time_limit: shop.config.time_limit_of(&task),
            task: Task { description: shop.secrets.redact(&task.description), ..task },
        }))
    }

    async fn receive_next(&mut self) -> Result<()> {
        while self.flights.values().all(|flight| !flight.is_a_visit)
            && let Some((id, delivery)) = self.errands.deliveries.pop_front()
        {
            let position = self.backlog.plan().position(&id);
            let Some((assignment, position)) =
                self.assignment(&id)?.filter(|it| it.errand.is_live()).zip(position)
            else {
                continue;
            };
            // With its critic at a limit, the work is delivered again by a later look.
            let Ok(cast) = self.cast_for(position, Timestamp::now()) else { continue };
            let gone = || {
                Problem::new(
                    format!("{} has no branch {}", assignment.remote, assignment.branch),
                    "Push it.",
                )
            };
            let base = self.shop.target.catch_up(&assignment.remote).await?.ok_or_else(gone)?;
            self.tip_is_fresh = false;
            let (task, number) =
                (self.backlog.plan().tasks()[position].clone(), assignment.attempt);
            let cast =
                Cast { role: task.role, agent: assignment.errand.runtime.to_string(), ..cast };
            let mut brief = self.brief(position, self.general_brief(cast, base), &[])?;
            brief.visit = Some(Visit { assignment, delivery });
            self.tally.round.started.insert(id);
            self.launch(task, number, brief, Default::default()).await?;
        }
        Ok(())
    }

    /// Makes what has been recorded known to other machines, if the record is shared.
    pub(super) async fn save(&mut self) -> Result<()> {
        if let Some(sharing) = self
            .shop
            .sharing
            .as_ref()
            .filter(|_| self.backlog.journal_length() != self.saved_length)
        {
            sharing.save(self.backlog).await?;
            self.saved_length = self.backlog.journal_length();
        }
        Ok(())
    }
}
