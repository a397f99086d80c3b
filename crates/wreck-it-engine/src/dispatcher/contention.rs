//! Runs tasks that conflict with each other one after another, and leaves all others side by side.
//!
//! A task that was sent back has first claim on the files over which it conflicted. It starts again
//! once nothing in flight is known to change them, and while its agent works, other candidates that
//! change them stay off the train. So it does not lose the same race twice.

use std::path::PathBuf;

use wreck_it_core::TaskId;

use super::{Dispatcher, Flight};

impl Dispatcher<'_> {
    pub(super) fn has_its_files_free(&self, task: &TaskId) -> bool {
        let are_free = |files: &Vec<PathBuf>| {
            !self.flights.values().any(|flight| overlap(&flight.files, files))
        };
        self.contested.get(task).is_none_or(are_free)
    }

    pub(super) fn board_candidates(&mut self) {
        let redoing = self.flights.values().filter(|flight| flight.has_agent);
        let claimed: Vec<PathBuf> = redoing.flat_map(|flight| flight.files.clone()).collect();
        let may_board = |(_, flight): &(_, &mut Flight)| {
            flight.awaits_boarding && !overlap(&flight.files, &claimed)
        };
        let mut boarding: Vec<_> = self.flights.iter_mut().filter(may_board).collect();
        // Ahead of those that were kept waiting for it.
        boarding.sort_by_key(|(_, flight)| !self.contested.contains_key(&flight.task.id));
        for (&id, flight) in boarding {
            flight.awaits_boarding = false;
            self.train.board(id);
        }
    }
}

fn overlap(files: &[PathBuf], others: &[PathBuf]) -> bool {
    others.iter().any(|other| files.contains(other))
}
