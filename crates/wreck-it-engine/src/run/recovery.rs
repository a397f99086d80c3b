//! Settles the attempts that a dead run left open.

use wreck_it_core::{AttemptRecord, CommitId, Event, Kept, Landing, Outcome, TaskId};
use wreck_it_host::Result;
use wreck_it_store::Backlog;

use crate::attempt::interruption;

use crate::follow_ups;
use crate::round::{Round, Tally};
use crate::target::Landed;
use crate::workshop::Workshop;

pub(super) async fn recover(
    shop: &Workshop,
    backlog: &mut Backlog,
    tally: &mut Tally,
) -> Result<()> {
    shop.repo.recover().await?;
    shop.pool.recover().await?;
    shop.target.tidy().await?;
    let open: Vec<_> = backlog
        .history()
        .open_attempts()
        .into_iter()
        .map(|(task, attempt)| (task.clone(), attempt.clone()))
        .collect();
    for (task, attempt) in open {
        let is_wanted =
            backlog.history().task(&task).is_some_and(|record| record.active == Some(attempt.id));
        let mut landed = None;
        if let Outcome::Open(Some(landing)) = &attempt.outcome {
            landed = finish_landing(shop, landing, is_wanted)
                .await?
                .map(|commit| Landing { commit, ..landing.clone() });
        }
        if landed.is_some() && is_wanted {
            follow_ups::take(shop, backlog, tally, &task, attempt.id)?;
        }
        backlog.record(match landed {
            Some(landing) => {
                tally.completed.push(task.clone());
                Event::TaskCompleted {
                    task,
                    attempt: Some(attempt.id),
                    completion: landing.completion(),
                }
            }
            None => {
                let kept = keep(shop, &task, &attempt).await?;
                Event::AttemptEnded {
                    task,
                    attempt: attempt.id,
                    setback: interruption("its run ended abruptly"),
                    kept,
                }
            }
        })?;
    }
    // A shared record has only completions whose commits were pushed.
    if shop.sharing.is_none() {
        reopen_lost_work(shop, backlog, tally).await?;
    }
    Round::reopen_abandoned(backlog)
}

/// A completion that the source does not show yet is about to be written there, so its commit has
/// to be on this branch. It is not if it landed on another, or on a side branch that was deleted.
async fn reopen_lost_work(shop: &Workshop, backlog: &mut Backlog, tally: &mut Tally) -> Result<()> {
    let (repo, tip) = (&shop.repo, shop.target.base().await?);
    let mut verdicts = Vec::new();
    for change in backlog.unwritten() {
        let completion =
            backlog.history().task(&change.task).and_then(|record| record.completion.as_ref());
        let Some(commit) = completion.and_then(|completion| completion.commit.as_ref()) else {
            continue;
        };
        if !repo.has_commit(commit)? {
            verdicts.push((change.task, None));
        } else if !repo.is_ancestor(commit, &tip).await? {
            verdicts.push((change.task, repo.has_change(&tip, &repo.base_of(commit)?, commit)?));
        }
    }
    // Where the answer is hidden, a commit went the way of the others.
    if verdicts.iter().any(|(_, is_there)| *is_there == Some(false)) {
        for (task, _) in verdicts.into_iter().filter(|(_, is_there)| *is_there != Some(true)) {
            let text = format!(
                "The commit of {task} is not on {}, so the task is to do again.",
                shop.target.name()
            );
            tally.completed.retain(|completed| *completed != task);
            backlog.record(Event::Notice { text })?;
            backlog.record(Event::TaskReopened { task })?;
        }
    }
    Ok(())
}

/// The commit as it is on the branch, once it is. It was checked, so if the branch has not moved
/// since, it can still land.
async fn finish_landing(
    shop: &Workshop,
    Landing { onto, commit, .. }: &Landing,
    is_wanted: bool,
) -> Result<Option<CommitId>> {
    let Workshop { repo, target, .. } = shop;
    if let Some(sharing) = &shop.sharing {
        repo.deepen(&sharing.remote, &target.branch).await?;
    }
    if !repo.has_commit(commit)? || !repo.has_commit(onto)? {
        return Ok(None);
    }
    for branch in [&target.branch, &target.side_branch] {
        let Some(tip) = repo.tip(branch).await? else { continue };
        if repo.is_ancestor(commit, &tip).await? {
            return Ok(Some(commit.clone()));
        }
        // The user may have rebased it since.
        for later in repo.commits_since(onto, &tip).await? {
            if repo.is_copy_of(&later, commit)? {
                return Ok(Some(later));
            }
        }
    }
    let has_landed = is_wanted && !matches!(target.land(onto, commit).await?, Landed::TipMoved(_));
    Ok(has_landed.then(|| commit.clone()))
}

/// The attempt's candidate if it got that far, or else what was rescued from its slot.
async fn keep(shop: &Workshop, task: &TaskId, attempt: &AttemptRecord) -> Result<Option<Kept>> {
    let reference = shop.state.attempt(task, attempt.id).reference;
    if let Some(candidate) = &attempt.candidate
        && shop.repo.has_commit(candidate)?
    {
        shop.repo.set_ref(&reference, Some(candidate)).await?;
    }
    let commit = shop.repo.resolve(&reference).await?;
    Ok(commit.map(|commit| Kept { reference, resume: commit.clone(), commit }))
}
