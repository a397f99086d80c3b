//! Finds the paths in a slot that an agent has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;

use super::Slot;
use super::folders::{Folder, from_the_top};
use super::snapshot::Reserved;
use crate::git::{State, StatusEntry};
use crate::{Result, files};

impl Slot {
    /// The files that were written to, ignored ones included, if that is known and none is a folder.
    pub(super) fn written_files(&mut self) -> Result<Option<Vec<StatusEntry>>> {
        let Some((touched, staged)) = self.watch.touched().zip(self.staged.as_ref()) else {
            return Ok(None);
        };
        let mut written = Vec::new();
        for path in touched {
            let is_tracked = self.shared.repo.tracks(staged, &path)?;
            match self.dir.join(&path).symlink_metadata() {
                Ok(found)
                    if found.is_file() && self.shared.repo.list(staged, &path)?.is_empty() => {}
                Err(_) if !is_tracked => continue,
                _ => return Ok(None),
            }
            written.push(StatusEntry {
                state: if is_tracked { State::Edited } else { State::Untracked },
                path,
                is_dir: false,
            });
        }
        Ok(Some(written))
    }

    /// Has git look for changes, wherever there may be some.
    pub(super) async fn search(
        &mut self,
        base: &CommitId,
        task_source: &Reserved,
    ) -> Result<Vec<PathBuf>> {
        loop {
            let places = self.watch.touched().unwrap_or_default();
            let status = self.git(StatusEntry::COMMAND).args([
                "--untracked-files=all",
                "--ignore-submodules=none",
                "--",
            ]);
            let entries = StatusEntry::list(status.args(places)).await?;
            let folders: Vec<_> = entries
                .iter()
                .filter(|entry| entry.is_dir)
                .map(|entry| entry.path.clone())
                .collect();
            let changed = self.agents_share(entries, base, task_source);
            // A repository made inside the slot, by `cargo new` say, is meant as plain files.
            let nested = changed
                .iter()
                .filter(|path| folders.contains(path))
                .map(|path| self.dir.join(path).join(".git"));
            let nested: Vec<_> = nested.filter(|git_dir| files::occupied(git_dir)).collect();
            if nested.is_empty() {
                return Ok(changed);
            }
            nested.iter().try_for_each(|git_dir| files::remove(git_dir))?;
        }
    }

    /// Leaves out what is not the agent's to commit.
    pub(super) fn agents_share(
        &self,
        mut entries: Vec<StatusEntry>,
        base: &CommitId,
        task_source: &Reserved,
    ) -> Vec<PathBuf> {
        let mut verdicts: HashMap<PathBuf, bool> = HashMap::new();
        let mut is_by_product = |level: &Path| {
            *verdicts.entry(level.to_owned()).or_insert_with(|| {
                Folder::at(&self.dir.join(level), false).is_some()
                    && !self.shared.repo.tracks(base, level).unwrap_or(false)
            })
        };
        // git calls a file edited if it was committed with line ends that its attributes now forbid.
        let sets_attributes = entries.iter().any(|entry| entry.path.ends_with(".gitattributes"));
        entries.retain(|StatusEntry { state, path, .. }| {
            let counts = match state {
                State::Edited => sets_attributes || !self.is_as_checked_out(path),
                State::Untracked => {
                    !self.is_copy(path) && !from_the_top(path).any(&mut is_by_product)
                }
                State::Staged | State::Ignored => false,
            };
            counts && !task_source.is_off_limits(path)
        });
        entries.into_iter().map(|entry| entry.path).collect()
    }

    fn is_as_checked_out(&self, path: &Path) -> bool {
        let is_in = |commit| {
            self.shared.repo.has_exactly(commit, path, &self.dir.join(path)).unwrap_or(false)
        };
        self.staged.as_ref().is_some_and(is_in)
    }
}
