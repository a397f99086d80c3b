//! One attempt at one task. It owns a slot, and the dispatcher runs it one stage at a time.

mod agent;
mod artefacts;
mod brief;
mod checks;
mod commit;
mod conflict;
mod delivery;
mod gate;
mod planning;
mod review;

mod work;

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use artefacts::read_inputs;
pub(crate) use brief::{BacklogCopy, Brief, Cast, InputSource, Visit};

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use wreck_it_core::{
    AgentError, AttemptId, CommitId, Completion, Event, Kept, Proof, Role, Setback, SetbackKind,
    Task, Usage,
};
use wreck_it_host::git::Change;
use wreck_it_host::process::{self, Program, Stream};
use wreck_it_host::slot::Slot;
use wreck_it_host::{Capture, Error, Result, Secrets, files};
use wreck_it_scheduler::Report;
use wreck_it_store::AttemptFiles;

use self::checks::Failure;
use crate::target::Landed;
use crate::workshop::Workshop;

pub(crate) struct Attempt {
    pub(crate) id: AttemptId,
    pub(crate) task: Task,
    pub(crate) number: u32,
    /// The task's own, unless the attempt is a re-planner's.
    pub(crate) role: Role,
    /// Ends the stage in progress.
    pub(crate) cancel: CancellationToken,
    /// The agent's last words.
    pub(crate) claim: String,
    /// What the latest checks showed.
    pub(crate) proof: Option<Proof>,
    /// Whether the work was done elsewhere.
    pub(crate) is_a_visit: bool,
    /// Whether things changed under it, so that the same work is worth another look at once.
    pub(crate) is_outdated: bool,
    /// Whether the files come from a remote, so that what runs on them is kept from this job's secrets.
    is_foreign: bool,
    shop: Arc<Workshop>,
    slot: Slot,
    files: AttemptFiles,
    events: UnboundedSender<Event>,
    /// The work so far, as a commit on the attempt's base.
    work: Option<CommitId>,
    /// What the next attempt starts with, where that is not `work`.
    resume: Option<CommitId>,
    conflicts: Vec<PathBuf>,
    /// The files that the slot was last given or found to hold.
    in_slot: CommitId,
    /// What the work changes.
    changes: Vec<Change>,
    /// What an evaluator wants mended.
    pub(crate) issues: Vec<String>,
    /// By the agents that have ended.
    spent: Option<Usage>,
    has_called: bool,
    /// What the agent left that is in no commit, and was removed before the checks.
    removed: Vec<PathBuf>,
    was_checked: bool,
    failure: Option<Failure>,
}

/// How a stage ended well.
pub(crate) enum Passed {
    /// There is something to check: a commit, or the base as it stands.
    Candidate(Option<CommitId>),
    /// The task is complete, with nothing to check or to land.
    Done(Proof),
    /// It is on the branch, by another's hand.
    Merged(Completion),
    /// The planner's or the re-planner's.
    Proposal(Vec<Task>),
    Train(Report),
}

/// How a stage ended badly.
pub(crate) enum Halt {
    Setback(Setback),
    /// With the name of the agent.
    Provider(String, AgentError),
    Cancelled,
    Broken(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

impl From<Setback> for Halt {
    fn from(setback: Setback) -> Self {
        Self::Setback(setback)
    }
}

pub(crate) type Stage<T> = Result<T, Halt>;

/// How a program in the slot ended, and an excerpt of its output.
pub(crate) struct Ran {
    /// `None` if it ran out of time.
    status: Option<ExitStatus>,
    limit: Duration,
    output: String,
}

impl Ran {
    fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    fn ending(&self) -> String {
        self.status.map_or_else(
            || format!("timed out after {} s", self.limit.as_secs()),
            |status| format!("failed with {status}"),
        )
    }
}

impl Attempt {
    pub(crate) fn new(
        shop: Arc<Workshop>,
        slot: Slot,
        id: AttemptId,
        task: Task,
        number: u32,
        brief: &Brief,
        events: UnboundedSender<Event>,
    ) -> Self {
        Self {
            files: shop.state.attempt(&task.id, id),
            cancel: CancellationToken::new(),
            claim: String::new(),
            proof: None,
            is_a_visit: brief.visit.is_some(),
            is_outdated: false,
            is_foreign: brief.visit.is_some(),
            work: None,
            resume: None,
            conflicts: Vec::new(),
            in_slot: brief.base.clone(),
            changes: Vec::new(),
            issues: Vec::new(),
            spent: None,
            has_called: false,
            role: brief.cast.role,
            removed: Vec::new(),
            was_checked: false,
            failure: None,
            id,
            task,
            number,
            shop,
            slot,
            events,
        }
    }

    pub(crate) async fn stack(&mut self, onto: &CommitId) -> Stage<Passed> {
        let Some(work) = &self.work else {
            return Ok(Passed::Train(Report::Stacked(onto.clone())));
        };
        Ok(Passed::Train(match self.shop.committer.restack(&self.shop.repo, work, onto).await? {
            Ok(commit) => Report::Stacked(commit),
            Err(conflicts) => {
                self.conflicts = conflicts;
                Report::Conflicted
            }
        }))
    }

    pub(crate) fn is_planning(&self) -> bool {
        matches!(self.role, Role::Planner | Role::Replanner)
    }

    pub(crate) fn has_work(&self) -> bool {
        self.work.is_some()
    }

    pub(crate) fn changed_files(&self) -> Vec<PathBuf> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }

    pub(crate) fn conflicts(&self) -> &[PathBuf] {
        &self.conflicts
    }

    pub(crate) async fn land(&mut self, onto: &CommitId, commit: &CommitId) -> Stage<Passed> {
        let target = &self.shop.target;
        Ok(Passed::Train(match target.land(onto, commit).await? {
            Landed::Yes => Report::Landed,
            Landed::TipMoved(tip) => Report::TipMoved(tip),
            Landed::OnSide(why) => {
                let text = format!(
                    "{} cannot move, because {why}. Work goes on on {}.",
                    target.branch, target.side_branch
                );
                self.emit(Event::Notice { text });
                Report::Landed
            }
        }))
    }

    /// Puts the work under its ref.
    pub(crate) async fn keep(&mut self) -> Result<Option<Kept>> {
        self.slot.discard_touched_dependencies()?;
        let Some(commit) = self.work.clone() else { return Ok(None) };
        self.shop.repo.set_ref(&self.files.reference, Some(&commit)).await?;
        self.slot.mark_saved()?;
        let resume = self.resume.take().unwrap_or_else(|| commit.clone());
        Ok(Some(Kept { reference: self.files.reference.clone(), commit, resume }))
    }

    /// Hands the slot back. Only for an attempt that has landed or been kept.
    pub(crate) fn close(mut self) -> Result<()> {
        self.slot.mark_saved()?;
        self.shop.pool.release(self.slot);
        Ok(())
    }

    /// The error to stop the run with, if a setback is the disk's doing.
    pub(crate) fn out_of_space(&self, setback: &Setback) -> Option<Error> {
        let mut places = [self.slot.root(), &self.shop.repo.git_dir].into_iter();
        places
            .find(|place| files::ran_out_of_space(place, &setback.detail))
            .map(Error::lack_of_space)
    }

    fn emit(&self, event: Event) {
        // The dispatcher outlives its attempts.
        let _ = self.events.send(event);
    }

    fn supervisor(&self, limit: Duration) -> Supervisor {
        Supervisor { limit, cancel: self.cancel.clone(), roster: self.slot.roster() }
    }

    /// Starts an entry in the attempt's log of checks, setup commands and hooks.
    fn begin_log<'a>(&self, secrets: &'a Secrets, title: &str) -> Result<Capture<'a>> {
        files::append(&self.files.checks(), secrets.redact(&format!("$ {title}\n")))?;
        Ok(Capture::new(self.files.checks(), secrets))
    }

    fn end_log(&self, output: String, status: Option<ExitStatus>) -> Result<Ran> {
        let ran = Ran { status, limit: self.shop.config.check_time_limit(), output };
        let ending = if ran.succeeded() { "ok".to_owned() } else { ran.ending() };
        files::append(&self.files.checks(), format!("[{ending}]\n\n"))?;
        Ok(ran)
    }

    /// Runs a check, a scanner or a setup command. What it prints is logged, and goes to `sink` too.
    async fn run(
        &self,
        title: &str,
        program: Program,
        mut sink: impl FnMut(Stream, &[u8]),
    ) -> Stage<Ran> {
        let mut log = self.begin_log(&self.shop.secrets, title)?;
        let running = program.stream(|stream, bytes| {
            log.record(bytes);
            sink(stream, bytes);
        });
        let status = self.supervisor(self.shop.config.check_time_limit()).oversee(running).await;
        Ok(self.end_log(log.finish()?, status?.transpose()?)?)
    }
}

struct Supervisor {
    limit: Duration,
    cancel: CancellationToken,
    roster: PathBuf,
}

impl Supervisor {
    /// Waits for `work`, which gives `None` if it overruns, and then ends all that it started.
    async fn oversee<T>(self, work: impl Future<Output = T>) -> Stage<Option<T>> {
        let mut work = std::pin::pin!(tokio::time::timeout(self.limit, work));
        let outcome = self.cancel.run_until_cancelled(&mut work).await;
        // A program that starts under the slot's launch signs the roster.
        if self.roster.exists() {
            process::end_all(&self.roster).await?;
        }
        outcome.map(Result::ok).ok_or(Halt::Cancelled)
    }
}

pub(crate) fn interruption(why: &str) -> Setback {
    Setback::new(SetbackKind::Interrupted, why)
}
