//! The loop: pick a task, give it to a fresh agent in a slot, guard, commit, check and land the
//! result, and record all of it.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # use wreck_it_core::{Agent, Problem, Team};
//! use wreck_it_engine::{Choice, Project, Run, Scope};
//!
//! # async fn example(agent: Arc<dyn Agent>) -> Result<(), Problem> {
//! let project = Project::open(".".as_ref(), Choice::default()).await?;
//! let run = Run::prepare(project, Team::new(agent), Scope::default()).await?;
//! let listener = Box::new(|entry: &_, _: &_, _: &_| println!("{entry:?}"));
//! let ending = run.execute(listener, std::future::pending()).await?;
//! println!("{:?}", ending.reason);
//! # Ok(())
//! # }
//! ```

mod attempt;
mod audit;
mod check_room;
mod completion_log;
mod conversion;
mod detect;
mod dispatcher;
mod doctor;
mod follow_ups;
mod guard;
mod install;
mod interruption;
mod makefile;
mod meter;
mod monitor;
mod overview;
mod project;
mod prompt;
mod provenance;
mod push;
mod reply;
mod resolver;
mod round;
mod run;
mod sharing;
mod target;
mod tree;
pub mod words;
mod workshop;

pub use doctor::{Finding, examine};
pub use monitor::Monitor;
pub use overview::{Overview, Situation, TaskView};
pub use project::{AttemptView, Herald, Project};
pub use provenance::Provenance;
pub use resolver::{Conflicted, Resolver};
pub use run::{Ending, Preview, Run, Scope};
pub use target::SideBranch;
pub use wreck_it_store::config::PATH as CONFIG;
pub use wreck_it_store::{CONSTITUTION, Choice, Listener, PLAN_FILE, SPECS_FOLDER};

/// An agent's name as events give it.
fn named(agent: &str) -> Option<String> {
    (agent != wreck_it_core::DEFAULT_AGENT).then(|| agent.to_owned())
}
