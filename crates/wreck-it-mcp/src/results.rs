//! What each tool answers. Doc comments here are what the client's model reads.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use wreck_it_core::{Status, Usage, text};
use wreck_it_engine::{Monitor, Overview, Situation, TaskView, words};
use wreck_it_host::Secrets;

const MOST_LISTED: usize = 20;
const DETAIL_BYTES: usize = 3_000;

fn status_word(status: Status) -> &'static str {
    if status == Status::InProgress { "in-progress" } else { status.as_str() }
}

/// How many tasks have each status.
pub(crate) fn counts(overview: &Overview) -> BTreeMap<&'static str, usize> {
    let of = |&status| {
        (status_word(status), overview.tasks().filter(|view| view.status == status).count())
    };
    Status::ALL.iter().map(of).collect()
}

fn strings<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct TaskSummary {
    id: String,
    /// The start of its description.
    title: String,
    status: &'static str,
    /// What proved it, or what it waits for.
    standing: String,
    /// What its agent wants a person to answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
}

impl TaskSummary {
    pub(crate) fn of(view: TaskView, secrets: &Secrets) -> Self {
        Self {
            id: view.task.id.to_string(),
            title: text::headline(&secrets.redact(&view.task.description), 120),
            status: status_word(view.status),
            standing: secrets.redact(&words::describe(view)),
            question: if let Situation::Asks(question) = view.situation {
                Some(question.clone())
            } else {
                None
            },
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskPage {
    pub(crate) tasks: Vec<TaskSummary>,
    /// Of the whole backlog, by status.
    pub(crate) counts: BTreeMap<&'static str, usize>,
    /// Present if there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskDetails {
    #[serde(flatten)]
    summary: TaskSummary,
    description: String,
    role: &'static str,
    phase: u32,
    priority: i64,
    depends_on: Vec<String>,
    labels: Vec<String>,
    acceptance_criteria: Vec<String>,
    /// What came of each of its latest attempts, oldest first.
    attempts: Vec<String>,
    /// An excerpt of the output behind its last setback.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_error: Option<String>,
}

impl TaskDetails {
    pub(crate) fn of(monitor: &Monitor, position: usize, secrets: &Secrets) -> Self {
        let view = monitor.overview().at(position);
        let (task, record) = (view.task, monitor.history().task(&view.task.id));
        let latest =
            record.into_iter().flat_map(|record| record.current_attempts().rev()).take(MOST_LISTED);
        let mut attempts: Vec<_> =
            latest.map(|attempt| secrets.redact(&words::outcome(attempt))).collect();
        attempts.reverse();
        let setback =
            record.and_then(|record| record.last_setback()).filter(|last| last.kind.is_failure());
        Self {
            summary: TaskSummary::of(view, secrets),
            description: secrets.redact(&task.description),
            role: task.role.as_str(),
            phase: monitor.plan().phase_of(position).unwrap_or(1),
            priority: task.priority,
            depends_on: strings(&task.depends_on),
            labels: task.labels.iter().map(|it| secrets.redact(it)).collect(),
            acceptance_criteria: task
                .acceptance_criteria
                .iter()
                .map(|it| secrets.redact(it))
                .collect(),
            last_error: setback.map(|last| text::excerpt(&last.detail, DETAIL_BYTES).into_owned()),
            attempts,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BacklogStatus {
    task_file: String,
    /// `running`, `paused` or `idle`.
    run: &'static str,
    /// How the latest run ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_ending: Option<String>,
    counts: BTreeMap<&'static str, usize>,
    /// Tokens and cost, over all runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<String>,
    /// This and the next two list 20 at most.
    running: Vec<TaskSummary>,
    questions: Vec<TaskSummary>,
    failed: Vec<TaskSummary>,
}

impl BacklogStatus {
    pub(crate) fn of(monitor: &Monitor, secrets: &Secrets) -> Self {
        let (overview, history) = (monitor.overview(), monitor.history());
        let those = |is_one: fn(&Situation) -> bool| {
            overview
                .tasks()
                .filter(|view| is_one(view.situation))
                .take(MOST_LISTED)
                .map(|view| TaskSummary::of(view, secrets))
                .collect()
        };
        Self {
            task_file: monitor.project().source_name().to_owned(),
            run: match (&overview.runner, overview.is_paused) {
                (None, _) => "idle",
                (_, true) => "paused",
                (_, false) => "running",
            },
            last_ending: history
                .runs()
                .last()
                .and_then(|run| run.reason.as_ref())
                .map(words::stop_reason),
            counts: counts(overview),
            spent: Usage::total(history.attempts().filter_map(|(_, attempt)| attempt.usage))
                .map(words::spending),
            running: those(|it| matches!(it, Situation::Running(_))),
            questions: those(|it| matches!(it, Situation::Asks(_))),
            failed: those(|it| matches!(it, Situation::Failed(_))),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Confirmation {
    pub(crate) message: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ArtefactPage {
    /// Each is `task-id/output-name`.
    pub(crate) keys: Vec<String>,
    /// Present if there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ArtefactPart {
    pub(crate) content: String,
    /// Present if there is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Iteration {
    /// The task that was worked on, as it stands now, unless none was ready.
    pub(crate) tasks: Vec<TaskSummary>,
    /// What happened, a line for each step.
    pub(crate) log: Vec<String>,
    pub(crate) counts: BTreeMap<&'static str, usize>,
    /// By all of this server's attempts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) spent: Option<String>,
}
