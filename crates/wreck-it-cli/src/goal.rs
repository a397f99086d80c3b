//! The flags that give a goal.

use std::path::PathBuf;

use wreck_it_core::Problem;
use wreck_it_host::TextFile;

/// It goes into every planning prompt.
const MAX_KILOBYTES: usize = 400;

#[derive(Clone, Debug, clap::Args)]
#[group(multiple = false)]
pub(crate) struct Goal {
    /// What is to be achieved. An agent looks at the repository, and plans it into tasks
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,

    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    goal_file: Option<PathBuf>,
}

impl Goal {
    pub(crate) fn read(&self) -> Result<Option<String>, Problem> {
        let from_file = |path: &PathBuf| match TextFile::read(path)? {
            Some(file) => Ok(file.text.replace("\r\n", "\n")),
            None => Err(Problem::new(
                format!("there is no file at {}", path.display()),
                "Check --goal-file.",
            )),
        };
        match self.goal_file.as_ref().map(from_file).transpose()?.or(self.goal.clone()) {
            Some(goal) if goal.trim().is_empty() => {
                Err(Problem::new("the goal is empty", "Say what is to be achieved."))
            }
            Some(goal) if goal.len() > MAX_KILOBYTES * 1000 => Err(Problem::new(
                format!("the goal is over {MAX_KILOBYTES} KB"),
                "Commit the long text, and give a goal that points to it.",
            )),
            goal => Ok(goal.map(|goal| goal.trim().to_owned())),
        }
    }
}
