//! A line of a checklist is known by its words, and people add remarks to those.

use std::collections::HashMap;

use wreck_it_core::{Event, Layout, Plan, Sighting, Status, Task};

use super::Backlog;

/// What a remark begins with. Anything else that is added to a line asks for more.
const OPENINGS: &[&str] = &[" (", " [", " — ", " – ", " - ", " -- ", " #", " ✅"];

impl Backlog {
    /// Carries a completion that has not been ticked yet over to the same line with a remark.
    pub(super) fn done_despite_remarks(&self, new: &Plan, edits: &[Sighting]) -> Vec<Event> {
        let mut unticked = HashMap::new();
        for old in self.plan.tasks().iter().filter(|task| task.origin.layout == Layout::Checklist) {
            let is_gone =
                new.task(&old.id).is_none_or(|now| now.fingerprint() != old.fingerprint());
            let record =
                self.history.task(&old.id).filter(|it| is_gone && it.in_source != it.status);
            unticked.extend(record.and_then(|it| Some((title(old), it.completion.clone()?))));
        }
        let open = edits.iter().filter(|seen| seen.status == Status::Pending);
        let carry = |seen: &Sighting| {
            let title = title(new.task(&seen.task)?);
            let mut ends = OPENINGS.iter().flat_map(|opening| title.match_indices(opening));
            let completion = ends.find_map(|(end, _)| unticked.remove(&title[..end]))?;
            Some(Event::TaskCompleted { task: seen.task.clone(), attempt: None, completion })
        };
        open.filter_map(carry).collect()
    }
}

fn title(task: &Task) -> &str {
    task.description.lines().next().unwrap_or_default()
}
