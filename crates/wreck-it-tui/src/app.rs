//! What the screen knows, and what is selected on it.

use wreck_it_core::{Command, CommitId, RunRecord, StopReason, TaskId, Usage};
use wreck_it_engine::words::Tone;
use wreck_it_engine::{Monitor, Situation, TaskView};

use crate::pane::Pane;
use crate::rows::{self, Progress, Row};
use crate::{Seat, Wish};

pub(crate) struct App {
    pub(crate) monitor: Monitor,
    pub(crate) seat: Seat,
    pub(crate) rows: Vec<Row>,
    pub(crate) progress: Progress,
    /// Of the latest run.
    pub(crate) iterations: usize,
    pub(crate) usage: Option<Usage>,
    /// It has no row if it is the planner's stand-in.
    pub(crate) selected: Option<TaskId>,
    pub(crate) cursor: Option<usize>,
    /// Whether the selection goes where the work is, as it does until a person moves it.
    pub(crate) follows: bool,
    /// The first row in sight, and how many are.
    pub(crate) window: (usize, usize),
    pub(crate) filter: String,
    pub(crate) pane: Pane,
    pub(crate) is_zoomed: bool,
    pub(crate) mode: Mode,
    /// Stands in the last line until the next key.
    pub(crate) remark: Option<(Tone, String)>,
    /// Why the source cannot be read just now.
    pub(crate) fault: Option<String>,
    pub(crate) effects: Vec<Effect>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Mode {
    Watching,
    Help,
    Typing(Purpose, String),
    /// Skipping this task may end an attempt that is being paid for.
    ConfirmingSkip(TaskId),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Purpose {
    Filter,
    Answer(TaskId),
    Note(TaskId),
}

/// What the screen cannot do by itself.
pub(crate) enum Effect {
    Wish(Wish),
    /// With what to say once it is done.
    Submit(Command, String),
    FetchDiff(CommitId),
}

impl App {
    pub(crate) fn new(monitor: Monitor, seat: Seat) -> Self {
        Self {
            monitor,
            seat,
            rows: Vec::new(),
            progress: Progress::default(),
            iterations: 0,
            usage: None,
            selected: None,
            cursor: None,
            follows: true,
            window: (0, 1),
            filter: String::new(),
            pane: Pane::default(),
            is_zoomed: false,
            mode: Mode::Watching,
            remark: None,
            fault: None,
            effects: Vec::new(),
        }
    }

    /// Says whether anything changed.
    pub(crate) fn refresh(&mut self) -> bool {
        let refreshed = self.monitor.refresh();
        if refreshed == Ok(false) && self.fault.is_none() {
            return false;
        }
        self.fault = refreshed.err().map(|problem| problem.message);
        let attempts = self.monitor.history().latest_attempts().map(|(_, attempt)| attempt);
        self.iterations = attempts.clone().filter(|attempt| attempt.is_an_iteration()).count();
        let earlier = self.run().and_then(|run| run.setup.earlier.usage);
        self.usage = Usage::total(attempts.filter_map(|attempt| attempt.usage).chain(earlier));
        self.pane.expire();
        self.arrange();
        true
    }

    pub(crate) fn arrange(&mut self) {
        (self.rows, self.progress) =
            rows::arrange(self.monitor.plan(), self.monitor.overview(), &self.filter);
        let is_following = self.follows && self.mode == Mode::Watching && self.filter.is_empty();
        if let Some(task) = self.where_the_work_is().filter(|_| is_following) {
            self.pane.rewind_if(self.selected.as_ref() != Some(&task));
            self.selected = Some(task);
        }
        let (before, position) =
            (self.cursor, self.selected.as_ref().and_then(|id| self.monitor.plan().position(id)));
        self.cursor = self.rows.iter().position(|row| Some(row.task) == position);
        if self.cursor.is_none() && !(is_following && self.is_at_work(self.selected.as_ref())) {
            self.select(before.unwrap_or(0));
        }
    }

    /// An attempt in flight or, with none, a task that needs a person.
    fn where_the_work_is(&self) -> Option<TaskId> {
        if self.is_at_work(self.selected.as_ref()) {
            return None;
        }
        let open = self.monitor.history().open_attempts();
        let needs_a_person =
            |view: &TaskView| matches!(view.situation, Situation::Asks(_) | Situation::Failed(_));
        let stuck = || Some(&self.monitor.overview().tasks().find(needs_a_person)?.task.id);
        open.first().filter(|_| self.is_live()).map(|&(task, _)| task).or_else(stuck).cloned()
    }

    fn is_at_work(&self, task: Option<&TaskId>) -> bool {
        let record = task.and_then(|task| self.monitor.history().task(task));
        self.is_live() && record.is_some_and(|record| record.active.is_some())
    }

    /// Moves to a row, or as near to it as there is one.
    pub(crate) fn select(&mut self, row: usize) {
        self.cursor = self.rows.len().checked_sub(1).map(|last| row.min(last));
        let task =
            self.cursor.map(|row| self.monitor.plan().tasks()[self.rows[row].task].id.clone());
        self.pane.rewind_if(task != self.selected);
        self.selected = task;
    }

    /// Says whether what the pane shows has changed.
    pub(crate) fn load_pane(&mut self) -> bool {
        let has_changed = self.pane.load(&self.monitor, self.selected.as_ref());
        self.effects.extend(self.pane.wanted_diff().map(Effect::FetchDiff));
        has_changed
    }

    pub(crate) fn view(&self) -> Option<TaskView<'_>> {
        self.monitor.overview().task(self.selected.as_ref()?)
    }

    pub(crate) fn run(&self) -> Option<&RunRecord> {
        self.monitor.history().runs().last()
    }

    pub(crate) fn is_live(&self) -> bool {
        // A run keeps its lock for a moment after it has ended.
        self.monitor.overview().runner.is_some()
            && self.run().is_none_or(|run| run.reason.is_none())
    }

    /// Why Space would not start another run, if it would not.
    pub(crate) fn bar_to_running(&self) -> Option<&'static str> {
        match self.run().and_then(|run| run.reason.as_ref()) {
            _ if self.seat == Seat::Guest => {
                Some("No run is going. Start one with `wreck-it run`.")
            }
            Some(StopReason::Budget { .. }) => {
                Some("The limit was reached. Quit, and start a new run to go on.")
            }
            Some(StopReason::Finished) if self.progress.ready == 0 => {
                Some("No task is ready. Retry, answer or add one first.")
            }
            _ => None,
        }
    }
}
