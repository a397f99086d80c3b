//! The record of each attempt: who was asked what, what it did, and how that was judged.
//!
//! It is made from the journal and the attempt's files, so losing its copy in the work directory
//! loses nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinHandle;
use wreck_it_core::{
    AttemptId, AttemptRecord, Call, CheckRecord, CommitId, DEFAULT_AGENT, Digest, Event, History,
    Outcome, Problem, Role, TaskId, Usage, Verdict, text,
};
use wreck_it_host::git::Repo;
use wreck_it_host::{IoContext, Result, Secrets, files};
use wreck_it_store::{Listener, StateDir};

use crate::workshop::Workshop;
use crate::{Project, words};

const FOLDER: &str = ".wreck-it-provenance";
const FORMAT: u32 = 1;
const DIFF_BYTES: usize = 1 << 20;
const CHECK_BYTES: usize = 20_000;

/// One attempt that has ended, with no secret in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub format: u32,
    pub task_id: TaskId,
    pub agent_role: Role,
    /// Of the first agent that was called. Empty if that is not known.
    pub model: String,
    pub prompt_hash: String,
    /// Each is a tool's name and its input.
    pub tool_calls: Vec<String>,
    pub git_diff_hash: String,
    /// When it started, in Unix seconds.
    pub timestamp: i64,
    /// `success` if it completed its task, and otherwise `failure`.
    pub outcome: String,
    /// The outcome in words.
    pub result: String,
    pub attempt: AttemptId,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    /// What the first agent was, and what it could reach.
    pub agent: Option<String>,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
    pub verdicts: Vec<Verdict>,
    pub checks: Vec<CheckRecord>,
    pub base: CommitId,
    pub commit: Option<CommitId>,
    pub prompt: String,
    pub diff: String,
    pub check_output: String,
}

/// What the journal has of it.
struct Facts {
    task: TaskId,
    attempt: AttemptRecord,
    agent: Option<String>,
}

impl Facts {
    fn of(history: &History, task: &TaskId, attempt: &AttemptRecord) -> Self {
        let setup = history.run_of(attempt.id).map(|run| &history.runs()[run].setup);
        let agent = setup.zip(attempt.calls.first()).map(|(setup, call)| {
            let name = call.agent.as_deref().unwrap_or(DEFAULT_AGENT);
            setup.agents.get(name).unwrap_or(&setup.agent).clone()
        });
        Self { task: task.clone(), attempt: attempt.clone(), agent }
    }

    fn place(&self, work_dir: &Path, state: &StateDir) -> PathBuf {
        let AttemptRecord { started, id, .. } = &self.attempt;
        state.home(work_dir).join(FOLDER).join(format!(
            "{}-{}-{id}.{}.json",
            self.task.slug(),
            started.as_second(),
            state.key()
        ))
    }

    async fn complete(
        self,
        repo: &Repo,
        state: &StateDir,
        secrets: &Secrets,
    ) -> Result<Provenance> {
        let Self { task, attempt, agent } = self;
        let kept = state.attempt(&task, attempt.id);
        let (prompt, diff) = (
            files::read_text(&kept.prompt())?,
            diff(repo, secrets, attempt.commit()).await?.unwrap_or_default(),
        );
        let tool_calls = files::read_text(&kept.tool_calls())?;
        let is_success = matches!(attempt.outcome, Outcome::Completed(_));
        Ok(Provenance {
            format: FORMAT,
            task_id: task,
            agent_role: attempt.role.unwrap_or(Role::Implementer),
            model: attempt.calls.first().and_then(|call| call.model.clone()).unwrap_or_default(),
            prompt_hash: Digest::in_full(&prompt),
            tool_calls: tool_calls
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
            git_diff_hash: Digest::in_full(&diff),
            timestamp: attempt.started.as_second(),
            outcome: if is_success { "success" } else { "failure" }.to_owned(),
            result: words::outcome(&attempt),
            commit: attempt.commit().cloned(),
            attempt: attempt.id,
            started_at: attempt.started,
            ended_at: attempt.last_active,
            calls: attempt.calls,
            usage: attempt.usage,
            verdicts: attempt.verdicts,
            checks: attempt.checks,
            base: attempt.base,
            diff: text::excerpt(&diff, DIFF_BYTES).into_owned(),
            check_output: text::excerpt(&files::read_text(&kept.checks())?, CHECK_BYTES)
                .into_owned(),
            agent,
            prompt,
        })
    }
}

pub(crate) async fn diff(
    repo: &Repo,
    secrets: &Secrets,
    commit: Option<&CommitId>,
) -> Result<Option<String>> {
    match commit {
        Some(commit) if repo.has_commit(commit)? => {
            Ok(Some(secrets.redact(&repo.patch(commit).await?)))
        }
        _ => Ok(None),
    }
}

impl Project {
    /// The attempts that have ended under this id, oldest first, however the task read then.
    pub async fn provenance(
        &self,
        history: &History,
        task: &TaskId,
    ) -> Result<Vec<Provenance>, Problem> {
        let mut records = Vec::new();
        for attempt in history
            .task(task)
            .into_iter()
            .flat_map(|record| &record.attempts)
            .filter(|it| !it.is_open())
        {
            let ((repo, state), facts) = (self.git()?, Facts::of(history, task, attempt));
            // The copy outlasts a commit that git has since dropped, and needs no git to read.
            records.push(match files::read_json(&facts.place(&self.work_dir, state)) {
                Ok(Some(copy)) => copy,
                Ok(None) | Err(_) => facts.complete(repo, state, &self.secrets().await?).await?,
            });
        }
        Ok(records)
    }
}

/// Writes each record as its attempt ends, without holding up the run.
pub(crate) struct Archivist {
    queue: UnboundedSender<Facts>,
    writing: JoinHandle<Result<()>>,
}

impl Archivist {
    /// It starts with what a killed run did not get to.
    pub(crate) fn start(work_dir: &Path, shop: Arc<Workshop>, history: &History) -> Self {
        let ((queue, mut waiting), work_dir) = (mpsc::unbounded_channel(), work_dir.to_owned());
        if history.runs().last().is_some_and(|run| run.reason.is_none()) {
            let ended = history.latest_attempts().filter(|(_, attempt)| !attempt.is_open());
            let is_missing = |facts: &Facts| !facts.place(&work_dir, &shop.state).exists();
            ended
                .map(|(task, attempt)| Facts::of(history, task, attempt))
                .filter(is_missing)
                .for_each(|facts| drop(queue.send(facts)));
        }
        let writing = tokio::spawn(async move {
            let mut first_error = Ok(());
            while let Some(facts) = waiting.recv().await {
                first_error = first_error.and(write(facts, &work_dir, &shop).await);
            }
            first_error
        });
        Self { queue, writing }
    }

    pub(crate) fn listener(&self) -> Listener {
        let queue = self.queue.clone();
        Box::new(move |entry, _, history| {
            if let Event::AttemptEnded { task, attempt, .. }
            | Event::TaskCompleted { task, attempt: Some(attempt), .. } = &entry.event
                && let Some(ended) = history
                    .task(task)
                    .and_then(|record| record.attempts.iter().rfind(|it| it.id == *attempt))
            {
                let _ = queue.send(Facts::of(history, task, ended));
            }
        })
    }

    /// Waits until the listener is gone and all is written. Gives a note if something was not.
    pub(crate) async fn finish(self) -> Option<String> {
        drop(self.queue);
        let error = self.writing.await.ok()?.err()?;
        Some(format!("{FOLDER} is not complete: {error}. `wreck-it provenance` has it all."))
    }
}

async fn write(facts: Facts, work_dir: &Path, shop: &Workshop) -> Result<()> {
    let place = facts.place(work_dir, &shop.state);
    let mut record = facts.complete(&shop.repo, &shop.state, &shop.secrets).await?;
    if shop.state.is_shared() {
        // The branch may be public. The hashes still tie the record to what stays on this machine.
        (record.prompt, record.tool_calls, record.diff, record.check_output) = Default::default();
    }
    files::create_ignored_dir(&shop.state.home(work_dir).join(FOLDER))?;
    files::write(&place, serde_json::to_string_pretty(&record).doing("write", &place)? + "\n")
}
