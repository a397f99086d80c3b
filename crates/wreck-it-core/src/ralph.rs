//! One of several named loops in a project.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;

use crate::words::words;
use crate::{Config, Problem, Runtime, text};

words! {
    /// What a ralph does in place of working through tasks.
    Chore, "command" {
        Unstuck = "unstuck",
        Merge = "merge",
    }
}

words! {
    /// Who resolves a pull request's conflicts.
    Backend, "backend" {
        /// The Copilot CLI or, without one, the configured agent.
        CopilotCli = "copilot_cli",
        CloudAgent = "cloud_agent",
        /// git alone.
        Cli = "cli",
    }
}

/// One `[[ralphs]]` table. Its settings lie over those at the top of the file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Ralph {
    pub name: String,
    pub task_file: Option<PathBuf>,
    pub state_file: Option<PathBuf>,
    /// The template that its task file is made from, if that is missing.
    pub template: Option<String>,
    pub command: Option<Chore>,
    pub backend: Option<Backend>,
    pub runtime: Option<Runtime>,
    #[serde(alias = "agent")]
    pub cloud_agent: Option<String>,
    #[serde(alias = "validation_command")]
    pub verify_command: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    pub max_iterations: Option<u64>,
    pub max_new_tasks_per_day: Option<usize>,
}

impl Config {
    /// The ralph of this name. The error lists those that there are.
    pub fn ralph(&self, name: &str) -> Result<&Ralph, Problem> {
        let names = || self.ralphs.iter().map(|ralph| ralph.name.as_str());
        match Vec::from_iter(self.ralphs.iter().filter(|ralph| ralph.name == name))[..] {
            [Ralph { backend: Some(_), command: None | Some(Chore::Unstuck), .. }] => {
                Err(Problem::new(
                    format!(
                        "the ralph \"{name}\" has a backend, which only `command = \"merge\"` takes"
                    ),
                    "Say where its tasks are done with `runtime`.",
                ))
            }
            [only] => Ok(only),
            [] if self.ralphs.is_empty() => Err(Problem::new(
                format!("there is no ralph named \"{name}\""),
                "Give it a [[ralphs]] table in .wreck-it/config.toml.",
            )),
            [] => Err(Problem::new(
                format!("there is no ralph named \"{name}\""),
                format!("Use one of: {}.", text::list(names(), 20)),
            )),
            _ => Err(Problem::new(format!("two ralphs are named \"{name}\""), "Rename one.")),
        }
    }

    /// The settings as one ralph has them.
    pub fn for_ralph(self, name: &str) -> Result<Self, Problem> {
        let ralph = self.ralph(name)?.clone();
        Ok(Self {
            task_file: ralph.task_file.or(self.task_file),
            state_file: ralph
                .state_file
                .or_else(|| Some(format!(".{}-state.json", text::slug(name)).into())),
            runtime: ralph.runtime.or(self.runtime),
            cloud_agent: ralph.cloud_agent.or(self.cloud_agent),
            verify_command: ralph.verify_command.or(self.verify_command),
            jobs: ralph.jobs.or(self.jobs),
            max_iterations: ralph.max_iterations.or(self.max_iterations),
            max_new_tasks_per_day: ralph.max_new_tasks_per_day.or(self.max_new_tasks_per_day),
            ..self
        })
    }
}
