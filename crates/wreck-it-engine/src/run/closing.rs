//! The end of a run: statuses go into the task file, and what is left to do is worked out.

use std::path::PathBuf;
use std::time::Duration;

use wreck_it_core::{CommitId, Event, Problem, Seconds, Spent, Status, StopReason, text};
use wreck_it_host::git::{Advance, Repo};
use wreck_it_host::slot::Slot;
use wreck_it_host::{Error, Result, files, process};
use wreck_it_store::{Backlog, Source};

use super::Ending;
use crate::interruption::Interruption;
use crate::push::Pusher;

use crate::round::Tally;
use crate::workshop::Workshop;
use crate::{Overview, sharing};

/// How long the closing commit's hooks get once the user has asked the run to end.
const HOOK_GRACE: Duration = Duration::from_secs(3);

pub(super) async fn close(
    shop: &Workshop,
    mut backlog: Backlog,
    tally: Tally,
    mut reason: StopReason,
    start: &CommitId,
    pusher: Option<Pusher>,
    interruption: Interruption,
) -> Ending {
    let (mut notes, mut side_branch, mut install) = (Vec::new(), None, None);
    let settled: Result<()> = async {
        shop.target.tidy().await?;
        side_branch = shop.target.left_on_side().await?;
        install = shop.setup_between(Some(start), &shop.target.base().await?)?;
        if let Some(sharing) = &shop.sharing {
            let _ = backlog.refresh();
            sharing.write(&mut backlog)?;
        } else if tally.round.only_plans {
            // It is for a person to read and to commit.
            backlog.write_statuses()?;
        } else {
            notes.extend(record_statuses(shop, &mut backlog, &interruption).await?);
        }
        if let Some(name) = shop.config.state_file.as_ref().filter(|_| shop.sharing.is_none()) {
            files::create_ignored_dir(&shop.state_folder)?;
            sharing::write_state_file(&sharing::state_file(&shop.state_folder, name)?, &backlog)?;
        }
        let exposed = text::list(shop.pool.exposed().await?.iter().map(|path| path.display()), 5);
        if !exposed.is_empty() {
            notes.push(format!(
                "git no longer ignores {exposed}. Take care that it is not committed."
            ));
        }
        Ok(())
    }
    .await;
    let unpushed = match pusher {
        Some(pusher) => pusher.finish().await.err(),
        None => None,
    };
    if let Some(signal) =
        interruption.so_far().filter(|_| !matches!(reason, StopReason::Broken { .. }))
    {
        reason = StopReason::Interrupted { signal };
    }
    if let (Err(error), false) = (settled, matches!(reason, StopReason::Broken { .. })) {
        reason = StopReason::Broken { problem: error.into() };
    }
    // The ending is still worth showing if the journal has no room for it.
    let _ = backlog.record(Event::RunEnded { reason: reason.clone() });

    let plan = backlog.plan();
    let answers_for = |&(position, task): &(usize, &wreck_it_core::Task)| {
        // A recurring task that failed in an earlier run is only waiting for its next round.
        let is_resting = task.is_recurring()
            && backlog.record_of(position).status == Status::Failed
            && !tally.round.started.contains(&task.id);
        tally.round.includes(plan, position) && !is_resting
    };
    Ending {
        scope: plan
            .tasks()
            .iter()
            .enumerate()
            .filter(answers_for)
            .map(|(_, task)| task.id.clone())
            .collect(),
        planned: tally.round.tasks_of_goal(plan),
        overview: Overview::of(&backlog, None),
        branch: shop.target.name().to_owned(),
        completed: tally.completed,
        attempts: tally.attempts,
        failures: tally.failures,
        spent: Spent {
            usage: shop.meter.total(),
            seconds: tally.round.earlier.seconds
                + Seconds::between(tally.started, jiff::Timestamp::now()).0,
        },
        reason,
        side_branch,
        install,
        unpushed,
        notes,
    }
}

/// Gives a note if the statuses could not be recorded in the usual way.
async fn record_statuses(
    shop: &Workshop,
    backlog: &mut Backlog,
    interruption: &Interruption,
) -> Result<Option<String>> {
    let Workshop { repo, target, .. } = shop;
    let tip = target.base().await?;
    let (tracked, name) = (shop.tracked_source(&tip)?, &shop.source.name);
    if !tracked.is_empty() && target.branch != target.home {
        // They reach the checkout with the pull request.
        let mut slot = shop.pool.acquire().await?;
        let refused =
            commit_statuses(shop, backlog, &mut slot, &tip, interruption.clone()).await?.err();
        return Ok(refused.map(|why| format!("The statuses are not in the pull request: {why}.")));
    }
    if !tracked.is_empty()
        && (target.is_on_side()
            || !backlog.history().open_attempts().is_empty()
            || repo.current_branch().await?.as_ref() != Some(&target.branch))
    {
        let note = format!("The next run on {} writes the statuses to {name}.", target.branch);
        return Ok(backlog.is_ahead_of_source().then_some(note));
    }
    if let Err(error) = backlog.refresh() {
        let problem = Problem::from(error);
        return Ok(Some(format!(
            "The statuses are recorded, and the next run writes them. {problem}. {}",
            problem.fix
        )));
    }
    if tracked.is_empty() || !backlog.is_ahead_of_source() {
        return backlog.write_statuses().map(|()| None);
    }
    let tracked: Vec<_> = tracked.iter().map(AsRef::as_ref).collect();
    let mut why_not = Some("it has edits of yours".to_owned());
    if Repo::edited_among(&repo.root, &tracked).await?.is_empty() {
        let mut slot = shop.pool.acquire().await?;
        why_not =
            commit_statuses(shop, backlog, &mut slot, &tip, interruption.clone()).await?.err();
        backlog.refresh()?;
    }
    backlog.write_statuses()?;
    Ok(why_not.map(|why| format!("The statuses are in {name}, but not committed: {why}.")))
}

/// Makes the closing commit the way a task's is made, hooks and signature included.
async fn commit_statuses(
    shop: &Workshop,
    backlog: &Backlog,
    slot: &mut Slot,

    tip: &CommitId,
    interruption: Interruption,
) -> Result<Result<(), String>> {
    slot.check_out(tip, tip).await?;
    let Source { format, path, .. } = &shop.source;
    let path = path.strip_prefix(&shop.repo.root).unwrap_or(path);
    let copy = slot.root().join(path);
    let written = backlog.write_statuses_to(&copy)?;
    let in_slot = |file: PathBuf| Some(file.strip_prefix(slot.root()).ok()?.to_owned());
    let files: Vec<_> = format.files(&copy).into_iter().filter_map(in_slot).collect();
    // What changed may all be in files of the source that are not tracked.
    if shop.repo.same_files(tip, &slot.stage(tip, &files).await?)? {
        return Ok(Ok(()));
    }
    let body: String = written
        .iter()
        .take(50)
        .map(|change| format!("- {} is {}\n", change.task, change.to))
        .collect();
    let message = format!("Record task statuses in {}\n\n{body}", path.display());
    let mut said = Vec::new();
    let committing = tokio::select! {
        outcome = slot.commit(&shop.committer, tip, &message, |bytes| said.extend(bytes.iter().take(4_000_usize.saturating_sub(said.len())))) => Some(outcome),
        () = interruption.or_after(shop.config.check_time_limit(), HOOK_GRACE) => None,
    };
    process::end_all(&slot.roster()).await?;
    let commit = match committing {
        Some(Ok(Ok(commit))) => commit,
        Some(Ok(Err(_))) => {
            let said = shop.secrets.redact(&String::from_utf8_lossy(&said));
            return Ok(Err(format!("a hook refused ({})", text::headline(&said, 120))));
        }
        Some(Err(Error::Problem(problem))) => {
            return Ok(Err(text::headline(&problem.message, 120)));
        }
        Some(Err(error)) => return Err(error),
        None => return Ok(Err("a hook did not finish".to_owned())),
    };
    if shop.repo.changes(tip, &commit)?.iter().any(|change| !shop.reserved.covers(&change.path)) {
        return Ok(Err("a hook changed other files, which nothing has checked".to_owned()));
    }
    Ok(match shop.repo.fast_forward(&shop.target.branch, tip, &commit).await? {
        Advance::Done => Ok(()),
        Advance::Moved(_) | Advance::Blocked(_) => {
            Err("the checkout changed at that moment".to_owned())
        }
    })
}
