//! One attempt, made while the client waits and hears how it goes.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;
use wreck_it_core::{Entry, Event, Problem, StopReason, TaskId};
use wreck_it_engine::{Ending, words};

use crate::Server;
use crate::results::{Iteration, TaskSummary, counts};

/// Clients give up on a call that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(10);

impl Server {
    pub(crate) async fn iterate(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<Iteration, Problem> {
        let Some(mut earlier) =
            self.busy.try_lock().ok().filter(|_| self.project.runner().is_none())
        else {
            return Err(Problem::new("a run is already going", "Follow it with get_status."));
        };
        let ((sender, mut entries), cancel) =
            (mpsc::unbounded_channel(), self.closing.child_token());
        let listener =
            Box::new(move |entry: &Entry, _: &_, _: &_| drop(sender.send(entry.clone())));
        let (mut log, mut attempted) = (Vec::new(), Vec::new());
        let reporting = async {
            for step in 1.. {
                tokio::select! {
                    () = context.ct.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                    () = tokio::time::sleep(HEARTBEAT) => {}
                    entry = entries.recv() => {
                        let Some(entry) = entry else { break };
                        if !note(&entry, &mut log, &mut attempted) {
                            continue;
                        }
                    }
                }
                if let Some(token) =
                    context.meta.get_progress_token().filter(|_| !cancel.is_cancelled())
                {
                    let progress = ProgressNotificationParam::new(token, f64::from(step))
                        .with_message(log.last().cloned().unwrap_or_default());
                    let _ =
                        cancel.run_until_cancelled(context.peer.notify_progress(progress)).await;
                }
            }
        };
        let (ending, ()) =
            tokio::join!(self.runner.run_once(*earlier, listener, cancel.clone()), reporting);
        let Ending { reason, overview, spent, notes, side_branch, .. } = ending?;
        *earlier = spent;
        match reason {
            StopReason::Provider { problem } | StopReason::Broken { problem } => {
                return Err(problem);
            }
            StopReason::Budget { problem } if attempted.is_empty() => {
                return Err(Problem::new(
                    problem.message.trim_end_matches('.'),
                    "That limit is for as long as this server runs.",
                ));
            }
            _ => {}
        }
        log.extend(notes.into_iter().chain(side_branch.map(|side| {
            format!("The work is on {}. To merge it: {}", side.name, side.commands.join(" && "))
        })));
        let secrets = self.project.secrets().await?;
        let tasks = attempted
            .iter()
            .filter_map(|id| Some(TaskSummary::of(overview.task(id)?, &secrets)))
            .collect();
        Ok(Iteration {
            tasks,
            log,
            counts: counts(&overview),
            spent: spent.usage.map(words::spending),
        })
    }
}

/// Says whether the event was worth a line.
fn note(entry: &Entry, log: &mut Vec<String>, attempted: &mut Vec<TaskId>) -> bool {
    if let Event::AttemptStarted { task, .. } = &entry.event {
        attempted.push(task.clone());
    }
    words::timed_line(entry).map(|(_, line)| log.push(line)).is_some()
}
