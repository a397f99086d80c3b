//! The text beside the list, and the part of it that is in sight.

mod content;

use std::path::PathBuf;

use ratatui::style::Style;
use ratatui::text::Line;
use wreck_it_core::{AttemptRecord, CommitId, TaskId};
use wreck_it_engine::Monitor;
use wreck_it_host::files::Stamp;

pub(crate) use self::content::log_line;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Output,
    Diff,
    Checks,
    Task,
    Log,
}

impl View {
    pub(crate) const ALL: [Self; 5] =
        [Self::Output, Self::Diff, Self::Checks, Self::Task, Self::Log];

    pub(crate) fn after(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % Self::ALL.len()]
    }
}

/// Lines that are safe to draw, not yet wrapped.
type Text = Vec<(Style, String)>;

/// Where the text comes from.
#[derive(Clone, Debug, PartialEq)]
enum Origin {
    /// The stamps are of the file, and of the one that takes over when that is full.
    Capture(PathBuf, [Stamp; 2]),
    Diff(CommitId),
    Task(TaskId),
    Log,
    Nothing(&'static str),
}

#[derive(Default)]
pub(crate) struct Pane {
    pub(crate) view: View,
    pub(crate) height: usize,
    origin: Option<Origin>,
    text: Text,
    /// The text at one width.
    wrapped: Option<(usize, Vec<Line<'static>>)>,
    /// The first line in sight, once a person has scrolled. Until then, text that grows shows its end.
    top: Option<usize>,
    wanted_diff: Option<CommitId>,
}

impl Pane {
    pub(crate) fn show(&mut self, view: View) {
        self.view = view;
        self.rewind_if(true);
    }

    pub(crate) fn rewind_if(&mut self, is_another_text: bool) {
        if is_another_text {
            self.top = None;
        }
    }

    /// Has text that is made from the journal made again.
    pub(crate) fn expire(&mut self) {
        let is_held = self.is_held();
        self.origin.take_if(|origin| matches!(origin, Origin::Task(_) | Origin::Log) && !is_held);
    }

    fn grows(&self) -> bool {
        matches!(self.origin, Some(Origin::Capture(..) | Origin::Log))
    }

    /// Text that grows is held still while a person reads further up.
    pub(crate) fn is_held(&self) -> bool {
        self.grows() && self.top.is_some()
    }

    /// Says whether the text has changed.
    pub(crate) fn load(&mut self, monitor: &Monitor, task: Option<&TaskId>) -> bool {
        let origin = self.origin_for(monitor, task);
        self.rewind_if(match (&self.origin, &origin) {
            (Some(Origin::Capture(shown, _)), Origin::Capture(path, _)) => shown != path,
            (None, new) => !matches!(new, Origin::Task(_) | Origin::Log),
            (Some(shown), new) => shown != new,
        });
        if self.is_held() || self.origin.as_ref() == Some(&origin) {
            return false;
        }
        let text = match &origin {
            Origin::Capture(path, _) => content::capture(path),
            Origin::Task(task) => content::task(monitor, task),
            Origin::Log => content::log(monitor),
            Origin::Nothing(why) => content::remark(why),
            Origin::Diff(commit) => {
                self.wanted_diff = Some(commit.clone());
                Text::new()
            }
        };
        (self.origin, self.text, self.wrapped) = (Some(origin), text, None);
        true
    }

    fn origin_for(&self, monitor: &Monitor, task: Option<&TaskId>) -> Origin {
        let (Some(task), false) = (task, self.view == View::Log) else {
            return if self.view == View::Log {
                Origin::Log
            } else {
                Origin::Nothing("No task is selected.")
            };
        };

        let latest =
            monitor.history().task(task).and_then(|record| record.current_attempts().next_back());
        let capture = |path: PathBuf| {
            let stamps = [Stamp::of(&path), Stamp::of(&wreck_it_host::Capture::live_file(&path))];
            Origin::Capture(path, stamps)
        };
        match (self.view, latest.and_then(|attempt| monitor.files(task, attempt.id))) {
            (View::Output, Some(files)) => capture(files.transcript()),
            (View::Checks, Some(files)) => capture(files.checks()),
            (View::Checks, None) => Origin::Nothing("No check has run for this task."),
            (View::Diff, _) => match (
                latest.and_then(AttemptRecord::commit),
                latest.is_some_and(AttemptRecord::is_open),
            ) {
                (Some(commit), _) => Origin::Diff(commit.clone()),
                (None, true) => {
                    Origin::Nothing("The diff is shown once the agent's work is a commit.")
                }
                (None, false) => Origin::Nothing("There is no change."),
            },
            _ => Origin::Task(task.clone()),
        }
    }

    pub(crate) fn wanted_diff(&mut self) -> Option<CommitId> {
        self.wanted_diff.take()
    }

    pub(crate) fn take_diff(&mut self, commit: &CommitId, diff: &str) {
        if matches!(&self.origin, Some(Origin::Diff(shown)) if shown == commit) {
            (self.text, self.wrapped) = (content::diff(diff), None);
        }
    }

    pub(crate) fn scroll(&mut self, by: isize) {
        let top = self.first_line().saturating_add_signed(by).min(self.last_top());
        self.top = Some(top).filter(|&top| !self.grows() || top < self.last_top());
    }

    fn last_top(&self) -> usize {
        self.wrapped.as_ref().map_or(0, |(_, lines)| lines.len()).saturating_sub(self.height)
    }

    fn first_line(&self) -> usize {
        self.top.unwrap_or(if self.grows() { usize::MAX } else { 0 }).min(self.last_top())
    }

    /// The lines in sight, and how many follow them.
    pub(crate) fn sight(&mut self, width: usize, height: usize) -> (&[Line<'static>], usize) {
        self.height = height;
        if self.wrapped.as_ref().is_none_or(|&(old, _)| old != width) {
            let wrap = |(style, line): &(Style, String)| {
                let parts = textwrap::wrap(line, width.max(2));
                parts
                    .into_iter()
                    .map(|part| Line::styled(part.into_owned(), *style))
                    .collect::<Vec<_>>()
            };
            self.wrapped = Some((width, self.text.iter().flat_map(wrap).collect()));
        }
        let (first, below) = (self.first_line(), self.last_top() - self.first_line());
        let lines = self.wrapped.as_ref().map_or(&[][..], |(_, lines)| &lines[first..]);
        (&lines[..lines.len().min(height)], below)
    }
}
