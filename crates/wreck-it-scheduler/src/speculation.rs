//! Starts a task on its parents' commits while those are still being checked.
//!
//! The train needs to know nothing of this. The task's car boards behind its parents and is
//! restacked like any other. The caller's one duty is to withdraw an attempt, before the train's
//! next step, when one that it [rests on](Start::rests_on) ends without landing.

use wreck_it_core::{AttemptId, CommitId};

use crate::{Schedule, Train};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub task: usize,
    pub base: CommitId,
    /// The attempts that it needs, and that have not landed yet.
    pub rests_on: Vec<AttemptId>,
    /// All attempts that `base` holds and that have not landed, needed or not.
    pub sees: Vec<AttemptId>,
}

/// How far ahead of what has landed a task may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speculation {
    None,
    /// On the tasks that it depends on.
    OnDependencies,
    /// On everything in the train, as when each task starts from the last.
    OnEverything,
}

impl Speculation {
    /// The best task for which `may_start` holds. `flight` gives an attempt's task and what that
    /// attempt itself still rests on.
    pub fn next_start<'a>(
        self,
        schedule: &Schedule,
        train: &Train,
        flight: impl Fn(AttemptId) -> Option<(usize, &'a [AttemptId])>,
        may_start: impl Fn(&usize) -> bool,
    ) -> Option<Start> {
        let mut hopefuls: Vec<(AttemptId, usize, &CommitId)> = Vec::new();
        for (id, commit) in if self == Self::None { Vec::new() } else { train.hopefuls() } {
            let is_hopeful = |parent: &AttemptId| hopefuls.iter().any(|(id, ..)| id == parent);
            // A car that was restacked without its parent promises nothing.
            if let Some((task, _)) =
                flight(id).filter(|(_, parents)| parents.iter().all(is_hopeful))
            {
                hopefuls.push((id, task, commit));
            }
        }
        let mut sees: Vec<AttemptId> = train.hopefuls().into_iter().map(|(id, _)| id).collect();
        let task = if hopefuls.is_empty() {
            schedule.ready().find(may_start)?
        } else {
            let mut hoped = schedule.clone();
            hopefuls.iter().for_each(|&(_, task, _)| drop(hoped.complete(task)));
            let task = hoped.ready().find(may_start)?;
            let needed: Vec<usize> = schedule.blockers(task).collect();
            hopefuls.retain(|(_, parent, _)| self == Self::OnEverything || needed.contains(parent));
            task
        };
        let base = hopefuls.last().map_or(train.tip(), |&(.., commit)| commit).clone();
        sees.truncate(
            sees.iter()
                .position(|id| hopefuls.last().is_some_and(|(last, ..)| last == id))
                .map_or(0, |last| last + 1),
        );
        Some(Start { task, base, sees, rests_on: hopefuls.iter().map(|&(id, ..)| id).collect() })
    }
}
