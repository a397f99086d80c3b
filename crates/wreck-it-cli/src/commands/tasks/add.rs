//! `wreck-it tasks add`

use wreck_it_core::{Command, Problem, Task, TaskId};
use wreck_it_engine::Project;

use crate::args::word;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub(super) struct Args {
    /// What is to be done
    #[arg(value_name = "DESCRIPTION", group = "what")]
    text: Option<String>,

    /// The same, as an option
    #[arg(long, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    description: Option<String>,

    /// The task's id [default: the next free number]
    #[arg(long, value_parser = word::<TaskId>)]
    id: Option<TaskId>,

    /// Tasks that must be complete first, separated by commas
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = word::<TaskId>)]
    depends_on: Vec<TaskId>,

    /// The epic that it is part of
    #[arg(long, value_name = "ID", value_parser = word::<TaskId>)]
    parent_id: Option<TaskId>,

    /// Lower phases finish first
    #[arg(long, value_name = "N")]
    phase: Option<u32>,

    /// Higher starts sooner
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    priority: i64,

    /// A shell command that must pass for this task, in addition to the project's check
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,

    /// Labels, by which [agents.NAME] tables take tasks, separated by commas
    #[arg(long, value_name = "LABELS", value_delimiter = ',')]
    labels: Vec<String>,

    /// The agent that is to do it: an [agents.NAME] table, or a provider
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub(super) async fn submit(project: &Project, args: Args) -> Result<TaskId, Problem> {
    let Args {
        text,
        description,
        id: chosen,
        depends_on,
        parent_id,
        phase,
        priority,
        verify,
        labels,
        agent,
    } = args;
    let description = text.or(description).unwrap_or_default();
    let id = chosen.clone().map_or_else(|| next_number(project), Ok)?;
    let mut task = Task {
        depends_on,
        parent_id,
        phase,
        priority,
        verify,
        labels,
        agent,
        ..Task::new(id, description)
    };
    loop {
        match project.submit(&Command::AddTask { task: Box::new(task.clone()) }).await {
            Ok(()) => return Ok(task.id),
            // Someone else took the number first.
            Err(_)
                if chosen.is_none()
                    && project
                        .overview()?
                        .task(&task.id)
                        .is_some_and(|other| other.task.description != task.description) =>
            {
                task.id = next_number(project)?;
            }
            Err(problem) => return Err(problem),
        }
    }
}

fn next_number(project: &Project) -> Result<TaskId, Problem> {
    let highest = project
        .overview()?
        .tasks()
        .filter_map(|view| view.task.id.as_str().parse::<u64>().ok())
        .max();
    (u128::from(highest.unwrap_or(0)) + 1).to_string().parse()
}
