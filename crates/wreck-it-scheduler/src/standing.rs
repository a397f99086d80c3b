//! What a task's record means for the schedule.

use jiff::{SignedDuration, Timestamp};
use wreck_it_core::{Need, Status, Task, TaskRecord};

/// What a task does for those that wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    Nothing,
    /// It was put aside: its epic and later phases go on, and its dependants wait.
    Way,
    /// A security gate failed with findings, which releases the tasks that read them.
    Findings,
    Everything,
}

impl Gives {
    pub(crate) fn meets(self, need: Need) -> bool {
        matches!(
            (self, need),
            (Self::Everything, _) | (Self::Way, Need::Member) | (Self::Findings, Need::Input)
        )
    }
}

/// Whether a task wants an agent, and what it gives to others meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub due: bool,
    pub gives: Gives,
}

impl Standing {
    pub const PUT_ASIDE: Self = Self { due: false, gives: Gives::Way };

    pub fn of(task: &Task, record: &TaskRecord, now: Timestamp) -> Self {
        if record.status == Status::Skipped {
            return Self::PUT_ASIDE;
        }
        let done =
            record.status == Status::Completed || task.is_recurring() && record.has_completed;
        let resting = next_round(task, record).is_some_and(|next| next > now);
        Self {
            due: record.status == Status::Pending && !resting && record.question.is_none(),
            gives: match (record.has_findings(), done) {
                (true, _) => Gives::Findings,
                (false, true) => Gives::Everything,
                (false, false) => Gives::Nothing,
            },
        }
    }
}

/// When a recurring task's cooldown ends. Other tasks have no next round.
pub fn next_round(task: &Task, record: &TaskRecord) -> Option<Timestamp> {
    let seconds = i64::try_from(task.cooldown_seconds.unwrap_or(0)).unwrap_or(i64::MAX);
    let after = |ended: Timestamp| {
        ended.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
    };
    task.is_recurring().then(|| record.round_ended.map_or(Timestamp::MIN, after))
}
