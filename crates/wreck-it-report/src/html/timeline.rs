//! Which task ran when: a picture for each run.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use wreck_it_core::{AttemptRecord, Outcome, RunRecord, TaskId, text};
use wreck_it_engine::Monitor;
use wreck_it_engine::words::{self, inert};
use wreck_it_host::Secrets;

const MOST_RUNS: usize = 10;
/// With more tasks than this, attempts share lanes, as they shared the jobs.
const MOST_LABELLED: usize = 30;

pub(super) struct Timeline {
    pub(super) title: String,
    /// At each quarter.
    pub(super) ticks: Vec<String>,
    pub(super) lanes: Vec<Lane>,
}

pub(super) struct Lane {
    /// Its task, if it has only one.
    pub(super) label: Option<String>,
    pub(super) bars: Vec<Bar>,
    free_from: Timestamp,
}

pub(super) struct Bar {
    pub(super) task: String,
    /// The task's place in the plan.
    pub(super) row: Option<usize>,
    pub(super) style: &'static str,
    pub(super) tip: String,
    /// In percent of the run.
    pub(super) left: f64,
    pub(super) width: f64,
    /// How much of the bar, in percent, is agents' time.
    pub(super) working: f64,
}

impl Bar {
    /// A letter takes about this share of the page, in percent.
    pub(super) fn has_room_for_label(&self) -> bool {
        self.width > 0.5 + 0.65 * self.task.chars().count() as f64
    }
}

impl Timeline {
    /// The latest runs that attempted anything, newest first, and how many more there were.
    pub(super) fn latest(monitor: &Monitor, secrets: &Secrets) -> (Vec<Self>, usize) {
        let (history, mut runs) = (monitor.history(), BTreeMap::<_, Vec<_>>::new());
        for (task, attempt) in history.attempts() {
            history
                .run_of(attempt.id)
                .into_iter()
                .for_each(|run| runs.entry(run).or_default().push((task, attempt)));
        }
        let earlier = runs.len().saturating_sub(MOST_RUNS);
        let latest = runs.into_iter().rev().take(MOST_RUNS);
        (
            latest
                .map(|(run, attempts)| Self::of(monitor, &history.runs()[run], attempts, secrets))
                .collect(),
            earlier,
        )
    }

    fn of(
        monitor: &Monitor,
        run: &RunRecord,
        mut attempts: Vec<(&TaskId, &AttemptRecord)>,
        secrets: &Secrets,
    ) -> Self {
        attempts.sort_by_key(|(_, attempt)| attempt.id);
        let mut own_lanes = HashMap::new();
        for &(task, _) in &attempts {
            let next = own_lanes.len();
            own_lanes.entry(task).or_insert(next);
        }
        let (is_labelled, length) =
            (own_lanes.len() <= MOST_LABELLED, run.last_active.duration_since(run.started));
        let percent = |part: jiff::SignedDuration, whole: jiff::SignedDuration| {
            (100.0 * part.as_secs_f64() / whole.as_secs_f64().max(1e-9)).clamp(0.0, 100.0)
        };
        let mut lanes: Vec<Lane> = Vec::new();
        for &(task, attempt) in &attempts {
            let name = inert(task.as_str());
            let first_free = || {
                lanes
                    .iter()
                    .position(|lane| lane.free_from <= attempt.started)
                    .unwrap_or(lanes.len())
            };
            let lane = if is_labelled { own_lanes[task] } else { first_free() };
            if lane == lanes.len() {
                lanes.push(Lane {
                    label: is_labelled.then(|| name.clone()),
                    bars: Vec::new(),
                    free_from: run.started,
                });
            }
            let outcome = text::headline(&super::clean(&words::outcome(attempt), secrets), 160);
            lanes[lane].free_from = attempt.last_active;
            lanes[lane].bars.push(Bar {
                tip: format!(
                    "{name}, attempt {}, {}: {outcome}",
                    attempt.number,
                    words::duration(attempt.duration())
                ),
                row: monitor.plan().position(task),
                style: match &attempt.outcome {
                    Outcome::Completed(_) => "completed",
                    Outcome::Ended(setback, _) if setback.kind.is_failure() => "failed",
                    Outcome::Ended(..) => "skipped",
                    Outcome::Open(_) => "inprogress",
                },
                left: percent(attempt.started.duration_since(run.started), length),
                width: percent(attempt.duration(), length),
                working: attempt.worked_until.map_or(100.0, |end| {
                    percent(end.duration_since(attempt.started), attempt.duration())
                }),
                task: name,
            });
        }
        let started = words::local(run.started, "%Y-%m-%d %H:%M:%S");
        Self {
            title: inert(&format!(
                "{started} on {}: {}, {}",
                run.setup.branch,
                text::count(attempts.len(), "attempt"),
                text::count(run.setup.jobs, "job")
            )),
            ticks: (0..=4).map(|quarter| words::duration(length / 4 * quarter)).collect(),
            lanes,
        }
    }
}
