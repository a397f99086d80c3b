//! What a person can ask of a backlog, whether or not a run is going.

use serde::{Deserialize, Serialize};

use crate::{Status, Task, TaskId};

/// What a person asks of a backlog, whether or not a run is going.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Start nothing new, and let the attempts in flight finish.
    Stop,
    /// The same, but the run waits for [`Self::Resume`] and does not end.
    Pause,
    Resume,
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
    /// Goes into the task's prompts until it completes.
    Note {
        task: TaskId,
        text: String,
    },
    AddTask {
        task: Box<Task>,
    },
}

impl Command {
    /// Whether it is about the run as a whole, and touches no task.
    pub fn steers_the_run(&self) -> bool {
        matches!(self, Self::Stop | Self::Pause | Self::Resume)
    }
}
