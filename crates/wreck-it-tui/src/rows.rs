//! The list of tasks: each epic, with its tasks under it.

use std::collections::HashMap;

use wreck_it_core::{Plan, Status};
use wreck_it_engine::{Overview, Situation, TaskView, words};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// In the plan.
    pub(crate) task: usize,
    pub(crate) depth: usize,
    pub(crate) progress: Progress,
}

/// Of the tasks under an epic, or of all. Epics and tasks that were put aside do not count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) all: usize,
    pub(crate) done: usize,
    pub(crate) failed: usize,
    pub(crate) asking: usize,
    pub(crate) running: usize,
    pub(crate) ready: usize,
}

impl Progress {
    fn count(&mut self, view: TaskView) {
        self.all += usize::from(*view.situation != Situation::PutAside);
        match view.situation {
            Situation::Done(_) | Situation::Resting(_) => self.done += 1,
            Situation::Failed(_) => self.failed += 1,
            Situation::Asks(_) => self.asking += 1,
            Situation::Running(_) | Situation::Away(_) => self.running += 1,
            Situation::Ready(_) | Situation::Abandoned => self.ready += 1,
            Situation::WaitsFor(_) | Situation::PutAside => {}
        }
    }
}

/// The tasks that match `filter` and the epics above them, and the progress of the whole.
pub(crate) fn arrange(plan: &Plan, overview: &Overview, filter: &str) -> (Vec<Row>, Progress) {
    let (filter, mut whole) = (filter.to_lowercase(), Progress::default());
    let (mut is_shown, mut epics) =
        (vec![false; plan.tasks().len()], HashMap::<_, Progress>::new());
    for (task, view) in overview.tasks().enumerate() {
        if !view.is_epic {
            whole.count(view);
            plan.lineage(task).skip(1).for_each(|epic| epics.entry(epic).or_default().count(view));
        }
        if filter.is_empty() || is_match(view, &filter) {
            plan.lineage(task).for_each(|task| is_shown[task] = true);
        }
    }
    let mut children = HashMap::<_, Vec<_>>::new();
    for task in (0..is_shown.len()).filter(|&task| is_shown[task]) {
        children.entry(plan.lineage(task).nth(1)).or_default().push(task);
    }
    let under = |parent, depth| {
        children.get(&parent).into_iter().flatten().rev().map(move |&task| (task, depth))
    };
    let (mut rows, mut next) = (Vec::new(), Vec::from_iter(under(None, 0)));
    while let Some((task, depth)) = next.pop() {
        rows.push(Row { task, depth, progress: epics.get(&task).copied().unwrap_or_default() });
        next.extend(under(Some(task), depth + 1));
    }
    (rows, whole)
}

fn is_match(view: TaskView, filter: &str) -> bool {
    let state = state(view);
    let mut texts = [view.task.id.as_str(), &state, &view.task.description]
        .into_iter()
        .chain(view.task.labels.iter().map(String::as_str));
    filter.parse::<Status>().is_ok_and(|status| status == view.status)
        || texts.any(|text| text.to_lowercase().contains(filter))
}

/// Where a task stands, in a word or three.
pub(crate) fn state(view: TaskView) -> String {
    let word = match view.situation {
        Situation::Done(Some(done)) if done.proof.is_weak() => "unverified",
        Situation::Done(Some(done)) if done.commit.is_some() => "landed",
        Situation::Done(Some(_)) => "done",
        Situation::Done(None) => "done by hand",
        Situation::Running(stage) => words::stage(*stage),
        Situation::Away(errand) if errand.wait.as_ref().is_some_and(|it| it.is_for_a_person) => {
            "needs you"
        }
        Situation::Away(errand) => errand.runtime.as_str(),
        Situation::Abandoned => "cut short",
        Situation::Ready(_) => "ready",
        Situation::Asks(_) => "asks you",
        Situation::WaitsFor(other) => return format!("after {other}"),
        Situation::Resting(until) => {
            return format!("due {}", words::local(*until, "%b %-d %H:%M"));
        }
        Situation::Failed(_) => "failed",
        Situation::PutAside => "skipped",
    };
    word.to_owned()
}
