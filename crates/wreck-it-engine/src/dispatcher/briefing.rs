//! Gathers what an attempt needs to know of the backlog.

use std::collections::HashSet;
use std::sync::Arc;

use wreck_it_core::{
    AttemptId, AttemptRecord, CommitId, Input, Need, Role, SetbackKind, Status, Task, TaskId, text,
};
use wreck_it_host::{Result, files};

use super::Dispatcher;
use crate::attempt::{BacklogCopy, Brief, Cast, InputSource};
use crate::prompt::{self, Context, Landed};

/// The most of each that go into one prompt.
const MOST_FAILED: usize = 10;
const MOST_PARENTS: usize = 10;
const MOST_EVALUATED: usize = 50;
const GOAL_BYTES: usize = 8_000;

impl Dispatcher<'_> {
    /// All that does not depend on a task.
    pub(super) fn general_brief(&self, cast: Cast, base: CommitId) -> Brief {
        let proposes = matches!(cast.role, Role::Planner | Role::Replanner | Role::Ideas);
        let outline = if proposes { prompt::backlog_outline(self.backlog) } else { String::new() };
        let copy = || BacklogCopy {
            plan: Arc::clone(self.backlog.plan()),
            history: self.backlog.history().clone(),
        };
        Brief {
            backlog: proposes.then(copy),
            context: Context { outline, ..Context::default() },
            later_checks: Arc::clone(&self.later_checks),
            ..Brief::new(cast, base)
        }
    }

    pub(super) fn brief(
        &self,
        position: usize,
        general: Brief,
        rests_on: &[AttemptId],
    ) -> Result<Brief> {
        let (task, record) =
            (&self.backlog.plan().tasks()[position], self.backlog.record_of(position));
        let replanning = record.replanning.clone().unwrap_or_default();
        let context = Context {
            background: self.backlog.background().to_owned(),
            goals: self.goals_of(position),
            failed: self
                .failed
                .iter()
                .rev()
                .take(MOST_FAILED)
                .map(|&failed| self.failure(failed))
                .collect(),
            parents: self.last_words_before(position, rests_on)?,
            memory: self.memory.recall(task)?,
            revision: replanning.revision,
            answers: record.answers.clone(),
            notes: record.notes.clone(),
            ..general.context
        };
        let is_clean_gate = |input: &Input| {
            self.backlog.plan().position(&input.task).is_some_and(|gate| {
                self.backlog.plan().tasks()[gate].role == Role::SecurityGate
                    && self.backlog.record_of(gate).status == Status::Completed
            })
        };
        Ok(Brief {
            resume: record.resume.clone(),
            inputs: task.inputs.iter().map(|input| self.source_of(input, rests_on)).collect(),
            may_change_nothing: task.is_recurring()
                || task.role != Role::Implementer
                // The evaluator looks again, and may have been mistaken.
 || task.generated_by == Some(Role::Evaluator) && !task.prerequisite_of.is_empty()
                || task.inputs.iter().any(is_clean_gate),
            // One piece may as well have been meant as a prerequisite.
            was_split: replanning.pieces > 1
                && record.failures == 0
                && record.resume.is_none()
                && task.outputs.is_empty(),
            was_rejected: record.failures > 0
                && record.last_setback().is_some_and(|last| last.kind == SetbackKind::Rejected),
            landed: if task.role == Role::Evaluator {
                self.landed_before(position, rests_on)
            } else {
                Vec::new()
            },
            context,
            ..general
        })
    }

    /// The task that it is a piece of, its epics, and the goal that it was planned for.
    fn goals_of(&self, position: usize) -> Vec<String> {
        let plan = self.backlog.plan();
        let task = &plan.tasks()[position];
        let wholes = task
            .prerequisite_of
            .iter()
            .filter_map(|id| plan.task(id))
            .filter(|whole| whole.role != Role::Evaluator);
        let family: Vec<&Task> =
            wholes.chain(plan.lineage(position).skip(1).map(|epic| &plan.tasks()[epic])).collect();
        let is_ours = |id: &TaskId| *id == task.id || family.iter().any(|other| other.id == *id);
        let goal =
            self.backlog.history().goals().iter().rfind(|(_, tasks)| tasks.iter().any(is_ours));
        let with_criteria = |task: &&Task| {
            [std::slice::from_ref(&task.description), &task.acceptance_criteria]
                .concat()
                .join("\n- ")
        };
        family
            .iter()
            .map(with_criteria)
            .chain(goal.map(|(goal, _)| text::excerpt(goal, GOAL_BYTES).into_owned()))
            .collect()
    }

    fn failure(&self, position: usize) -> String {
        let task = &self.backlog.plan().tasks()[position];
        let why = self
            .backlog
            .record_of(position)
            .last_setback()
            .map(|last| format!(" ({})", last.reason));
        format!(
            "{}: {}{}",
            task.id,
            text::headline(&task.description, 100),
            why.unwrap_or_default()
        )
    }

    /// The attempt whose results stand for a task's.
    fn result_of(&self, id: &TaskId, rests_on: &[AttemptId]) -> Option<&AttemptRecord> {
        self.backlog.history().task(id)?.result(|open| rests_on.contains(&open))
    }

    fn last_words_before(
        &self,
        position: usize,
        rests_on: &[AttemptId],
    ) -> Result<Vec<(TaskId, String)>> {
        let plan = self.backlog.plan();
        let (mut parents, mut next) = (Vec::new(), Vec::from_iter(plan.needs(position)));
        while let Some((node, need)) = next.pop() {
            match plan.tasks().get(node) {
                Some(parent) if !plan.is_epic(node) => parents.push((parent, node, need)),
                // An epic says nothing itself, so its tasks speak for it.
                Some(_) => next.extend(plan.needs(node)),
                // What the task's own epic depends on, but not the whole of an earlier phase.
                None => next.extend(plan.needs(node).filter(|&(_, need)| need != Need::Member)),
            }
        }
        parents.sort_by_key(|&(_, needed, _)| needed);
        parents.dedup_by_key(|&mut (_, needed, _)| needed);
        // A gate's words are its findings, which an input has already.
        parents
            .retain(|&(parent, _, need)| parent.role != Role::SecurityGate || need != Need::Input);
        let mut words = Vec::new();
        for (Task { id, .. }, ..) in parents.into_iter().take(MOST_PARENTS) {
            let file = self
                .result_of(id, rests_on)
                .map(|attempt| self.shop.state.attempt(id, attempt.id).message());
            let message = file.as_deref().map(files::read_if_present).transpose()?.flatten();
            words.extend(
                message.map(|bytes| (id.clone(), String::from_utf8_lossy(&bytes).into_owned())),
            );
        }
        Ok(words)
    }

    fn source_of(&self, input: &Input, rests_on: &[AttemptId]) -> InputSource {
        let mut outputs = self
            .backlog
            .plan()
            .task(&input.task)
            .into_iter()
            .flat_map(|producer| &producer.outputs);
        let stored = |attempt: &AttemptRecord| {
            self.shop.state.attempt(&input.task, attempt.id).output(&input.name)
        };
        InputSource {
            input: input.clone(),
            stored: self.result_of(&input.task, rests_on).map(stored),
            path: outputs
                .find(|output| output.name == input.name)
                .map(|output| output.path.trim_start_matches("./").into()),
        }
    }

    /// What an evaluator depends on, however indirectly. If that is nothing, the tasks above it.
    fn landed_before(&self, position: usize, rests_on: &[AttemptId]) -> Vec<Landed> {
        let plan = self.backlog.plan();
        let is_fix = |node: usize| {
            plan.tasks().get(node).is_some_and(|task| !task.prerequisite_of.is_empty())
        };
        let above =
            (0..position).filter(|_| plan.needs(position).all(|(needed, _)| is_fix(needed)));
        let mut found: Vec<usize> = [position].into_iter().chain(above.rev()).collect();
        let (mut seen, mut next): (HashSet<_>, _) = (found.iter().copied().collect(), 0);
        while let Some(&node) = found.get(next) {
            found.extend(
                plan.needs(node).map(|(needed, _)| needed).filter(|&needed| seen.insert(needed)),
            );
            next += 1;
        }
        let tasks = found[1..]
            .iter()
            .filter_map(|&node| plan.tasks().get(node))
            .filter(|task| task.role != Role::Evaluator);
        let mut results: Vec<_> = tasks
            .filter_map(|task| Some((task, self.result_of(&task.id, rests_on)?)))
            .take(MOST_EVALUATED)
            .collect();
        results.sort_by_key(|(_, attempt)| attempt.id);
        let landed = |(task, attempt): (&Task, &AttemptRecord)| Landed {
            id: task.id.clone(),
            description: task.description.clone(),
            commit: attempt.commit().cloned(),
        };
        results.into_iter().map(landed).collect()
    }
}
