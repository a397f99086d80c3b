//! Everything that happens to a backlog. The journal stores these, and every view is made of them.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, CommitId, Digest, Dollars, Errand, Problem, Role, Runtime, Seconds, Spent, Status,
    Task, TaskId, Tokens, Usage,
};

/// An event and its time: one line of the journal, and of `--log-format json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// Something that happened. The journal is a list of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted(Box<RunSetup>),
    /// These tasks are new in the source, or a person changed their description or status there.
    SourceRead {
        tasks: Vec<Sighting>,
    },
    /// The source now shows these statuses.
    SourceWritten {
        statuses: Vec<(TaskId, Status)>,
        /// And these counts of attempts.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tries: Vec<(TaskId, u32)>,
    },
    /// An agent's tasks joined the backlog. Until the source has them, this is where they are.
    TasksAdded {
        /// The task that they came of, unless they came of a goal.
        origin: Option<TaskId>,
        goal: Option<String>,
        tasks: Vec<Task>,
    },
    /// The source now has these added tasks.
    TasksWritten {
        tasks: Vec<TaskId>,
    },
    /// The re-planner has granted fresh attempts.
    TaskReplanned {
        task: TaskId,
        /// Goes to its agents beside the description, which stays as it was written.
        revision: Option<String>,
        /// How many new tasks were proposed in its place. 0 if it still has work of its own.
        pieces: usize,
    },
    QuestionAnswered {
        task: TaskId,
        answer: String,
    },
    /// A person's words for the task's next agents.
    NoteLeft {
        task: TaskId,
        text: String,
    },
    /// The run starts nothing new, and waits.
    Paused,
    Resumed,
    /// The run starts nothing new, and ends.
    Stopping,
    /// A person set a status through a command.
    StatusSet {
        task: TaskId,
        status: Status,
    },
    /// A recurring task is due, an epic has open children again, or nobody works on a task that the
    /// source calls `inprogress`.
    TaskReopened {
        task: TaskId,
    },
    /// `number` is one more than the task's failed attempts, and at most `allowed`.
    AttemptStarted {
        task: TaskId,
        attempt: AttemptId,
        number: u32,
        allowed: u32,
        base: CommitId,
        /// Its name, unless it is the default one.
        #[serde(default)]
        agent: Option<String>,
        /// The planner's and the re-planner's work is an attempt too, and uses up none.
        #[serde(default)]
        role: Option<Role>,
    },
    /// Work that is done elsewhere has got this far. With no errand, it has been tidied away.
    ErrandMoved {
        task: TaskId,
        errand: Option<Box<Errand>>,
    },
    /// All that a plan file with this digest proposes is in the backlog.
    PlanTaken {
        digest: Digest,
    },
    /// One more agent is called in the same attempt: a critic, or another to act on what it said.
    AgentStarted {
        task: TaskId,
        attempt: AttemptId,
        role: Role,
        agent: Option<String>,
    },
    /// A critic or an evaluator has judged.
    Reviewed {
        task: TaskId,
        attempt: AttemptId,
        role: Role,
        verdict: Verdict,
    },
    /// What the attempt has spent so far. It replaces the last such figure.
    AgentSpent {
        task: TaskId,
        attempt: AttemptId,
        usage: Usage,
    },
    AgentFinished {
        task: TaskId,
        attempt: AttemptId,
        usage: Option<Usage>,
        call: Option<Call>,
    },
    /// The work passed the guard and is a commit, which has not been checked yet.
    CandidateReady {
        task: TaskId,
        attempt: AttemptId,
        commit: CommitId,
    },
    CheckStarted {
        task: TaskId,
        attempt: AttemptId,
        kind: CheckKind,
        command: String,
    },
    CheckFinished {
        task: TaskId,
        attempt: AttemptId,
        kind: CheckKind,
        passed: bool,
    },
    /// On disk before the branch moves, so that recovery can tell whether it did.
    LandingStarted {
        task: TaskId,
        attempt: AttemptId,
        landing: Landing,
    },
    /// Sent once the commit is on the branch. An epic has no attempt.
    TaskCompleted {
        task: TaskId,
        attempt: Option<AttemptId>,
        completion: Completion,
    },
    /// The attempt is over and nothing of it landed.
    AttemptEnded {
        task: TaskId,
        attempt: AttemptId,
        setback: Setback,
        kept: Option<Kept>,
    },
    /// The task has no attempts left.
    TaskFailed {
        task: TaskId,
    },
    /// An agent is at a limit, or cannot be reached, and is not started before `until`.
    Waiting {
        until: Timestamp,
        reason: String,
        /// Its name, unless it is the default one.
        #[serde(default)]
        agent: Option<String>,
        /// Who takes its tasks meanwhile.
        #[serde(default)]
        fallback: Option<String>,
    },
    /// Something that a person should know.
    Notice {
        text: String,
    },
    RunEnded {
        reason: StopReason,
    },
}

impl Event {
    /// The one task that it is about.
    pub fn task(&self) -> Option<&TaskId> {
        self.subject().map(|(task, _)| task)
    }

    /// Whether it says only that a run took place, and nothing about the work.
    pub fn is_incidental(&self) -> bool {
        matches!(
            self,
            Self::RunStarted(_)
                | Self::Notice { .. }
                | Self::Waiting { .. }
                | Self::Stopping
                | Self::RunEnded { .. }
        )
    }

    /// The attempt that it is about, if any.
    pub fn attempt(&self) -> Option<AttemptId> {
        self.subject()?.1
    }

    fn subject(&self) -> Option<(&TaskId, Option<AttemptId>)> {
        match self {
            Self::AttemptStarted { task, attempt, .. }
            | Self::AgentStarted { task, attempt, .. }
            | Self::Reviewed { task, attempt, .. }
            | Self::AgentSpent { task, attempt, .. }
            | Self::AgentFinished { task, attempt, .. }
            | Self::CandidateReady { task, attempt, .. }
            | Self::CheckStarted { task, attempt, .. }
            | Self::CheckFinished { task, attempt, .. }
            | Self::LandingStarted { task, attempt, .. }
            | Self::AttemptEnded { task, attempt, .. } => Some((task, Some(*attempt))),
            Self::TaskCompleted { task, attempt, .. } => Some((task, *attempt)),
            Self::TaskReplanned { task, .. }
            | Self::ErrandMoved { task, .. }
            | Self::QuestionAnswered { task, .. }
            | Self::NoteLeft { task, .. }
            | Self::StatusSet { task, .. }
            | Self::TaskReopened { task }
            | Self::TaskFailed { task }
            | Self::TasksAdded { origin: Some(task), .. } => Some((task, None)),
            Self::RunStarted(_)
            | Self::SourceRead { .. }
            | Self::SourceWritten { .. }
            | Self::TasksAdded { origin: None, .. }
            | Self::TasksWritten { .. }
            | Self::PlanTaken { .. }
            | Self::Paused
            | Self::Resumed
            | Self::Stopping
            | Self::Waiting { .. }
            | Self::Notice { .. }
            | Self::RunEnded { .. } => None,
        }
    }
}

/// One agent's turn in an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub role: Role,
    /// Its name, unless it is the default one.
    pub agent: Option<String>,
    /// As the agent reported it or, failing that, as it was asked for.
    pub model: Option<String>,
}

/// How a run is set up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSetup {
    pub source: String,
    /// How many tasks are waiting to be worked on.
    pub due: usize,
    pub branch: String,
    /// The branch that the work is for in the end, which is another for a pull request's.
    #[serde(default)]
    pub base: Option<String>,
    /// Where tasks are done unless they say otherwise. `None` is here.
    #[serde(default)]
    pub runtime: Option<Runtime>,
    /// The branch that the journal is on, if it is shared.
    #[serde(default)]
    pub state_branch: Option<String>,
    /// What the default agent is, and what it can reach.
    pub agent: String,
    /// The same for the others that the tasks may need, by name.
    #[serde(default)]
    pub agents: BTreeMap<String, String>,
    /// The project's check at the start of the run.
    pub check: Option<String>,
    pub jobs: usize,
    /// What is to be planned before anything else starts.
    pub goal: Option<String>,
    /// These two are for the default agent's tasks. 0 is off.
    #[serde(default)]
    pub reflection_rounds: u32,
    #[serde(default)]
    pub replan_threshold: u32,
    pub max_iterations: Option<u64>,
    pub max_cost: Option<Dollars>,
    pub max_tokens: Option<Tokens>,
    pub max_time: Option<Seconds>,
    /// What counts against those three from the start.
    #[serde(default)]
    pub earlier: Spent,
    pub agent_timeout_seconds: u64,
    pub verify_timeout_seconds: u64,
    /// The remote that landed work is pushed to.
    pub push: Option<String>,
}

/// What a critic or an evaluator makes of some work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// From 0 to 1. Only `approved` decides anything.
    pub score: Option<f64>,
    pub issues: Vec<String>,
    pub approved: bool,
}

/// A task as it was found in its source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub task: TaskId,
    pub fingerprint: Digest,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_attempt_at: Option<Timestamp>,
    /// The attempts that the source has counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tries: Option<u32>,
}

/// Whose command a check is, or what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    /// Installing dependencies, so that a check can run.
    Setup,
    /// The project's check, on a candidate.
    Project,
    /// The task's own `verify`.
    Task,
    /// A check without the candidate.
    Base,
    /// A security gate's scanner.
    Audit,
}

/// A checked commit on its way to the branch. It equals `onto` when there was nothing to change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    pub onto: CommitId,
    pub commit: CommitId,
    pub proof: Proof,
}

impl Landing {
    /// What is recorded once the commit is on the branch.
    pub fn completion(&self) -> Completion {
        let commit = (self.commit != self.onto).then(|| self.commit.clone());
        Completion { commit, proof: self.proof.clone() }
    }
}

/// How wreck-it came to call a task complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    pub commit: Option<CommitId>,
    pub proof: Proof,
}

/// The grounds on which a task counts as done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Proof {
    /// These commands passed on exactly this tree.
    Verified { commands: Vec<String> },
    /// The task's own `verify` passed. The project's check failed before the task, and still does.
    OwnCheckOnly { command: String },
    /// The project has no check, and the `verify` that passed is a model's.
    GeneratedCheckOnly { command: String },
    /// The pull request's CI passed, and there was no check to run here.
    PassedCi,
    /// There was no check to run.
    Unverified,
    /// A task that need not change anything did not.
    NothingToDo,
    /// An evaluator approved of the work before it.
    Approved,
    /// These scanners found nothing of high or critical severity.
    Audited { commands: Vec<String> },
    /// An epic's children are complete.
    Children,
}

impl Proof {
    /// Whether work was taken with no check of the project's behind it.
    pub fn is_weak(&self) -> bool {
        matches!(
            self,
            Self::Unverified | Self::OwnCheckOnly { .. } | Self::GeneratedCheckOnly { .. }
        )
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified { commands } => write!(f, "verified by `{}`", commands.join("` and `")),
            Self::OwnCheckOnly { command } => {
                write!(
                    f,
                    "passed only its own `{command}`; the project's check was already failing"
                )
            }
            Self::GeneratedCheckOnly { command } => {
                write!(f, "passed only `{command}`, which a model wrote; the project has no check")
            }
            Self::PassedCi => f.write_str("its CI passed; there was no check to run here"),
            Self::Approved => f.write_str("the evaluator approved"),
            Self::Audited { commands } => {
                write!(f, "nothing serious found by `{}`", commands.join("` or `"))
            }
            Self::Unverified => f.write_str("unverified: there was no check to run"),
            Self::NothingToDo => f.write_str("nothing needed changing"),
            Self::Children => f.write_str("all of its tasks are done"),
        }
    }
}

/// Why an attempt did not land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub kind: SetbackKind,
    /// One line.
    pub reason: String,
    /// An excerpt of the real output, or advice for the next agent.
    pub detail: String,
}

impl Setback {
    /// `reason` is one line.
    pub fn new(kind: SetbackKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), detail: String::new() }
    }

    /// Adds the longer text, such as a check's output, that the next attempt is shown.
    #[must_use]
    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetbackKind {
    /// The agent gave up, crashed or ran out of time.
    Agent,
    NoChange,
    /// The guard sent the change back, or a declared output is missing.
    Guard,
    /// The critic did not approve the work, or an evaluator the work before it.
    Rejected,
    /// A security gate found something serious. It is not tried again until that has been worked on.
    Findings,
    /// The agent asked a question, which is the setback's detail.
    Question,
    /// The planner or the re-planner has had its turn.
    Planning,
    /// A person closed its issue or pull request. It is not tried again until they ask for that.
    Declined,
    /// A hook refused the commit.
    Hook,
    Check,
    /// The check failed, as it did before the task.
    FailingBase,
    /// The work conflicts with what landed meanwhile.
    Conflict,
    /// It conflicted too many times in a row.
    RepeatedConflict,
    /// The agent's service could not be used.
    Provider,
    /// The run reached its limit on cost, tokens or time.
    Limit,
    /// The run was stopped or killed, or a person changed the task.
    Interrupted,
}

impl SetbackKind {
    /// Whether this uses up one of the task's attempts.
    pub fn is_failure(self) -> bool {
        !matches!(
            self,
            Self::Question
                | Self::Planning
                | Self::Conflict
                | Self::Provider
                | Self::Limit
                | Self::Interrupted
        )
    }
}

/// Work that did not land, and the ref that keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    pub reference: String,
    /// Its parent is what the work was made on.
    pub commit: CommitId,
    /// What the next attempt starts with: `commit`, less any change that the guard refused.
    pub resume: CommitId,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StopReason {
    /// Nothing more can start.
    Finished,
    /// A person asked for it.
    Stopped,
    IterationLimit,
    /// The limit on cost, tokens or time was reached, or spending can no longer be counted.
    Budget {
        problem: Problem,
    },
    /// The planner gave no plan that could be used.
    NoPlan {
        problem: Problem,
    },
    /// Several tasks failed in a row.
    FailureStreak,
    Interrupted {
        signal: i32,
    },
    Provider {
        problem: Problem,
    },
    /// The machine let the run down: a full disk, say, or a git that fails.
    Broken {
        problem: Problem,
    },
}
