//! A backlog that records nothing, and keeps up with whoever does.

use std::path::PathBuf;

use wreck_it_core::{Entry, Event, History};
use wreck_it_host::Result;

use super::Backlog;
use crate::journal::Bookmark;
use crate::{Source, StateDir};

pub struct Follower {
    backlog: Backlog,
    journal: Option<PathBuf>,
    bookmark: Bookmark,
    /// Whether a run was going when the source was last read. `None` if it is to be read again.
    read_while_live: Option<bool>,
}

impl Follower {
    /// It knows of no task until it has caught up.
    pub fn new(source: &Source, state: Option<&StateDir>) -> Self {
        Self {
            backlog: Backlog::new(source, History::default(), None),
            journal: state.map(StateDir::journal),
            bookmark: Bookmark::default(),
            read_while_live: None,
        }
    }

    pub fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    /// Reads only what is new, passes on each entry, and says whether anything changed. After an
    /// error in the source, the last good plan stands.
    pub fn catch_up(&mut self, is_live: bool, mut hear: impl FnMut(Entry)) -> Result<bool> {
        let Self { backlog, journal, bookmark, read_while_live } = self;
        let mut has_news = false;
        if let Some(journal) = journal {
            bookmark.read_on(journal, |entry| {
                backlog.history.apply(&entry);
                read_while_live.take_if(|_| matches!(entry.event, Event::TasksAdded { .. }));
                has_news = true;
                hear(entry);
            })?;
        }
        let stamp = backlog.source.stamp();
        if stamp == backlog.stamp && *read_while_live == Some(is_live) {
            return Ok(has_news);
        }
        let listing = backlog.source.format.read(&backlog.source.path)?;
        let mut edits = backlog.history.edits_in(&listing.tasks);
        // A run writes the source and the journal at different moments, so only it can tell a
        // person's edit. It will put that in the journal.
        edits.retain(|seen| !is_live || backlog.history.task(&seen.task).is_none());
        backlog.take_in_with(edits, stamp, listing)?;
        *read_while_live = Some(is_live);
        Ok(true)
    }
}
