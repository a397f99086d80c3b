//! A backlog whose record is on the state branch, so that any machine can carry on with it.

use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value, json};
use wreck_it_core::{Config, Event, Phase, Problem, Status};
use wreck_it_host::git::StateBranch;
use wreck_it_host::{Result, files};
use wreck_it_store::{Backlog, DEFAULT_FILE, Source, StateDir};

const STATE_FILE_FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Sharing {
    pub(crate) branch: StateBranch,
    pub(crate) remote: String,
    /// A source in the checkout is never written, since nothing would commit that.
    pub(crate) has_source: bool,
    state_file: PathBuf,
    /// What a commit on the branch says.
    message: String,
}

impl Sharing {
    pub(crate) fn new(
        branch: StateBranch,
        remote: String,
        config: &Config,
        source: &Source,
        state: &StateDir,
    ) -> Result<Self, Problem> {
        let usual = match source.path.ends_with(DEFAULT_FILE) && source.tag.is_none() {
            true => ".wreck-it-state.json".to_owned(),
            false => format!(".{}-state.json", state.key()),
        };
        Ok(Self {
            state_file: state_file(
                &branch.dir,
                config.state_file.as_deref().unwrap_or(usual.as_ref()),
            )?,
            has_source: source.path.starts_with(&branch.dir),
            message: format!("Update the state of {}\n", source.name),
            branch,
            remote,
        })
    }

    /// Returns once the remote has all that was recorded. Only one of two runs that started from the
    /// same state can get past this, so it comes before anything that must not be done twice.
    pub(crate) async fn save(&self, backlog: &mut Backlog) -> Result<()> {
        self.write(backlog)?;
        self.push().await?;
        refuse_if(backlog.was_overtaken())
    }

    /// Brings the files that show the journal up to date.
    pub(crate) fn write(&self, backlog: &mut Backlog) -> Result<()> {
        refuse_if(backlog.was_overtaken())?;
        if self.has_source && !backlog.source_was_touched() {
            backlog.write_statuses()?;
        }
        write_state_file(&self.state_file, backlog)
    }

    pub(crate) async fn push(&self) -> Result<()> {
        refuse_if(self.branch.push(&self.remote, &self.message).await?.is_some())
    }

    /// The earlier tool of this name kept statuses in its state file, where they outweighed the task file's.
    pub(crate) fn adopt_earlier_statuses(&self, backlog: &mut Backlog) -> Result<()> {
        let earlier =
            files::read_json::<Value>(&self.state_file)?.filter(|it| it.get("format").is_none());
        for (id, status) in
            earlier.iter().filter_map(|it| it["task_statuses"].as_object()).flatten()
        {
            let status = status.as_str().and_then(|status| status.parse().ok());
            let task = id.parse().ok().filter(|id| backlog.plan().position(id).is_some());
            if let (Some(task), Some(status @ (Status::Completed | Status::Failed))) =
                (task, status)
            {
                backlog.record(Event::StatusSet { task, status })?;
            }
        }
        Ok(())
    }
}

fn refuse_if(is_overtaken: bool) -> Result<()> {
    let problem = || {
        Problem::new(
            "another run has pushed to the state branch, and has taken over",
            "Nothing was started twice, and the next run carries on. A concurrency group keeps runs apart.",
        )
    };
    if is_overtaken { Err(problem().into()) } else { Ok(()) }
}

pub(crate) fn state_file(folder: &Path, name: &Path) -> Result<PathBuf, Problem> {
    if name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Ok(folder.join(name));
    }
    let message = format!("the state_file {} is not inside the state folder", name.display());
    Err(Problem::new(message, "Give it a plain name, such as \".docs-state.json\"."))
}

/// A summary for scripts. The journal is what wreck-it itself goes by.
pub(crate) fn write_state_file(path: &Path, backlog: &Backlog) -> Result<()> {
    let (plan, history) = (backlog.plan(), backlog.history());
    let status = |(at, task): (usize, &wreck_it_core::Task)| {
        (task.id.to_string(), json!(backlog.record_of(at).status))
    };
    let statuses: Map<_, _> = plan.tasks().iter().enumerate().map(status).collect();
    let live: Vec<_> = history.errands().filter(|(_, errand)| errand.is_live()).collect();
    let number = |ticket: &Option<String>| ticket.as_ref()?.parse::<u64>().ok();
    let tracked = live.iter().filter(|(_, errand)| errand.pull.is_some()).map(|(task, errand)| {
        json!({"task_id": task, "pr_number": errand.pull, "issue_number": number(&errand.ticket)})
    });
    let is_over = |status: &Value| status == "completed" || status == "skipped";
    let idle = if statuses.values().all(is_over) { Phase::Completed } else { Phase::NeedsTrigger };
    let first = live.first();
    let state = json!({
        "format": STATE_FILE_FORMAT,
        "phase": first.map_or(idle, |(_, errand)| errand.phase),
        "iteration": history.next_attempt().0 - 1,
        "current_task_id": first.map(|(task, _)| task),
        "issue_number": first.and_then(|(_, errand)| number(&errand.ticket)),
        "pr_number": first.and_then(|(_, errand)| errand.pull),
        "pr_url": first.and_then(|(_, errand)| errand.link.as_ref().filter(|_| errand.pull.is_some())),
        "tracked_prs": tracked.collect::<Vec<_>>(),
        "task_statuses": statuses,
    });
    files::write(path, format!("{state:#}\n"))
}
