//! What has to hold before a run whose record is shared, or whose work is done elsewhere.

use jiff::Timestamp;
use wreck_it_core::{AttemptRecord, Config, Outcome, Problem, Refusal, Role, Runtime, Task};
use wreck_it_store::Backlog;

use crate::{Project, words};

/// The runtimes other than this machine that tasks are due in, or are out with.
pub(super) fn needed(project: &Project, backlog: &Backlog, due: &[Task]) -> Vec<Runtime> {
    let out = backlog.history().errands().map(|(_, errand)| errand.runtime);
    elsewhere(&project.config, due, out)
}

/// Each runtime other than this machine that the settings, the tasks or `more` name.
pub(crate) fn elsewhere(
    config: &Config,
    due: &[Task],
    more: impl IntoIterator<Item = Runtime>,
) -> Vec<Runtime> {
    let all: Vec<_> =
        due.iter().map(|task| config.runtime_of(task)).chain(more).chain(config.runtime).collect();
    Runtime::ALL.iter().copied().filter(|it| *it != Runtime::Local && all.contains(it)).collect()
}

pub(super) fn vet(project: &Project, due: &[Task]) -> Result<(), Refusal> {
    let Some(sharing) = &project.sharing else { return Ok(()) };
    if let Some(problem) = &project.staleness {
        return Err(Refusal::Agent(problem.clone().at(&sharing.branch.name)));
    }
    let is_done_here = |task: &&Task| {
        project.config.runtime_of(task) == Runtime::Local && task.role != Role::SecurityGate
    };
    if let Some(task) = due.iter().find(is_done_here).filter(|_| project.config.push != Some(true))
    {
        return Err(Problem::new(
            format!(
                "the state is kept on {}, where task \"{}\" can count as done only once its commit is pushed",
                sharing.branch.name, task.id
            ),
            "Add --push or --pr, or have the work done elsewhere with --runtime cloud.",
        )
        .into());
    }
    Ok(())
}

/// No lock reaches another machine, so an attempt there counts as going until its time is up.
pub(super) fn refuse_overlap(project: &Project, backlog: &Backlog) -> Result<(), Problem> {
    let (history, (_, state)) = (backlog.history(), project.git()?);
    let lease = project.config.agent_time_limit().saturating_add(project.config.check_time_limit());
    for (id, attempt @ AttemptRecord { last_active, .. }) in
        history.open_attempts().into_iter().filter(|_| state.is_shared())
    {
        let until = last_active.checked_add(lease).unwrap_or(Timestamp::MAX);
        let is_held =
            history.task(id).is_some_and(|it| it.active == Some(attempt.id) && it.errand.is_none())
                && attempt.outcome == Outcome::Open(None)
                && history.runs().last().is_some_and(|run| run.reason.is_none())
                && !state.attempt(id, attempt.id).checks().exists();
        if is_held && Timestamp::now() < until {
            return Err(Problem::new(
                format!("a run on another machine is working on task \"{id}\""),
                format!(
                    "Wait for it, at most until {}. If it has died, `wreck-it retry` frees the task at once.",
                    words::local(until, "%H:%M %Z")
                ),
            ));
        }
    }
    Ok(())
}

/// What is done on one branch is not done on another, and a pull request has one base.
pub(super) async fn refuse_other_branch(
    project: &Project,
    backlog: &Backlog,
) -> Result<(), Problem> {
    let earlier = backlog.history().runs().last().and_then(|run| run.setup.base.as_ref());
    let (Some((sharing, base)), (repo, _)) =
        (project.sharing.as_ref().zip(earlier), project.git()?)
    else {
        return Ok(());
    };
    // A branch that is gone may have been renamed.
    if repo.current_branch().await?.is_none_or(|branch| branch == *base)
        || repo.fetch_branch(&sharing.remote, base).await?.is_none()
    {
        return Ok(());
    }
    Err(Problem::new(
        format!("the state on {} is that of the branch {base}", sharing.branch.name),
        format!("Run from {base}, or give this branch a state of its own with --state-branch."),
    ))
}
