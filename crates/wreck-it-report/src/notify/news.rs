//! Picks out of a run's events what is worth telling.

use std::collections::HashMap;

use wreck_it_core::{
    Entry, Event, History, Plan, SetbackKind, Status, StopReason, Task, TaskId, Usage, text,
};
use wreck_it_engine::words;
use wreck_it_host::Secrets;

/// It has no secret in it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum News {
    Status {
        task: TaskId,
        status: Status,
        description: String,
        timestamp: i64,
    },
    /// `event` is `start`, `done`, `stuck`, `question` or `end`.
    Milestone {
        event: &'static str,
        task: Option<TaskId>,
        text: String,
        timestamp: i64,
    },
}

pub(super) struct Newsdesk {
    secrets: Secrets,
    /// What receivers take each task's status to be.
    told: HashMap<TaskId, Status>,
}

impl Newsdesk {
    pub(super) fn new(secrets: Secrets) -> Self {
        Self { secrets, told: HashMap::new() }
    }

    pub(super) fn hear(
        &mut self,
        Entry { at, event }: &Entry,
        plan: &Plan,
        history: &History,
    ) -> Vec<News> {
        let timestamp = at.as_second();
        let touched: Vec<&TaskId> = match event {
            Event::RunStarted(_) | Event::RunEnded { .. } => {
                plan.tasks().iter().map(|task| &task.id).collect()
            }
            Event::SourceRead { tasks } => tasks.iter().map(|seen| &seen.task).collect(),
            Event::TasksAdded { tasks, .. } => tasks.iter().map(|task| &task.id).collect(),
            Event::AttemptEnded { task, .. } if is_about_to_fail(history, task) => Vec::new(),
            _ => event.task().into_iter().collect(),
        };
        let mut news = Vec::new();
        for id in touched {
            let Some(status) = history.task(id).map(|record| record.status) else { continue };
            // Outside a run, nothing has been told before.
            let is_news = self
                .told
                .get(id)
                .map_or(matches!(event, Event::StatusSet { .. }), |&told| told != status);
            if let Some(task) = plan.task(id).filter(|_| is_news) {
                news.push(News::Status {
                    task: id.clone(),
                    status,
                    description: self.secrets.redact(&task.description),
                    timestamp,
                });
            }
            self.told.insert(id.clone(), status);
        }
        news.extend(milestone(event, plan, history, &self.secrets).map(|(name, text)| {
            News::Milestone {
                event: name,
                task: event.task().cloned(),
                text: self.secrets.redact(&text),
                timestamp,
            }
        }));
        news
    }
}

/// After its last attempt a task is pending only until the next event, which nobody need be told.
fn is_about_to_fail(history: &History, task: &TaskId) -> bool {
    history
        .task(task)
        .filter(|record| record.status == Status::Pending)
        .and_then(|record| record.attempts.last())
        .is_some_and(|last| {
            last.setback().is_some_and(|it| {
                it.kind == SetbackKind::Findings
                    || it.kind.is_failure() && last.number >= last.allowed
            })
        })
}

fn milestone(
    event: &Event,
    plan: &Plan,
    history: &History,
    secrets: &Secrets,
) -> Option<(&'static str, String)> {
    let title = |id| {
        plan.task(id)
            .map(|task: &Task| text::headline(&secrets.redact(&task.description), 200))
            .unwrap_or_default()
    };
    Some(match event {
        Event::RunStarted(run) => (
            "start",
            format!(
                "Started on {}: {} to do from {}.",
                run.branch,
                text::count(run.due, "task"),
                run.source
            ),
        ),
        Event::TaskCompleted { task, completion, .. } => {
            ("done", format!("{task} is done: {}\n{}", title(task), words::completion(completion)))
        }
        Event::TaskFailed { task } => {
            let why = history.task(task)?.last_setback().map_or("", |last| &last.reason);
            ("stuck", format!("{task} is stuck: {}\n{why}", title(task)))
        }
        Event::AttemptEnded { task, setback, .. } if setback.kind == SetbackKind::Question => {
            ("question", format!("{task} asks: {}", setback.detail))
        }
        Event::RunEnded { reason } => ("end", ending(reason, plan, history)),
        _ => return None,
    })
}

fn ending(reason: &StopReason, plan: &Plan, history: &History) -> String {
    let statuses = plan.tasks().iter().filter_map(|task| Some(history.task(&task.id)?.status));
    let usage = Usage::total(history.latest_attempts().filter_map(|(_, attempt)| attempt.usage));
    let spent =
        usage.map(|usage| format!(" This run: {}.", words::spending(usage))).unwrap_or_default();
    format!("{} {}.{spent}", words::stop_reason(reason), words::status_counts(statuses))
}
