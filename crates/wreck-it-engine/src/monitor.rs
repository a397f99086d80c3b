//! A backlog as a view sees it, from this process or another, kept up to date by reading what is new.

use std::collections::VecDeque;
use std::path::PathBuf;

use wreck_it_core::{AttemptId, Entry, History, Input, Plan, Problem, Task, TaskId};
use wreck_it_store::{AttemptFiles, Follower};

use crate::{Overview, Project, words};

/// How many lines of the log are kept.
const LOG_LENGTH: usize = 2_000;

pub struct Monitor {
    project: Project,
    follower: Follower,
    overview: Overview,
    log: VecDeque<Entry>,
}

impl Monitor {
    /// It knows of no task until it is refreshed.
    pub fn new(project: Project) -> Self {
        let follower = Follower::new(&project.source, project.git().ok().map(|(_, state)| state));
        Self {
            overview: Overview::of(follower.backlog(), None),
            log: VecDeque::new(),
            project,
            follower,
        }
    }

    pub fn open(project: Project) -> Result<Self, Problem> {
        let mut monitor = Self::new(project);
        monitor.refresh().map(|_| monitor)
    }

    /// Says whether anything changed. While the source is broken that is an error, and all else is
    /// brought up to date all the same.
    pub fn refresh(&mut self) -> Result<bool, Problem> {
        let runner = self.project.runner();
        let (log, mut has_news) = (&mut self.log, false);
        let caught_up = self.follower.catch_up(runner.is_some(), |entry| {
            has_news = true;
            if words::line(&entry.event).is_some() {
                log.drain(..log.len().saturating_sub(LOG_LENGTH - 1));
                log.push_back(entry);
            }
        });
        let has_changed = has_news
            || matches!(caught_up, Ok(true))
            || runner != self.overview.runner
            || self.overview.is_stale();
        if has_changed {
            self.overview = Overview::of(self.follower.backlog(), runner);
        }
        Ok(caught_up.map(|_| has_changed)?)
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    pub fn plan(&self) -> &Plan {
        self.follower.backlog().plan()
    }

    pub fn history(&self) -> &History {
        self.follower.backlog().history()
    }

    /// The latest events that a person would want to hear of, oldest first.
    pub fn log(&self) -> &VecDeque<Entry> {
        &self.log
    }

    pub fn files(&self, task: &TaskId, attempt: AttemptId) -> Option<AttemptFiles> {
        Some(self.project.git().ok()?.1.attempt(task, attempt))
    }

    /// The outputs of a task that have been stored, and where each is.
    pub fn artefacts(&self, task: &Task) -> Vec<(Input, PathBuf)> {
        let record = self.history().task(&task.id).filter(|_| !task.outputs.is_empty());
        let files = record.and_then(|record| self.files(&task.id, record.result(|_| false)?.id));
        let stored = |name: &String| {
            let place = Some(files.as_ref()?.output(name)).filter(|place| place.exists())?;
            Some((Input { task: task.id.clone(), name: name.clone() }, place))
        };
        task.outputs.iter().filter_map(|output| stored(&output.name)).collect()
    }
}
