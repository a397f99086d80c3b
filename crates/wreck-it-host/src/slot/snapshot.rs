//! Turns what an agent left in a slot into a commit in the user's repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;

use super::folders::{Folder, from_the_top};
use super::{Slot, Unsaved, mirror};
use crate::git::{State, StatusEntry};
use crate::{Error, Result, files};

/// Whether a path is wreck-it's own: its configuration, memory or state.
pub fn is_own_file(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b".wreck-it"))
}

fn is_off_limits(path: &Path, task_source: Option<&Path>) -> bool {
    is_own_file(path) || task_source.is_some_and(|source| path.starts_with(source))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The slot's files as a draft commit on the base.
    pub draft: CommitId,
    /// Submodules with changes, which a commit here cannot hold.
    pub changed_submodules: Vec<PathBuf>,
}

impl Slot {
    /// Stages every change to the slot's files, except to wreck-it's own, to `task_source`, to what
    /// was copied in, and to folders of dependencies and caches.
    pub async fn snapshot(
        &mut self,
        base: &CommitId,
        task_source: Option<&Path>,
        cut_short: bool,
    ) -> Result<Snapshot> {
        let mut forgotten = Vec::new();
        if self.watch.saw_git_dir_change() {
            // A `.git` too broken for this has nothing to add to the files.
            let _ = self.gather_agents_commits(base, cut_short).await;
            forgotten = self.untracked_by_agent(base).await.unwrap_or_default();
        }
        forgotten.retain(|path| !is_off_limits(path, task_source));
        self.reset_git_dir(base)?;
        let mut changed = self.changed_paths(base, task_source).await?;
        // A repository made inside the slot, by `cargo new` say, is meant as plain files.
        while changed
            .iter()
            .any(|entry| entry.is_dir && files::occupied(&self.dir.join(&entry.path).join(".git")))
        {
            for nested in changed.iter().filter(|entry| entry.is_dir) {
                files::remove(&self.dir.join(&nested.path).join(".git"))?;
            }
            changed = self.changed_paths(base, task_source).await?;
        }
        let (changed_submodules, mut changed): (Vec<_>, Vec<_>) = (changed
            .into_iter()
            .map(|entry| entry.path))
        .partition(|path| self.shared.submodules.iter().any(|submodule| submodule.path == *path));
        // git refuses to look for a file in a folder that has become a link.
        let is_behind_link = |path: &mut PathBuf| {
            from_the_top(path.parent().unwrap_or(path))
                .any(|folder| self.dir.join(folder).is_symlink())
        };
        forgotten.extend(changed.extract_if(.., is_behind_link));
        self.staged = None;
        if !changed.is_empty() {
            self.git("update-index --add --remove --replace -z --stdin")
                .paths_in(&changed)
                .run()
                .await?;
        }
        if !forgotten.is_empty() {
            self.git("update-index --force-remove -z --stdin").paths_in(&forgotten).run().await?;
        }
        let draft = self.draft_of_index(base).await?;

        self.watch.settle(changed.iter().filter(|path| !self.dir.join(path).is_dir()));
        Ok(Snapshot { draft, changed_submodules })
    }

    /// Stages one file that wreck-it itself has written.
    pub async fn stage(&mut self, base: &CommitId, path: &Path) -> Result<()> {
        self.git("update-index --").arg(path).run().await?;
        self.draft_of_index(base).await.map(drop)
    }

    /// Makes what is staged a draft commit in the user's repository.
    pub(super) async fn draft_of_index(&mut self, base: &CommitId) -> Result<CommitId> {
        self.publish_objects()?;
        let tree = self.git("write-tree").text().await?;
        let draft = self.shared.repo.draft(&tree, base)?;
        self.staged = Some(draft.clone());
        Ok(draft)
    }

    /// Whether `path` was copied in from the checkout, and so must never be committed.
    pub fn is_copy(&self, path: &Path) -> bool {
        path.ancestors().any(|level| self.record.copies.contains_key(level))
    }

    /// Keeps the work of an agent whose run died.
    pub(super) async fn rescue(&mut self) -> Result<()> {
        let Some(Unsaved { reference, base }) = self.record.unsaved.clone() else { return Ok(()) };
        let repo = std::sync::Arc::clone(&self.shared.repo);
        let intact = self.dir.is_dir() && repo.has_commit(&base)?;
        if intact && repo.resolve(&reference).await?.is_none() {
            // The index may name objects that were never finished, so every file is read again.
            files::remove(&self.index())?;
            self.git("-c core.sparseCheckout=false -c core.splitIndex=false -c core.fsmonitor=false read-tree").with(|program| program.env("GIT_DIR", &repo.git_dir)).arg(base.as_str()).run().await?;
            match self.snapshot(&base, None, true).await {
                Ok(snapshot) if !repo.same_files(&snapshot.draft, &base)? => {
                    repo.set_ref(&reference, Some(&snapshot.draft)).await?;
                }
                // Files that git will not take must not keep every later run from starting.
                Ok(_) => {}
                Err(error @ Error::Git { .. }) if !error.is_lack_of_space() => {}
                Err(error) => return Err(error),
            }
        }
        self.mark_saved()
    }

    fn is_as_checked_out(&self, path: &Path) -> bool {
        let is_in = |commit| {
            self.shared.repo.has_exactly(commit, path, &self.dir.join(path)).unwrap_or(false)
        };
        self.staged.as_ref().is_some_and(is_in)
    }

    fn publish_objects(&self) -> Result<()> {
        crate::blocking(|| {
            mirror::publish_objects(&self.dir, &self.shared.repo, &self.shared.lfs_store)
        })
    }

    async fn changed_paths(
        &mut self,
        base: &CommitId,
        task_source: Option<&Path>,
    ) -> Result<Vec<StatusEntry>> {
        let touched = self.watch.touched();
        if touched.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let status = self.git(StatusEntry::COMMAND).args([
            "--untracked-files=all",
            "--ignore-submodules=none",
            "--",
        ]);
        let mut entries = StatusEntry::list(status.args(touched.unwrap_or_default())).await?;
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
            counts && !is_off_limits(path, task_source)
        });
        Ok(entries)
    }
}
