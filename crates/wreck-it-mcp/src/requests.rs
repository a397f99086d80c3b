//! The arguments of each tool. Doc comments here are what the client's model reads.

use schemars::JsonSchema;
use serde::Deserialize;

const PAGE: usize = 50;
const LARGEST_PAGE: usize = 500;

/// Some of a list, and where the rest starts.
pub(crate) fn page<T>(
    items: impl Iterator<Item = T>,
    offset: Option<usize>,
    limit: Option<usize>,
) -> (Vec<T>, Option<usize>) {
    let (offset, limit) = (offset.unwrap_or(0), limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE));
    let mut rest = items.skip(offset);
    (rest.by_ref().take(limit).collect(), rest.next().map(|_| offset + limit))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListTasks {
    /// Only the tasks with this status: pending, in-progress, completed, failed or skipped.
    pub(crate) status: Option<String>,
    /// The `next_offset` of the page before.
    pub(crate) offset: Option<usize>,
    /// How many to give: 50 by default, and 500 at most.
    pub(crate) limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetTask {
    pub(crate) id: String,
}

/// A client's model writes this, so it has no field that could run a command or loosen a check.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "A new task.")]
pub(crate) struct AddTask {
    /// A few words with hyphens, which no other task has.
    pub(crate) id: String,
    /// All that a fresh agent needs to know. The first sentence becomes the commit's subject.
    pub(crate) description: String,
    /// implementer (the default), ideas, evaluator or security_gate.
    pub(crate) role: Option<String>,
    /// The ids of the tasks that have to land first.
    pub(crate) depends_on: Option<Vec<String>>,
    /// Higher starts sooner. The default is 0.
    pub(crate) priority: Option<i64>,
    /// Statements that a reviewer can check.
    pub(crate) acceptance_criteria: Option<Criteria>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "acceptance_criteria is a string, or an array of strings")]
#[schemars(inline)]
pub(crate) enum Criteria {
    Several(Vec<String>),
    One(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateTaskStatus {
    pub(crate) id: String,
    /// pending, in-progress, completed, failed or skipped.
    pub(crate) status: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerQuestion {
    /// The task whose agent asked.
    pub(crate) id: String,
    pub(crate) answer: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadArtefact {
    /// `task-id/output-name`.
    pub(crate) key: String,
    /// The `next_offset` of the part before, in bytes.
    pub(crate) offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListArtefacts {
    /// Only this task's.
    pub(crate) task_id: Option<String>,
    /// The `next_offset` of the page before.
    pub(crate) offset: Option<usize>,
    /// How many to give: 50 by default, and 500 at most.
    pub(crate) limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TriggerIteration {
    /// It can only be true, since there is no terminal to draw on.
    pub(crate) headless: Option<bool>,
}
