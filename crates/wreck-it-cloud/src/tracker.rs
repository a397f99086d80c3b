//! An issue for each task while it is worked on here, as a dashboard.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use wreck_it_core::{Digest, Entry, Event, History, Plan, Status, TaskId};
use wreck_it_host::Secrets;

use crate::github::notes::{Issue, Note};
use crate::{GitHub, Result};

/// How long GitHub gets at the end of a run.
const FLUSH: Duration = Duration::from_secs(30);

/// It has a queue and a task of its own, so that GitHub cannot hold a run up.
#[derive(Clone)]
pub struct Tracker {
    source: String,
    queue: mpsc::UnboundedSender<Order>,
}

enum Order {
    Open {
        marker: String,
        title: String,
        description: String,
    },
    Close {
        marker: String,
        is_done: bool,
    },
    /// Its receiver is told when this is dropped, after all that came before.
    Flush {
        _done: oneshot::Sender<()>,
    },
}

impl Tracker {
    /// `source` tells its tasks from others with the same ids.
    pub fn start(
        github: Arc<GitHub>,
        source: &str,
        warn: impl Fn(String) + Send + 'static,
    ) -> Self {
        let (queue, mut orders) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let (mut known, mut has_warned) = (None, false);
            while let Some(order) = orders.recv().await {
                if let Err(trouble) = carry_out(&github, &mut known, order).await {
                    // The write may have been carried out, so the issues are listed again.
                    known = None;
                    if !std::mem::replace(&mut has_warned, true) {
                        warn(format!("the issues on GitHub are not up to date: {trouble}"));
                    }
                }
            }
        });
        Self { source: source.to_owned(), queue }
    }

    pub fn listener(
        &self,
        secrets: Secrets,
    ) -> impl FnMut(&Entry, &Plan, &History) + Send + Sync + use<> {
        let (Self { source, queue }, mut opened) = (self.clone(), HashSet::new());
        move |Entry { event, .. }, plan, history| {
            let marker = |id: &TaskId| format!("task {}", Digest::of(format!("{source} {id}")));
            // A cloud agent's task has an issue already.
            let is_local =
                |id: &&TaskId| history.task(id).is_some_and(|record| record.errand.is_none());
            let Some(task) = event.task().filter(is_local).and_then(|id| plan.task(id)) else {
                return;
            };
            let order = match event {
                Event::AttemptStarted { .. } if opened.insert(task.id.clone()) => {
                    let description = secrets.redact(&task.description);
                    Order::Open {
                        marker: marker(&task.id),
                        title: format!("[wreck-it] {}: {description}", task.id),
                        description,
                    }
                }
                Event::TaskCompleted { .. }
                | Event::TaskFailed { .. }
                | Event::StatusSet {
                    status: Status::Completed | Status::Failed | Status::Skipped,
                    ..
                } => {
                    opened.remove(&task.id);
                    let is_done = history
                        .task(&task.id)
                        .is_some_and(|record| record.status == Status::Completed);
                    Order::Close { marker: marker(&task.id), is_done }
                }
                _ => return,
            };
            let _ = queue.send(order);
        }
    }

    /// Waits a little for what is still on its way.
    pub async fn flush(&self) {
        let (done, wait) = oneshot::channel();
        let _ = self.queue.send(Order::Flush { _done: done });
        let _ = tokio::time::timeout(FLUSH, wait).await;
    }
}

async fn carry_out(
    github: &GitHub,
    known: &mut Option<HashMap<u64, Issue>>,
    order: Order,
) -> Result<()> {
    let marker = match &order {
        Order::Open { marker, .. } | Order::Close { marker, .. } => marker,
        Order::Flush { .. } => return Ok(()),
    };
    let open = match known {
        Some(open) => open,
        None => known
            .insert(github.own_issues(None).await?.into_iter().map(|it| (it.number, it)).collect()),
    };
    match (&order, open.values().find(|issue| issue.has(marker)).map(|issue| issue.number)) {
        (Order::Open { title, description, .. }, None) => {
            let note = Note {
                opening: "wreck-it is working on this task, and closes the issue when it ends.",
                marker,
                quotation: description,
            };
            let issue = github.open_issue(title, &note).await?;
            open.insert(issue.number, issue);
        }
        (Order::Close { is_done, .. }, Some(number)) => {
            github.close_issue(number, *is_done).await?;
            open.remove(&number);
        }
        _ => {}
    }
    Ok(())
}
