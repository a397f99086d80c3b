//! What a person can ask of a backlog, whether or not a run is going.

use serde::{Deserialize, Serialize};

use crate::{Status, Task, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Start nothing new, and let the attempts in flight finish.
    Stop,
    /// Sets tasks to `pending`, which grants fresh attempts and ends a cooldown.
    Retry {
        tasks: Vec<TaskId>,
    },
    SetStatus {
        tasks: Vec<TaskId>,
        status: Status,
    },
    /// Lets a task that asked a question go on.
    Answer {
        task: TaskId,
        text: String,
    },
    AddTask {
        task: Box<Task>,
    },
}
