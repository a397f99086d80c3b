//! The tasks that an agent proposes by leaving files in `.wreck-it/plans/`.

use std::ffi::OsStr;
use std::path::Path;

use wreck_it_core::{AttemptId, AttemptRecord, Event, Outcome, Problem, Role, Task, TaskId, text};
use wreck_it_host::{Result, TextFile, files};
use wreck_it_scheduler::Amender;
use wreck_it_store::{AttemptFiles, Backlog, parse_tasks};

use crate::dispatcher::Tally;
use crate::workshop::Workshop;

const MOST_IN_A_RUN: usize = 100;

/// `TARGET.json--LABEL.json` is for the task file of that name, and any other name is for this one.
pub(crate) fn is_for(plan: &Path, source: &OsStr) -> bool {
    let name = plan.file_name().unwrap_or_default().to_string_lossy();
    name.split_once("--").is_none_or(|(target, _)| !target.contains('.') || source == target)
}

/// What an attempt's kept plan files propose for the task file named `source`.
pub(crate) fn proposed(attempt: &AttemptFiles, source: &OsStr) -> Result<Vec<Task>, Problem> {
    let mut plans = files::children(&attempt.plans())?;
    plans.sort();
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
    let room = MOST_IN_A_RUN.saturating_sub(tally.follow_ups);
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
