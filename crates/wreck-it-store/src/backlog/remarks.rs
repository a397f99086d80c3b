//! A line of a checklist is known by its words, and people add remarks to those.

use std::collections::HashMap;

use wreck_it_core::{Event, Layout, Plan, Sighting, Status, TaskRecord};

use super::Backlog;
use crate::sources::identity;

/// What a remark begins with. Anything else that is added to a line asks for more.
const OPENINGS: &[&str] = &[" (", " [", " — ", " – ", " - ", " -- ", " #", " ✅"];

impl Backlog {
    /// Carries a completion that has not been ticked yet over to the same line with a remark.
    pub(super) fn done_despite_remarks(&self, new: &Plan, edits: &[Sighting]) -> Vec<Event> {
        let is_gone = |id, record: &TaskRecord| {
            new.task(id).is_none_or(|now| now.fingerprint() != record.fingerprint)
        };
        let mut unticked: HashMap<_, _> = (self.history.records())
            .filter(|(id, record)| record.in_source != record.status && is_gone(id, record))
            .filter_map(|(_, record)| Some((&record.fingerprint, record.completion.as_ref()?)))
            .collect();
        let open = edits.iter().filter(|seen| seen.status == Status::Pending);
        let carry = |seen: &Sighting| {
            let task =
                new.task(&seen.task).filter(|task| task.origin.layout == Layout::Checklist)?;
            let title = task.description.lines().next()?;
            let mut ends =
                OPENINGS.iter().flat_map(|opening| title.match_indices(opening)).take(20);
            let before =
                |(end, _)| unticked.remove(&identity(&title[..end], &task.acceptance_criteria));
            let completion = ends.find_map(before)?.clone();
            Some(Event::TaskCompleted { task: seen.task.clone(), attempt: None, completion })
        };
        open.filter_map(carry).collect()
    }
}
