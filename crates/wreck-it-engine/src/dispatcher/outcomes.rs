//! What follows when a stage of an attempt ends.

use wreck_it_core::{
    AttemptId, Completion, Event, Role, Runtime, Setback, SetbackKind, StopReason, text,
};
use wreck_it_host::Result;
use wreck_it_scheduler::Report;

use super::Dispatcher;
use crate::attempt::{Attempt, Halt, Passed, Stage, interruption};
use crate::{completion_log, follow_ups};

use crate::round::complete_epic;

const MISLED: &str = "the work that it was started on did not land";

const FAILURE_STREAK: u32 = 3;
/// One more conflict in a row than this uses up an attempt.
const FREE_CONFLICTS: u32 = 4;

impl Dispatcher<'_> {
    pub(super) async fn stage_ended(
        &mut self,
        attempt: Box<Attempt>,
        stage: Stage<Passed>,
    ) -> Result<()> {
        let (id, task) = (attempt.id, attempt.task.id.clone());
        let flight = self.flights.get_mut(&id).expect("a stage belongs to a flight");
        if std::mem::take(&mut flight.has_agent) && !matches!(stage, Err(Halt::Provider(..))) {
            let its = self
                .holds
                .iter_mut()
                .filter(|(agent, _)| flight.cast.agents().any(|its| its == *agent));
            its.for_each(|(_, hold)| hold.outages = 0);
        }
        let landing = flight.landing.take();
        match stage {
            Ok(Passed::Done(_) | Passed::Proposal(_)) | Err(Halt::Setback(_))
                if !flight.sees.is_empty() =>
            {
                (flight.parked, flight.deferred) = (Some(attempt), Some(stage));
                Ok(())
            }
            Ok(Passed::Done(_) | Passed::Proposal(_)) | Err(Halt::Setback(_))
                if flight.was_misled =>
            {
                self.end(attempt, interruption(MISLED)).await
            }
            Ok(Passed::Candidate(commit)) => {
                // From here on, the train judges it on its own merits.
                (flight.sees, flight.was_misled) = Default::default();
                flight.files = attempt.changed_files();
                (flight.parked, flight.awaits_boarding) = (Some(attempt), true);
                commit.map_or(Ok(()), |commit| {
                    self.backlog.record(Event::CandidateReady { task, attempt: id, commit })
                })
            }
            Ok(Passed::Done(proof)) => self.complete(attempt, Completion { commit: None, proof }),
            Ok(Passed::Merged(completion)) => {
                self.tip_is_fresh = false;
                self.complete(attempt, completion)
            }
            Ok(Passed::Proposal(tasks)) => self.take_proposal(attempt, tasks).await,
            Ok(Passed::Train(Report::Landed)) => {
                self.train.report(id, Report::Landed);
                self.tip_is_fresh = true;
                self.pusher.inspect(|pusher| pusher.branch_moved());
                self.complete(
                    attempt,
                    landing.expect("a landing is noted before it starts").completion(),
                )
            }
            Ok(Passed::Train(report)) => {
                flight.parked = Some(attempt);
                self.train.report(id, report);
                Ok(())
            }
            // Either the train aborted a check, or the flight was recalled and ends next.
            Err(Halt::Cancelled) => {
                flight.parked = Some(attempt);
                self.train.report(id, Report::Failed);
                Ok(())
            }
            Err(Halt::Setback(setback)) => match attempt.out_of_space(&setback) {
                Some(error) => self.abandon(attempt, error, false).await,
                None if attempt.is_planning() && setback.kind.is_failure() => {
                    self.end_planning(attempt, setback).await
                }
                None if setback.kind == SetbackKind::Conflict => {
                    let kind = self.kind_of_conflict(&attempt);
                    self.end(attempt, Setback { kind, ..setback }).await
                }
                None => self.end(attempt, setback).await,
            },
            Err(Halt::Provider(agent, trouble)) => {
                let setback = Setback::new(SetbackKind::Provider, trouble.to_string());
                let is_its_executor = attempt.is_a_visit && agent.parse::<Runtime>().is_ok();
                let ended = self.end(attempt, setback).await;
                ended.and(if is_its_executor {
                    self.bear_with_executor(trouble)
                } else {
                    self.bear_with(&agent, trouble)
                })
            }
            Err(Halt::Broken(error)) => self.abandon(attempt, error, landing.is_some()).await,
        }
    }

    /// Gives up an attempt because the machine failed it. If it may have landed, or its work is only
    /// in its slot, it is left as a crash would leave it, for the next run's recovery.
    async fn abandon(
        &mut self,
        attempt: Box<Attempt>,
        error: wreck_it_host::Error,
        was_landing: bool,
    ) -> Result<()> {
        self.withdraw(attempt.id);
        if attempt.has_work() && !was_landing {
            let _ = self.end(attempt, interruption("the run had to stop")).await;
        }
        Err(error)
    }

    /// Takes an attempt that will not land out of flight, and with it all that was built on it.
    fn withdraw(&mut self, id: AttemptId) {
        self.flights.remove(&id);
        self.train.remove(id);
        for flight in self.flights.values_mut().filter(|flight| flight.sees.contains(&id)) {
            flight.sees.retain(|&seen| seen != id);
            flight.was_misled = true;
        }
        self.recall(&interruption(MISLED), |_, flight| flight.rests_on.contains(&id));
    }

    /// The task's place in the plan, unless a person has since taken it from this attempt.
    pub(super) fn position_of(&self, attempt: &Attempt) -> Option<usize> {
        let position = self.backlog.plan().position(&attempt.task.id)?;
        (self.backlog.record_of(position).active == Some(attempt.id)).then_some(position)
    }

    fn complete(&mut self, attempt: Box<Attempt>, completion: Completion) -> Result<()> {
        self.flights.remove(&attempt.id);
        for flight in self.flights.values_mut() {
            flight.rests_on.retain(|&id| id != attempt.id);
            flight.sees.retain(|&id| id != attempt.id);
        }
        self.contested.remove(&attempt.task.id);
        let position = self.position_of(&attempt);
        let summary = summary(&format!("Completed; {}.", completion.proof), "", &attempt.claim);
        // First, so that no crash can leave the task complete and these forgotten.
        let has_added = position.is_some()
            && follow_ups::take(self.shop, self.backlog, self.tally, &attempt.task.id, attempt.id)?;
        self.backlog.record(Event::TaskCompleted {
            task: attempt.task.id.clone(),
            attempt: Some(attempt.id),
            completion,
        })?;
        self.tally.completed.push(attempt.task.id.clone());
        self.ask_about_ended_errands();
        self.failure_streak = 0;
        if let Some(position) = position {
            self.memory.remember(&attempt.task, attempt.number, "Success", &summary)?;
            if self.shop.config.completion_log == Some(true) {
                let work_dir = self.shop.repo.root.join(&self.shop.subfolder);
                completion_log::write(
                    &work_dir,
                    &attempt.task,
                    &summary,
                    &attempt.changed_files(),
                )?;
            }
            let has_findings = |input: &wreck_it_core::Input| {
                self.backlog.history().task(&input.task).is_some_and(|gate| gate.has_findings())
            };
            if has_added || attempt.task.inputs.iter().any(has_findings) {
                self.reschedule()?;
            } else {
                self.schedule
                    .complete(position)
                    .into_iter()
                    .try_for_each(|epic| complete_epic(self.backlog, epic))?;
            }
        }
        attempt.close()
    }

    fn kind_of_conflict(&self, attempt: &Attempt) -> SetbackKind {
        let conflicts =
            self.position_of(attempt).map_or(0, |task| self.backlog.record_of(task).conflicts);
        if conflicts < FREE_CONFLICTS {
            SetbackKind::Conflict
        } else {
            SetbackKind::RepeatedConflict
        }
    }

    pub(super) async fn send_back(&mut self, attempt: Box<Attempt>) -> Result<()> {
        let kind = self.kind_of_conflict(&attempt);
        self.contested
            .entry(attempt.task.id.clone())
            .or_default()
            .extend_from_slice(attempt.conflicts());
        let files = text::list(attempt.conflicts().iter().map(|path| path.display()), 5);
        self.end(
            attempt,
            Setback::new(kind, format!("it conflicts with work that landed meanwhile, in {files}")),
        )
        .await
    }

    /// Ends an attempt that did not land, and decides whether the task gets another.
    pub(super) async fn end(&mut self, mut attempt: Box<Attempt>, setback: Setback) -> Result<()> {
        self.withdraw(attempt.id);
        let kept = attempt.keep().await?;
        let [reason, detail] =
            [setback.reason, setback.detail].map(|text| self.shop.secrets.redact(&text));
        let (kind, position) = (setback.kind, self.position_of(&attempt));
        if position.is_some() && (kind.is_failure() || kind == SetbackKind::Conflict) {
            let outcome = if kind.is_failure() { "Failure" } else { "Conflict" };
            let claim = if attempt.claim == detail { "" } else { &attempt.claim };
            self.memory.remember(
                &attempt.task,
                attempt.number,
                outcome,
                &summary(&format!("Result: {reason}."), &detail, claim),
            )?;
        }
        let setback = Setback { kind, reason, detail };
        self.backlog.record(Event::AttemptEnded {
            task: attempt.task.id.clone(),
            attempt: attempt.id,
            setback,
            kept,
        })?;
        self.tally.attempts -= u64::from(!kind.is_failure() && !attempt.is_a_visit);
        let followed =
            position.map_or(Ok(()), |position| self.follow_setback(position, &attempt, kind));
        if attempt.is_a_visit {
            self.follow_visit(&attempt);
        }
        attempt.close().and(followed)
    }

    fn follow_setback(
        &mut self,
        position: usize,
        attempt: &Attempt,
        kind: SetbackKind,
    ) -> Result<()> {
        let (task, failures) =
            (&self.backlog.plan().tasks()[position], self.backlog.record_of(position).failures);
        let agent = self.shop.routing().candidates(task, failures)[0];
        match kind {
            // The gate has done its job, so this is no sign that something more general is wrong.
            SetbackKind::Findings => {
                self.backlog.record(Event::TaskFailed { task: task.id.clone() })?;
                self.reschedule()
            }
            SetbackKind::Declined => self.give_up_on(position),
            _ if failures >= self.shop.config.attempts_allowed(task)
                && !self.is_due_for_replanning(position, agent) =>
            {
                self.give_up_on(position)
            }
            SetbackKind::Rejected if attempt.role == Role::Evaluator => {
                self.order_fixes(position, attempt)
            }
            SetbackKind::Question => Ok(()),
            SetbackKind::Planning => self.reschedule(),
            // Its executor takes it from here.
            _ if self.backlog.record_of(position).live_errand().is_some()
                && !self.is_due_for_replanning(position, agent) =>
            {
                Ok(())
            }
            _ => {
                self.schedule.requeue(position);
                self.call_off(&attempt.task.id)
            }
        }
    }

    pub(super) fn give_up_on(&mut self, position: usize) -> Result<()> {
        self.backlog
            .record(Event::TaskFailed { task: self.backlog.plan().tasks()[position].id.clone() })?;
        self.failed.push(position);
        self.tally.failures += 1;
        // One that was stuck before the run began says nothing of how the run is going.
        let record = self.backlog.record_of(position);
        let first = self.backlog.history().runs().last().map(|run| run.first_attempt);
        self.failure_streak += u32::from(record.own_attempts().next().map(|it| it.id) >= first);
        if self.failure_streak >= FAILURE_STREAK {
            self.stop(StopReason::FailureStreak);
        }
        Ok(())
    }
}

/// An entry for a task's memory.
fn summary(result: &str, output: &str, claim: &str) -> String {
    let block = |title, body: &str| {
        if body.is_empty() {
            String::new()
        } else {
            format!("{title}\n\n{}\n\n", text::fenced(body))
        }
    };
    format!("{}{result}\n\n{}", block("The agent said:", claim), block("Details:", output))
}
