//! The tasks that an agent proposes by leaving files in `.wreck-it/plans/`.

use std::ffi::OsStr;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use wreck_it_core::{
    AttemptId, AttemptRecord, Digest, Event, Outcome, Problem, Role, Task, TaskId, text,
};
use wreck_it_host::{Result, TextFile, files};
use wreck_it_scheduler::Amender;
use wreck_it_store::{AttemptFiles, Backlog, parse_tasks};

use crate::round::Tally;
use crate::workshop::Workshop;

pub(crate) const FOLDER: &str = ".wreck-it/plans";
const MOST_IN_A_RUN: usize = 100;

/// `TARGET.json--LABEL.json` is for the task file of that name, and any other name is for this one.
pub(crate) fn is_for(plan: &Path, source: &OsStr) -> bool {
    let name = plan.file_name().unwrap_or_default().to_string_lossy();
    name.split_once("--").is_none_or(|(target, _)| !target.contains('.') || source == target)
}

/// What an attempt's kept plan files propose for the task file named `source`.
pub(crate) fn proposed(attempt: &AttemptFiles, source: &OsStr) -> Result<Vec<Task>, Problem> {
    let plans = files::children(&attempt.plans())?;
    let mut tasks = Vec::new();
    for plan in plans.iter().filter(|plan| is_for(plan, source)) {
        let name = plan.file_name().unwrap_or_default().to_string_lossy();
        let text = TextFile::read(plan)?.map(|file| file.text).unwrap_or_default();
        tasks.extend(parse_tasks(&name, &text)?);
    }
    Ok(tasks)
}

pub(crate) fn amender(backlog: &Backlog) -> Amender<'_> {
    Amender { plan: backlog.plan(), history: backlog.history() }
}

/// Adds what an attempt that has just succeeded proposed, and says whether that was anything. A
/// second call adds nothing, so recovery may make it too.
pub(crate) fn take(
    shop: &Workshop,
    backlog: &mut Backlog,
    tally: &mut Tally,
    task: &TaskId,
    attempt: AttemptId,
) -> Result<bool> {
    let Some(origin) = backlog.plan().position(task) else { return Ok(false) };
    // An agent that carries on with earlier work does not know what was proposed along with it. One
    // that is asked for ideas starts its list again.
    let carries_over = backlog.plan().tasks()[origin].role != Role::Ideas;
    let is_of_this_round = |it: &&AttemptRecord| {
        it.id == attempt || carries_over && matches!(it.outcome, Outcome::Ended(..))
    };
    let round = backlog.record_of(origin).own_attempts().take_while(is_of_this_round);
    let Some(files) =
        round.map(|it| shop.state.attempt(task, it.id)).find(|files| files.plans().exists())
    else {
        return Ok(false);
    };
    pass_on(shop, &files)?;
    let plans_a_goal =
        backlog.history().goals().iter().any(|(_, tasks)| tasks == std::slice::from_ref(task));
    let today = if plans_a_goal { usize::MAX } else { room_today(shop, backlog) };
    let room = MOST_IN_A_RUN.saturating_sub(tally.follow_ups).min(today);
    let admitted = proposed(&files, &shop.source_file)
        .and_then(|tasks| amender(backlog).follow_ups(origin, tasks, room));
    let (tasks, why) = match admitted {
        Ok((tasks, 0)) => (tasks, None),
        Ok((tasks, over)) => {
            (tasks, Some(format!("{} past the limits", text::count(over, "task"))))
        }
        Err(why) => (Vec::new(), Some(format!("tasks that cannot be used ({why})"))),
    };
    if let Some(why) = why {
        let text =
            format!("{task} proposed {why}. What it wrote is kept in {}.", files.plans().display());
        backlog.record(Event::Notice { text })?;
    }
    let added = tasks.len();
    tally.follow_ups += added;
    backlog.add(Some(task.clone()), None, tasks)?;
    Ok(added > 0)
}

fn room_today(shop: &Workshop, backlog: &Backlog) -> usize {
    let added = backlog.history().added_since(Timestamp::now() - SignedDuration::from_hours(24));
    shop.config.max_new_tasks_per_day.map_or(usize::MAX, |most| most.saturating_sub(added))
}

/// Leaves the plan files that are for other sources where their runs look.
fn pass_on(shop: &Workshop, attempt: &AttemptFiles) -> Result<()> {
    for plan in
        files::children(&attempt.plans())?.iter().filter(|plan| !is_for(plan, &shop.source_file))
    {
        let bytes = files::read_if_present(plan)?.unwrap_or_default();
        let name = format!(
            "{}-{}.json",
            plan.file_stem().unwrap_or_default().display(),
            Digest::of(&bytes)
        );
        files::write(&shop.state.plan_drops().join(name), bytes)?;
    }
    Ok(())
}

/// Adds what other sources' agents, or people, have left for this one. What is over the day's limit
/// waits in its file.
pub(crate) fn take_drops(shop: &Workshop, backlog: &mut Backlog) -> Result<()> {
    let in_checkout = shop.repo.root.join(&shop.subfolder).join(FOLDER);
    let prefix = format!("{}--", shop.source_file.display());
    for plan in
        [files::children(&shop.state.plan_drops())?, files::children(&in_checkout)?].concat()
    {
        let name = plan.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with(&prefix) || !name.ends_with(".json") {
            continue;
        }
        let digest = Digest::of(files::read_if_present(&plan)?.unwrap_or_default());
        if backlog.history().has_taken(&digest) {
            continue;
        }
        let read = || {
            parse_tasks(&name, &TextFile::read(&plan)?.map(|file| file.text).unwrap_or_default())
        };
        let room = room_today(shop, backlog).min(MOST_IN_A_RUN);
        match read().and_then(|tasks| amender(backlog).dropped(tasks, room)) {
            Ok((tasks, left_out)) => {
                backlog.add(None, None, tasks)?;
                if left_out > 0 {
                    continue;
                }
            }
            Err(why) => {
                backlog.record(Event::Notice { text: format!("{name} is passed over: {why}.") })?
            }
        }
        backlog.record(Event::PlanTaken { digest })?;
    }
    Ok(())
}
