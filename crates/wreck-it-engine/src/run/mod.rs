//! A run from start to finish: preflight, recovery, the dispatcher, and closing.

mod closing;
mod ending;
pub(crate) mod preflight;

mod recovery;
pub(crate) mod runtimes;
pub(crate) mod staffing;

use std::sync::Arc;
use std::time::Duration;

pub use ending::Ending;

use tokio::sync::watch;
use wreck_it_core::{
    Event, Problem, Refusal, Role, RunSetup, Runtime, Spent, StopReason, Task, TaskId, Team,
};
use wreck_it_host::Result;
use wreck_it_host::files::{self, Lock};
use wreck_it_store::{Backlog, Listener, Memory};

use crate::Project;
use crate::dispatcher::Dispatcher;
use crate::interruption::Interruption;
use crate::provenance::Archivist;
use crate::push::Pusher;
use crate::round::Round;
use crate::round::Tally;
use crate::workshop::Workshop;

/// A run that is ready to start.
pub struct Run {
    project: Project,
    shop: Arc<Workshop>,
    round: Round,
    preview: Preview,
}

/// What a run is to take on. By default that is every task that is due.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Limits it to these tasks and epics.
    pub only: Vec<TaskId>,
    /// Is planned into tasks first, unless it has been before.
    pub goal: Option<String>,
    /// Ends the run once the goal is planned, so that a person can look at the tasks.
    pub only_plans: bool,
    /// Ends the run after one attempt, whatever comes of that.
    pub is_single: bool,
    /// From [`Ending::spent`], to keep several runs within one budget.
    pub earlier: Spent,
    /// Lands the work on this branch, and not on the one that is checked out.
    pub branch: Option<String>,
    /// Keeps the run going while work is done elsewhere.
    pub watches: bool,
}

/// What a run will do, as far as that can be known before it starts.
#[derive(Clone, Debug)]
pub struct Preview {
    pub setup: RunSetup,
    pub notices: Vec<String>,
    /// The tasks in the order in which they would start, one at a time, if all succeeded.
    pub order: Vec<Task>,
}

impl Run {
    /// Finds whatever would make the run fail from the start. It changes nothing.
    pub async fn prepare(mut project: Project, team: Team, scope: Scope) -> Result<Self, Refusal> {
        let Scope { only, goal, only_plans, is_single, earlier, branch, watches } = scope;
        if goal.is_some() {
            project.allow_new_source();
        }
        if goal.is_some() && project.config.runtime.is_none_or(|runtime| runtime == Runtime::Local)
        {
            // An agent that can plan is no simple script.
            let config = &mut project.config;
            config.reflection_rounds = Some(config.helper_limit(Role::Critic, true));
            config.replan_threshold = Some(config.helper_limit(Role::Replanner, true));
        }
        let round = Round {
            only,
            goal,
            only_plans,
            is_single,
            earlier,
            branch,
            watches,
            ..Round::default()
        };
        let (shop, preview) = preflight::survey(&mut project, team, &round).await?;
        Ok(Self { project, shop: Arc::new(shop), round, preview })
    }

    pub fn preview(&self) -> &Preview {
        &self.preview
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Works through the backlog. `interruption` resolves, with a signal's number, to end it early.
    ///
    /// An error means that the run did not begin. Whatever happens later is in the [`Ending`].
    pub async fn execute(
        self,
        listener: Listener,
        interruption: impl Future<Output = i32>,
    ) -> Result<Ending, Problem> {
        let (signal, listening) = watch::channel(None);
        let mut running = std::pin::pin!(self.carry_out(listener, Interruption(listening)));
        tokio::select! {
            ending = &mut running => return ending,
            number = interruption => signal.send_replace(Some(number)),
        };
        running.await
    }

    async fn carry_out(
        self,
        listener: Listener,
        interruption: Interruption,
    ) -> Result<Ending, Problem> {
        let Self { project, shop, round, preview } = self;
        let _running = claim(&project).await?;
        let writer = Lock::take(&shop.state.writer_lock()).await?;
        if let Some(remote) = shop.sharing.as_ref().map(|it| &it.remote).or(preview
            .setup
            .push
            .as_ref()
            .filter(|_| round.branch.is_some()))
        {
            shop.target.catch_up(remote).await?;
        }
        project.refuse_stale_source().await?;
        let mut backlog = Backlog::open(&project.source, &shop.state, writer)?;
        let archivist = Archivist::start(&project.work_dir, Arc::clone(&shop), backlog.history());
        let herald = project.herald.as_ref().map(|herald| herald(shop.secrets.clone()));
        [listener, archivist.listener()]
            .into_iter()
            .chain(herald)
            .for_each(|listener| backlog.listen(listener));
        let memory = Memory::new(&project.work_dir, &shop.state);
        let start = shop.target.base().await?;

        let mut tally = Tally::new(round);
        let pusher = preview
            .setup
            .push
            .clone()
            .filter(|_| shop.sharing.is_none())
            .map(|remote| Pusher::start(Arc::clone(&shop), remote, interruption.clone()));
        let working = async {
            backlog.record(Event::RunStarted(Box::new(preview.setup.clone())))?;
            preview
                .notices
                .into_iter()
                .try_for_each(|text| backlog.record(Event::Notice { text }))?;
            shop.sharing
                .iter()
                .try_for_each(|sharing| sharing.adopt_earlier_statuses(&mut backlog))?;
            recovery::recover(&shop, &mut backlog, &mut tally).await?;
            crate::follow_ups::take_drops(&shop, &mut backlog)?;
            if let Some(task) =
                tally.round.goal_as_a_task(&backlog).filter(|_| preview.setup.runtime.is_some())
            {
                backlog.add(None, tally.round.goal.clone(), vec![task])?;
            }
            let dispatcher = Dispatcher::new(
                &shop,
                &mut backlog,
                &memory,
                &mut tally,
                preview.setup.jobs,
                pusher.as_ref(),
            )
            .await?;
            Ok(dispatcher.run(interruption.clone().arrival()).await)
        };
        let worked: Result<StopReason> = working.await;
        let reason = worked.unwrap_or_else(|error| StopReason::Broken { problem: error.into() });
        let mut ending =
            closing::close(&shop, backlog, tally, reason, &start, pusher, interruption).await;
        ending.notes.extend(archivist.finish().await);
        if let Some(sharing) = &shop.sharing
            && let Err(error) = sharing.push().await
            && !matches!(ending.reason, StopReason::Broken { .. })
        {
            ending.reason = StopReason::Broken { problem: error.into() };
        }
        Ok(ending)
    }
}

/// Becomes the one run of the project's source.
async fn claim(project: &Project) -> Result<Lock, Problem> {
    let path = project.git()?.1.run_lock();
    // `status` holds the lock for an instant to see whether anyone else does.
    for _ in 0..20 {
        if let Some(lock) = Lock::try_take(&path)? {
            let since = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S UTC");
            files::write(&path, format!("process {}, started {since}", std::process::id()))?;
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let runner = project.runner().unwrap_or_default();
    Err(Problem::new(
        format!("another run is working on {}: {runner}", project.source.name),
        "Wait for it, watch it with `wreck-it status`, or end it with `wreck-it stop`.",
    ))
}
