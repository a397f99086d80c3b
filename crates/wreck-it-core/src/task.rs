//! One task, as its source describes it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::words::words;
use crate::{Digest, Layout, Origin, Problem, TaskId, text};

/// A piece of work for one agent. Only `id` and `description` need a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Task {
    /// One line of text, unique in its source.
    pub id: TaskId,
    /// What the agent is to do. Its first sentence becomes the commit's subject.
    pub description: String,
    /// More for its agent to read. A change to it does not make it another task.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// Where it stands.
    #[serde(default)]
    pub status: Status,
    /// What its agent is asked to be.
    #[serde(default)]
    pub role: Role,
    /// Whether it is done once, or again and again.
    #[serde(default)]
    pub kind: Kind,
    /// How long a recurring task rests after a round.
    pub cooldown_seconds: Option<u64>,
    /// When a recurring task last ran, in Unix seconds. It counts until the journal knows better.
    pub last_attempt_at: Option<i64>,
    /// Lower phases finish first. Without one, a task is in its epic's phase, else in phase 1.
    pub phase: Option<u32>,
    /// Tasks that have to be complete first.
    #[serde(default)]
    pub depends_on: Vec<TaskId>,
    /// The epic that this task is part of.
    pub parent_id: Option<TaskId>,
    /// Higher starts sooner.
    #[serde(default)]
    pub priority: i64,
    /// The task's length relative to others, for finding the longest chain.
    #[serde(default = "simplest")]
    pub complexity: u32,
    /// The agent's time limit for one attempt.
    pub timeout_seconds: Option<u64>,
    /// N allows N+1 attempts.
    pub max_retries: Option<u32>,
    /// Given to its agent and to the critic.
    #[serde(default)]
    pub acceptance_criteria: Vec<String>,
    /// A shell command that must pass in addition to the project's check.
    pub verify: Option<String>,
    /// Patterns for files that define the checks and that this task may change all the same.
    #[serde(default)]
    pub may_edit: Vec<String>,
    /// Other tasks' outputs that it is given.
    #[serde(default)]
    pub inputs: Vec<Input>,
    /// Files that it has to leave for others.
    #[serde(default)]
    pub outputs: Vec<Artefact>,
    /// For routing, and for the user's own ends.
    #[serde(default)]
    pub labels: Vec<String>,
    /// The agent that is to do it, whatever its role and labels.
    pub agent: Option<String>,
    /// Where it is done, if not where the run's other tasks are.
    pub runtime: Option<Runtime>,
    /// Tasks that wait for this one, as if it were in their `depends_on`. It lets a task be put in
    /// front of another without an edit to that one.
    #[serde(default)]
    pub prerequisite_of: Vec<TaskId>,
    /// The role of the agent that wrote it, if no person did.
    pub generated_by: Option<Role>,
    /// Fields in the source that would change what runs, and that wreck-it cannot honour.
    #[serde(skip)]
    pub unsupported_fields: Vec<String>,
    /// What follows from the format that it is written in.
    #[serde(skip)]
    pub origin: Origin,
}

fn simplest() -> u32 {
    1
}

impl Task {
    /// A pending task with the defaults for all else.
    pub fn new(id: TaskId, description: impl Into<String>) -> Self {
        Self {
            id,
            description: description.into(),
            context: String::new(),
            status: Status::Pending,
            role: Role::Implementer,
            kind: Kind::Milestone,
            cooldown_seconds: None,
            last_attempt_at: None,
            phase: None,
            depends_on: Vec::new(),
            parent_id: None,
            priority: 0,
            complexity: simplest(),
            timeout_seconds: None,
            max_retries: None,
            acceptance_criteria: Vec::new(),
            verify: None,
            may_edit: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            labels: Vec::new(),
            agent: None,
            runtime: None,
            prerequisite_of: Vec::new(),
            generated_by: None,
            unsupported_fields: Vec::new(),
            origin: Origin::default(),
        }
    }

    /// Tells this task from another that reuses its id. Re-wrapping the text does not change it.
    pub fn fingerprint(&self) -> Digest {
        self.origin.identity.clone().unwrap_or_else(|| Digest::of_words(&self.description))
    }

    /// Whether work that satisfies `other` satisfies this task too.
    pub fn has_terms_of(&self, other: &Self) -> bool {
        (&self.verify, &self.acceptance_criteria, &self.may_edit, &self.outputs)
            == (&other.verify, &other.acceptance_criteria, &other.may_edit, &other.outputs)
            && self.description.split_whitespace().eq(other.description.split_whitespace())
            && self.depends_on.iter().all(|id| other.depends_on.contains(id))
    }

    /// Its `verify`, unless a model wrote that.
    pub fn users_verify(&self) -> Option<&String> {
        self.verify.as_ref().filter(|_| self.generated_by.is_none())
    }

    /// Whether it stands for a whole spec.
    pub fn is_spec(&self) -> bool {
        self.origin.layout == Layout::Spec && self.role == Role::Implementer
    }

    /// Whether it is done again after each cooldown.
    pub fn is_recurring(&self) -> bool {
        self.kind == Kind::Recurring
    }

    /// The first thing that this task asks for and wreck-it cannot do.
    pub fn unsupported(&self) -> Option<String> {
        if !matches!(
            self.role,
            Role::Implementer | Role::Ideas | Role::Evaluator | Role::SecurityGate
        ) {
            return Some(format!("the role \"{}\"", self.role));
        }
        if self.outputs.iter().any(|output| output.kind == ArtefactKind::SubTaskManifest) {
            return Some(format!("an output of kind \"{}\"", ArtefactKind::SubTaskManifest));
        }
        self.unsupported_fields.first().map(|field| format!("the field \"{field}\""))
    }
}

words! {
    /// Where a task stands.
    Status, "status" {
        Pending = "pending" | "todo" | "open" | "not started",
        InProgress = "inprogress" | "running" | "doing",
        Completed = "completed" | "complete" | "done",
        Failed = "failed",
        /// Put aside by a person.
        Skipped = "skipped" | "deferred" | "cancelled" | "canceled",
    }
}

words! {
    /// What an agent is asked to be.
    Role, "role" {
        Implementer = "implementer",
        Ideas = "ideas",
        Evaluator = "evaluator",
        SecurityGate = "security_gate",
        /// Judges another agent's change. No task has this role.
Critic = "critic",
/// Turns a goal into tasks. No task has this role.
Planner = "planner",
/// Reshapes a task that keeps failing. No task has this role.
Replanner = "replanner",
        CoverageEnforcer = "coverage_enforcer",
        ChangelogGenerator = "changelog_generator",
    }
}

words! {
    /// Whether a task is done once, or again and again.
    Kind, "kind" {
        Milestone = "milestone",
        Recurring = "recurring",
    }
}

words! {
    /// Where a task's work is done.
    Runtime, "runtime" {
        Local = "local",
        Cloud = "cloud",
        Gastown = "gastown",
    }
}

words! {
    /// What an output holds.
    ArtefactKind, "output kind" {
        File = "file",
        Json = "json",
        Summary = "summary",
        SubTaskManifest = "sub_task_manifest",
    }
}

/// What a task has where its source does not say.
macro_rules! usually {
($($usual:path: $name:ty),+) => {$(
#[allow(clippy::derivable_impls, reason = "the enum comes from a macro that has no place for it")]
impl Default for $name {
fn default() -> Self {
$usual
}
}
)+};
}
usually!(Status::Pending: Status, Role::Implementer: Role, Kind::Milestone: Kind);

/// A file that a task promises to leave for others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Artefact {
    pub kind: ArtefactKind,
    pub name: String,
    /// Relative to the work directory, and inside it.
    pub path: String,
}

/// Another task's output, written `task-id/output-name`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
pub struct Input {
    pub task: TaskId,
    pub name: String,
}

impl FromStr for Input {
    type Err = Problem;

    fn from_str(key: &str) -> Result<Self, Problem> {
        match key.trim().rsplit_once('/') {
            Some((task, name)) if !name.is_empty() => {
                Ok(Self { task: task.parse()?, name: name.to_owned() })
            }
            _ => Err(Problem::new(
                format!("the input {:?} names no task and output", text::headline(key, 40)),
                "Write it as \"task-id/output-name\".",
            )),
        }
    }
}

impl TryFrom<String> for Input {
    type Error = Problem;

    fn try_from(key: String) -> Result<Self, Problem> {
        key.parse()
    }
}

impl From<Input> for String {
    fn from(input: Input) -> Self {
        input.to_string()
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.task, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_are_read_in_their_usual_spellings_and_written_in_one() {
        for word in ["inprogress", "in-progress", "in_progress", "In Progress"] {
            assert_eq!(word.parse(), Ok(Status::InProgress));
        }
        assert_eq!("DONE".parse(), Ok(Status::Completed));
        assert_eq!(serde_json::to_string(&Status::InProgress).unwrap(), "\"inprogress\"");
        assert_eq!(
            "finished?".parse::<Status>().unwrap_err().fix,
            "Use one of: pending, inprogress, completed, failed, skipped."
        );
    }
}
