//! Lets checks run side by side, or one of them alone, and remembers which commits are healthy.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};
use wreck_it_core::CommitId;

/// How the project's check does on a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Passing,
    Failing,
    NoTests,
}

pub(crate) struct CheckRoom {
    places: Semaphore,
    width: u32,
    one_at_a_time: AtomicBool,
    /// How many turns have begun.
    turns: AtomicUsize,
    inside: AtomicUsize,
    /// Only recent commits are ever a base.
    recent: Mutex<VecDeque<(CommitId, Health)>>,
}

pub(crate) struct Turn<'a> {
    room: &'a CheckRoom,
    number: usize,
    had_company: bool,
    _places: Option<SemaphorePermit<'a>>,
}

impl CheckRoom {
    const REMEMBERED: usize = 256;

    pub(crate) fn new(width: usize) -> Self {
        let width = u32::from(u16::try_from(width).unwrap_or(u16::MAX));
        let (one_at_a_time, turns, inside, recent) = Default::default();
        Self { places: Semaphore::new(width as usize), width, one_at_a_time, turns, inside, recent }
    }

    pub(crate) async fn enter(&self, alone: bool) -> Turn<'_> {
        let wanted = if alone || self.one_at_a_time.load(SeqCst) { self.width } else { 1 };
        let places = self.places.acquire_many(wanted).await.ok();
        let had_company = self.inside.fetch_add(1, SeqCst) > 0;
        Turn {
            room: self,
            number: self.turns.fetch_add(1, SeqCst) + 1,
            had_company,
            _places: places,
        }
    }

    /// From now on checks run one at a time. Says whether that is news.
    pub(crate) fn narrow(&self) -> bool {
        !self.one_at_a_time.swap(true, SeqCst)
    }

    pub(crate) fn health_of(&self, commit: &CommitId) -> Option<Health> {
        let recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.iter().find(|(known, _)| known == commit).map(|&(_, health)| health)
    }

    pub(crate) fn note(&self, commit: &CommitId, health: Health) {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.push_front((commit.clone(), health));
        recent.truncate(Self::REMEMBERED);
    }
}

impl Turn<'_> {
    /// Whether another check has run at any time during this one.
    pub(crate) fn was_shared(&self) -> bool {
        self.had_company || self.room.turns.load(SeqCst) != self.number
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.room.inside.fetch_sub(1, SeqCst);
    }
}
