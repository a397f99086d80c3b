//! Turns what an agent left in a slot into a commit in the user's repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wreck_it_core::CommitId;

use super::folders::from_the_top;
use super::{Slot, Unsaved, mirror};
use crate::{Error, Result, files};

/// Whether a path is wreck-it's own: its configuration, memory or state.
pub fn is_own_file(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b".wreck-it"))
}

/// Says which paths in a repository are the task source's.
#[derive(Clone)]
pub struct Reserved(Arc<dyn Fn(&Path) -> bool + Send + Sync>);

impl Reserved {
    pub fn new(covers: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(covers))
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.0(path)
    }

    /// Whether a path is one that no task's commit may change.
    pub fn is_off_limits(&self, path: &Path) -> bool {
        is_own_file(path) || self.covers(path)
    }
}

impl std::fmt::Debug for Reserved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Reserved")
    }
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
        task_source: &Reserved,
        cut_short: bool,
    ) -> Result<Snapshot> {
        let mut forgotten = Vec::new();
        if self.watch.saw_git_dir_change() {
            // A `.git` too broken for this has nothing to add to the files.
            let _ = self.gather_agents_commits(base, cut_short).await;
            forgotten = self.untracked_by_agent(base).await.unwrap_or_default();
        }
        forgotten.retain(|path| !task_source.is_off_limits(path));
        self.reset_git_dir(base)?;
        if self.staged.is_none() {
            // After a crash the index may name objects that were never finished.
            files::remove(&self.index())?;
            self.git("read-tree").arg(base.as_str()).run().await?;
            self.watch.lose_track();
        }
        let written = self.written_files()?;
        // `git add` applies the ignore rules itself, but is slow when given very many paths.
        let stage = if written.is_some() {
            "add --all --pathspec-from-file=- --pathspec-file-nul"
        } else {
            "update-index --add --remove --replace -z --stdin"
        };
        let mut changed = match written {
            Some(written) => self.agents_share(written, base, task_source),
            None => self.search(base, task_source).await?,
        };
        let is_submodule = |path: &mut PathBuf| {
            self.shared.submodules.iter().any(|submodule| submodule.path == *path)
        };
        let changed_submodules = changed.extract_if(.., is_submodule).collect();
        // git refuses to look for a file in a folder that has become a link.
        let is_behind_link = |path: &mut PathBuf| {
            from_the_top(path.parent().unwrap_or(path))
                .any(|folder| self.dir.join(folder).is_symlink())
        };
        forgotten.extend(changed.extract_if(.., is_behind_link));

        let before = self.staged.take();
        for (command, paths) in
            [(stage, &changed), ("update-index --force-remove -z --stdin", &forgotten)]
        {
            if !paths.is_empty() {
                // `git add` says "no" when it has passed over an ignored file.
                self.git(command).paths_in(paths).ask().await?;
            }
        }
        let paths = [&forgotten[..], &changed].concat();
        let draft =
            self.draft_of_index(base, before.as_ref().map(|before| (before, &paths[..])))?;
        self.watch.settle(|path| {
            let on_disk = self.dir.join(path);
            let in_draft = || self.shared.repo.tracks(&draft, path).unwrap_or(false);
            if files::occupied(&on_disk) {
                !on_disk.is_dir() && changed.iter().any(|staged| staged == path) && in_draft()
            } else {
                !in_draft()
            }
        });
        Ok(Snapshot { draft, changed_submodules })
    }

    /// Stages files that wreck-it itself has written, in a slot that holds `base`, and gives the draft.
    pub async fn stage(&mut self, base: &CommitId, paths: &[PathBuf]) -> Result<CommitId> {
        self.git("update-index --add -z --stdin").paths_in(paths).run().await?;
        self.draft_of_index(base, Some((base, paths)))
    }

    /// Makes what is staged a draft commit in the user's repository. `like` is what was staged
    /// before, and the paths that have been staged since, if those are known.
    pub(super) fn draft_of_index(
        &mut self,
        base: &CommitId,
        like: Option<(&CommitId, &[PathBuf])>,
    ) -> Result<CommitId> {
        self.publish_objects()?;
        let draft = crate::blocking(|| self.shared.repo.draft(&self.index(), like, base))?;
        self.staged = Some(draft.clone());
        Ok(draft)
    }

    /// Whether `path` was copied in from the checkout, and so must never be committed.
    pub fn is_copy(&self, path: &Path) -> bool {
        path.ancestors().any(|level| self.record.copies.contains_key(level))
    }

    /// Keeps the work of an agent whose run died.
    pub(super) async fn rescue(&mut self) -> Result<()> {
        // A note that was cut short means that no agent had started.
        let Ok(Some(Unsaved { reference, base })) = files::read_json(&self.unsaved_path()) else {
            return Ok(());
        };
        let repo = Arc::clone(&self.shared.repo);
        let intact = self.dir.is_dir() && repo.has_commit(&base)?;
        if intact && repo.resolve(&reference).await?.is_none() {
            match self.snapshot(&base, &Reserved::new(|_| false), true).await {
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

    fn publish_objects(&self) -> Result<()> {
        crate::blocking(|| {
            mirror::publish_objects(&self.dir, &self.shared.repo, &self.shared.lfs_store)
        })
    }
}
