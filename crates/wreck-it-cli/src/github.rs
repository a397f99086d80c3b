//! Wires GitHub into a run: the issues that track it, its pull request, and a workflow's outputs.

use std::sync::Arc;

use wreck_it_cloud::{GitHub, Tracker};
use wreck_it_core::{Problem, Runtime, Status, text};
use wreck_it_engine::{Ending, Finding, Project, Situation, TaskView, words};
use wreck_it_host::{files, variable};

use crate::exit::Refusal;
use crate::supervise::warn;

pub(crate) const HELD_WORKFLOWS: &str =
    "GitHub holds the workflows on a cloud agent's pushes until a person approves them";
pub(crate) const TO_RELEASE: &str = "Turn off \"Require approval for workflow runs\" in the repository's settings for the Copilot \
    cloud agent, or set release_held_workflows = true. Either lets unreviewed code run with your workflows' secrets.";

pub(crate) async fn connect(project: &Project) -> Result<Arc<GitHub>, Refusal> {
    Ok(GitHub::of(&*project.repository()?, &project.config).await?)
}

/// Adds the issues integration to the project's herald, if it is on.
pub(crate) async fn track(project: &mut Project) -> Result<Option<Tracker>, Refusal> {
    if project.config.github_issues_enabled != Some(true) {
        return Ok(None);
    }
    let github = match &project.config.github_repo {
        Some(slug) => GitHub::named(slug, &project.config)?,
        None => connect(project).await?,
    };
    let (tracker, others) =
        (Tracker::start(github, project.source_name(), warn), project.herald.take());
    let its = tracker.clone();
    project.herald = Some(Arc::new(move |secrets| {
        let (mut others, mut listener) =
            (others.as_ref().map(|herald| herald(secrets.clone())), its.listener(secrets));
        Box::new(move |entry, plan, history| {
            others.iter_mut().for_each(|others| others(entry, plan, history));
            listener(entry, plan, history);
        })
    }));
    Ok(Some(tracker))
}

pub(crate) async fn examine(project: &Project) -> Option<Finding> {
    let config = &project.config;
    let is_cloud = config.runtime == Some(Runtime::Cloud)
        || config.ralphs.iter().any(|it| it.template.is_some());
    if !is_cloud || config.release_held_workflows == Some(true) {
        return None;
    }
    let holds = match connect(project).await {
        Ok(github) => github.holds_workflows().await,
        Err(_) => None,
    };
    let result = match holds {
        Some(false) => Ok("they run on a cloud agent's pushes with no approval".to_owned()),
        Some(true) => Err(Problem::new(HELD_WORKFLOWS, TO_RELEASE).into()),
        None => Err(Problem::new(format!("by default, {HELD_WORKFLOWS}"), TO_RELEASE).into()),
    };
    Some(Finding { subject: "workflows".to_owned(), result, is_vital: false })
}

/// The pull request of `run --pr`.
pub(crate) struct Proposal {
    github: Arc<GitHub>,
    project: Project,
    pub(crate) branch: String,
    base: String,
}

impl Proposal {
    /// Work goes on in the source's pull request for as long as that is open.
    pub(crate) async fn prepare(project: &Project) -> Result<Self, Refusal> {
        let (github, repo) = (connect(project).await?, project.repository()?);
        let start = repo.current_branch().await?.zip(repo.resolve("HEAD").await?);
        let (base, tip) = start.ok_or_else(|| {
            Problem::new("there is no branch with a commit to propose to", "Switch to one.")
        })?;
        let prefix =
            format!("wreck-it/{}/", text::slug(project.source_name().trim_end_matches(".json")));
        let open = github.find_pull(&prefix, &base).await?;
        let branch = match (open, project.last_branch().filter(|last| last.starts_with(&prefix))) {
            (Some(pull), _) => pull.branch,
            // The run that pushed it did not get as far as the pull request.
            (None, Some(last)) if !github.was_proposed(&last).await? => last,
            (None, _) => format!("{prefix}{}", tip.short()),
        };
        Ok(Self { github, project: project.clone(), branch, base })
    }

    /// Gives its address, unless there is no work to propose.
    pub(crate) async fn open(&self, ending: &Ending) -> Result<Option<String>, Refusal> {
        let repo = self.project.repository()?;
        let tips = repo.tip(&self.base).await?.zip(repo.tip(&self.branch).await?);
        let Some((base, tip)) = tips.filter(|_| ending.unpushed.is_none()) else { return Ok(None) };
        let commits = repo.commits_since(&base, &tip).await?;
        let is_in_it = |view: &TaskView| matches!(view.situation, Situation::Done(Some(done)) if done.commit.as_ref().is_some_and(|it| commits.contains(it)));
        let summary = self
            .project
            .secrets()
            .await?
            .redact(&listing(ending.overview.tasks().filter(is_in_it)));
        if summary.is_empty() {
            return Ok(None);
        }
        let title = format!("Tasks from {}", self.project.source_name());
        Ok(Some(self.github.propose(&self.branch, &self.base, &title, &summary).await?.url))
    }
}

fn listing<'a>(tasks: impl Iterator<Item = TaskView<'a>>) -> String {
    let line = |view: TaskView| {
        format!(
            "{}: {}\n    {}\n",
            view.task.id,
            text::headline(&view.task.description, 100),
            words::describe(view)
        )
    };
    tasks.map(line).collect()
}

/// What a workflow's later steps, and its page, are told of one or more runs.
#[derive(Default)]
pub(crate) struct JobReport {
    completed: usize,
    in_flight: usize,
    failed: usize,
    remaining: usize,
    summary: String,
}

impl JobReport {
    pub(crate) async fn add(&mut self, project: &Project, ending: &Ending) -> Result<(), Problem> {
        let left = || ending.unfinished();
        self.completed += ending.completed.len();
        self.in_flight +=
            left().filter(|view| matches!(view.situation, Situation::Away(_))).count();
        self.failed += left().filter(|view| view.status == Status::Failed).count();
        self.remaining += left().count();
        let done = ending.completed.iter().filter_map(|id| ending.overview.task(id));
        let said = format!(
            "{}: {}\n{}\n\n{}",
            project.source_name(),
            words::counts(ending.overview.tasks()),
            words::stop_reason(&ending.reason),
            listing(done.chain(left()).take(200))
        );
        self.summary += &format!("{}\n\n", text::fenced(&project.secrets().await?.redact(&said)));
        Ok(())
    }

    pub(crate) fn publish(&self) -> Result<(), Problem> {
        let Self { completed, in_flight, failed, remaining, summary } = self;
        let outputs = format!(
            "completed={completed}\nin_flight={in_flight}\nfailed={failed}\nremaining={remaining}\n"
        );
        for (name, text) in [
            ("GITHUB_OUTPUT", outputs),
            ("GITHUB_STEP_SUMMARY", format!("### wreck-it\n\n{summary}")),
        ] {
            variable(name).iter().try_for_each(|file| files::append(file.as_ref(), &text))?;
        }
        Ok(())
    }
}
