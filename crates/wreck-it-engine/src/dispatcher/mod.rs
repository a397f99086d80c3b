//! The one owner of a run's state.
//!
//! Attempts do their slow work in tasks of their own, a stage at a time, and are handed back here
//! in between. So starting, landing, editing and stopping happen in one order and cannot race.

mod amendments;
mod briefing;
mod casting;
mod contention;
mod edits;
mod errands;
mod limits;
mod outcomes;
mod starts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use wreck_it_core::{AttemptId, Event, Landing, Seconds, Setback, StopReason, Task, TaskId};
use wreck_it_host::Result;
use wreck_it_scheduler::{Schedule, Step, Train};
use wreck_it_store::{Backlog, Inbox, Memory};

use self::errands::Errands;
use self::limits::Hold;
use crate::attempt::{Attempt, Cast, Passed, Stage, interruption};
use crate::push::Pusher;
use crate::round::Tally;
use crate::workshop::Workshop;

/// How often the inbox and the task file are looked at.
const TICK: Duration = Duration::from_millis(100);

/// An attempt that has started and not ended.
struct Flight {
    /// As it read at the start.
    task: Task,
    /// The attempt itself, while no stage of it is running.
    parked: Option<Box<Attempt>>,
    cancel_stage: CancellationToken,
    cast: Cast,
    has_agent: bool,
    /// Whether its work was done elsewhere.
    is_a_visit: bool,
    /// Attempts whose work it was started on, and that have not landed yet.
    rests_on: Vec<AttemptId>,
    /// Those, and any others whose unlanded work was in its base.
    sees: Vec<AttemptId>,
    /// Whether its agent saw work that then did not land.
    was_misled: bool,
    /// What its agent came to, which counts only once all that it saw has landed.
    deferred: Option<Stage<Passed>>,
    /// While it has an agent, the files over which it conflicted last time. Then, those it changes.
    files: Vec<PathBuf>,
    /// Whether it has a candidate that is not on the train yet.
    awaits_boarding: bool,
    landing: Option<Landing>,
    /// Why it is to end as soon as it can.
    recalled: Option<Setback>,
}

pub(crate) struct Dispatcher<'a> {
    shop: &'a Arc<Workshop>,
    backlog: &'a mut Backlog,
    memory: &'a Memory,
    tally: &'a mut Tally,
    pusher: Option<&'a Pusher>,
    inbox: Inbox,
    jobs: usize,
    schedule: Schedule,
    train: Train,
    flights: BTreeMap<AttemptId, Flight>,
    stages: JoinSet<(Box<Attempt>, Stage<Passed>)>,
    events: (UnboundedSender<Event>, UnboundedReceiver<Event>),
    /// A stand-in task for the goal, until that has been planned.
    goal: Option<Task>,
    /// Why nothing more starts.
    stopping: Option<StopReason>,
    /// When the run's time is up.
    deadline: Option<Timestamp>,
    /// By the agent's name.
    holds: BTreeMap<String, Hold>,
    /// Tasks in a row that failed.
    failure_streak: u32,
    /// Some tasks that have failed, for agents to be told of.
    failed: Vec<usize>,
    later_checks: Arc<BTreeSet<String>>,
    /// For each task that was sent back, the files over which it conflicted.
    contested: BTreeMap<TaskId, Vec<PathBuf>>,
    next_write: Instant,
    errands: Errands,
    /// Of a shared journal, when it was last pushed.
    saved_length: u64,
    /// Whether the train's tip is known to be the branch's, as just after a landing.
    tip_is_fresh: bool,
}

impl<'a> Dispatcher<'a> {
    pub(crate) async fn new(
        shop: &'a Arc<Workshop>,
        backlog: &'a mut Backlog,
        memory: &'a Memory,
        tally: &'a mut Tally,
        jobs: usize,
        pusher: Option<&'a Pusher>,
    ) -> Result<Self> {
        let (started, used) = (tally.started, tally.round.earlier.seconds);
        let after_start = |Seconds(limit)| {
            started.checked_add(Duration::from_secs(limit.saturating_sub(used))).ok()
        };
        Ok(Self {
            schedule: tally.round.open(backlog)?,
            train: Train::new(shop.target.base().await?),
            inbox: Inbox::of(&shop.state),
            flights: BTreeMap::new(),
            stages: JoinSet::new(),
            events: mpsc::unbounded_channel(),
            goal: tally.round.goal_to_plan(backlog),
            stopping: None,
            deadline: shop.config.max_time.and_then(after_start),
            holds: BTreeMap::new(),
            failure_streak: 0,
            failed: starts::failed_tasks(backlog),
            later_checks: starts::later_checks(backlog),
            contested: BTreeMap::new(),
            next_write: Instant::now(),
            errands: Errands::default(),
            saved_length: 0,
            tip_is_fresh: true,
            shop,
            backlog,
            memory,
            tally,
            pusher,
            jobs,
        })
    }

    /// Returns once nothing is in flight and nothing more can start.
    pub(crate) async fn run(mut self, interruption: impl Future<Output = i32>) -> StopReason {
        let mut interruption = std::pin::pin!(interruption);
        let mut interrupted = false;
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let advanced = self.advance().await;
            self.note_breakage(advanced);
            if self.stages.is_empty()
                && self.flights.is_empty()
                && !self.is_held_back()
                && !self.is_watching()
            {
                // A command that arrived just now may give the run more to do.
                match self.look_for_edits().await {
                    Ok(true) if self.stopping.is_none() => continue,
                    looked => self.note_breakage(looked.map(drop)),
                }
                return self.reason_for_ending();
            }
            let handled = tokio::select! {
                biased;
                signal = &mut interruption, if !interrupted => {
                    interrupted = true;
                    self.stop_now(StopReason::Interrupted { signal }, "the run was interrupted");
                    Ok(())
                }
                Some(event) = self.events.1.recv() => self.backlog.record(event),
                Some(joined) = self.stages.join_next() => {
                    let (attempt, stage) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()));
                    // What a stage reported comes before its result.
                    while let Ok(event) = self.events.1.try_recv() {
                        let recorded = self.backlog.record(event);
                        self.note_breakage(recorded);
                    }
                    self.stage_ended(attempt, stage).await
                }
                _ = ticks.tick() => self.tick().await,
            };
            self.note_breakage(handled);
        }
    }

    /// Starts all that can start.
    async fn advance(&mut self) -> Result<()> {
        self.keep_to_limits();
        loop {
            self.end_recalled().await?;
            self.settle_deferred().await?;
            self.board_candidates();
            let steps = self.train.steps();
            if steps.is_empty() {
                break;
            }
            for (id, step) in steps {
                self.take_step(id, step).await?;
            }
        }
        self.start_attempts().await?;
        while self.run_errands().await? {
            self.start_attempts().await?;
        }
        Ok(())
    }

    async fn take_step(&mut self, id: AttemptId, step: Step) -> Result<()> {
        let Some(flight) = self.flights.get_mut(&id) else { return Ok(()) };
        if step == Step::Abort {
            flight.cancel_stage.cancel();
            return Ok(());
        }
        if flight.recalled.is_some() {
            // An earlier step of this batch has sent back what it rests on.
            return Ok(());
        }
        if let (Step::Land { onto, commit }, Some(attempt)) = (&step, &flight.parked) {
            let proof = attempt.proof.clone().expect("only a car that passed its checks lands");
            let landing = Landing { onto: onto.clone(), commit: commit.clone(), proof };
            self.backlog.record(Event::LandingStarted {
                task: flight.task.id.clone(),
                attempt: id,
                landing: landing.clone(),
            })?;
            flight.landing = Some(landing);
            self.save().await?;
        }
        let flight = self.flights.get_mut(&id).expect("it was in flight a moment ago");
        let mut attempt = flight.parked.take().expect("the train gives a car one step at a time");
        if step == Step::SendBack {
            return self.send_back(attempt).await;
        }
        flight.cancel_stage = CancellationToken::new();
        attempt.cancel = flight.cancel_stage.clone();
        self.stages.spawn(async move {
            let stage = match &step {
                Step::Stack { onto } => attempt.stack(onto).await,
                Step::Check { onto, commit } => attempt.check(onto, commit).await,
                Step::Judge { onto, commit } => attempt.judge(onto, commit).await,
                Step::Land { onto, commit } => attempt.land(onto, commit).await,
                Step::Abort | Step::SendBack => unreachable!("these need no task"),
            };
            (attempt, stage)
        });
        Ok(())
    }

    /// Starts nothing more. The first reason stands, unless the user or the machine gives a later one.
    fn stop(&mut self, reason: StopReason) {
        let is_urgent = |reason: &StopReason| {
            matches!(reason, StopReason::Interrupted { .. } | StopReason::Broken { .. })
        };
        if self.stopping.as_ref().is_none_or(|first| is_urgent(&reason) && !is_urgent(first)) {
            self.stopping = Some(reason);
        }
    }

    fn stop_now(&mut self, reason: StopReason, why: &'static str) {
        self.stop(reason);
        self.recall(&interruption(why), |_, _| true);
    }

    fn note_breakage(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.stop_now(StopReason::Broken { problem: error.into() }, "the run had to stop");
        }
    }

    /// Ends the chosen attempts as soon as it is safe. A landing is never cut short.
    fn recall(&mut self, why: &Setback, chosen: impl Fn(AttemptId, &Flight) -> bool) {
        for (_, flight) in self.flights.iter_mut().filter(|(id, flight)| chosen(**id, flight)) {
            flight.recalled.get_or_insert_with(|| why.clone());
            flight.cancel_stage.cancel();
        }
    }

    async fn end_recalled(&mut self) -> Result<()> {
        while let Some((why, attempt)) = self
            .flights
            .values_mut()
            .find_map(|flight| Some((flight.recalled.clone()?, flight.parked.take()?)))
        {
            self.end(attempt, why).await?;
        }
        Ok(())
    }

    async fn settle_deferred(&mut self) -> Result<()> {
        let is_due = |flight: &&mut Flight| flight.sees.is_empty() && flight.recalled.is_none();
        while let Some((stage, attempt)) = self
            .flights
            .values_mut()
            .filter(is_due)
            .find_map(|flight| Some((flight.deferred.take()?, flight.parked.take()?)))
        {
            self.stage_ended(attempt, stage).await?;
        }
        Ok(())
    }

    fn reason_for_ending(&mut self) -> StopReason {
        let has_work = self.has_work();
        match self.stopping.take() {
            Some(StopReason::Stopped | StopReason::FailureStreak | StopReason::Budget { .. })
            | None
                if !has_work =>
            {
                StopReason::Finished
            }
            Some(reason) => reason,
            None if self.tally.round.is_single || self.live_errands() > 0 => StopReason::Finished,
            None => StopReason::IterationLimit,
        }
    }
}
