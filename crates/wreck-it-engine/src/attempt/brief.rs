//! What the dispatcher tells an attempt at its start.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use wreck_it_core::{Assignment, CommitId, Delivery, History, Input, Plan, Role};
use wreck_it_scheduler::Amender;

use crate::prompt::{Context, Landed};

pub(crate) struct Brief {
    pub(crate) cast: Cast,
    pub(crate) base: CommitId,
    /// An earlier attempt's work, to carry on with.
    pub(crate) resume: Option<CommitId>,
    pub(crate) context: Context,
    pub(crate) inputs: Vec<InputSource>,
    /// The user's `verify` of each task that is still to run.
    pub(crate) later_checks: Arc<BTreeSet<String>>,
    /// Whether leaving the files as they are can complete the task, with nobody to confirm it.
    pub(crate) may_change_nothing: bool,
    /// Whether its pieces have landed, so that it needs an agent only if it is not done by now.
    pub(crate) was_split: bool,
    /// Whether a critic refused the last attempt, so that only a critic can call the task done.
    pub(crate) was_rejected: bool,
    /// What an evaluator is to look at.
    pub(crate) landed: Vec<Landed>,
    /// For the roles whose proposals go back to them if they do not fit the backlog.
    pub(crate) backlog: Option<BacklogCopy>,
    /// Set if the work has been done elsewhere, and is only to be judged.
    pub(crate) visit: Option<Visit>,
}

pub(crate) struct Visit {
    pub(crate) assignment: Assignment,
    pub(crate) delivery: Delivery,
}

/// Who does what in an attempt. Agents go by their names.
#[derive(Clone, Debug)]
pub(crate) struct Cast {
    pub(crate) role: Role,
    pub(crate) agent: String,
    pub(crate) critic: Option<String>,
}

/// Where an input may be found.
pub(crate) struct InputSource {
    pub(crate) input: Input,
    /// The copy that was stored when its producer completed.
    pub(crate) stored: Option<PathBuf>,
    /// The path that its producer declares, within the work directory.
    pub(crate) path: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct BacklogCopy {
    pub(crate) plan: Arc<Plan>,
    pub(crate) history: History,
}

impl Brief {
    /// With nothing to say of a backlog.
    pub(crate) fn new(cast: Cast, base: CommitId) -> Self {
        let (resume, context, inputs, later_checks, landed, backlog, visit) = Default::default();
        let (may_change_nothing, was_split, was_rejected) = Default::default();
        Self {
            cast,
            base,
            resume,
            context,
            inputs,
            later_checks,
            may_change_nothing,
            was_split,
            was_rejected,
            landed,
            backlog,
            visit,
        }
    }

    pub(super) fn amender(&self) -> Amender<'_> {
        let BacklogCopy { plan, history } =
            self.backlog.as_ref().expect("this role is given the backlog");
        Amender { plan, history }
    }
}

impl Cast {
    pub(crate) fn agents(&self) -> impl Iterator<Item = &String> {
        [&self.agent].into_iter().chain(&self.critic)
    }
}
