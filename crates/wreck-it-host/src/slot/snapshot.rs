//! Turns what an agent left in a slot into a commit in the user's repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;

use super::folders::{Folder, from_the_top};
use super::{Slot, Unsaved, mirror};
use crate::git::{Committer, Git, State, StatusEntry, nul_separated, path_from};
use crate::process::Program;
use crate::{Error, Result, files};

/// Whether a path is wreck-it's own: its configuration, memory or state.
pub fn is_own_file(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b".wreck-it"))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The slot's files as a draft commit on the base.
    pub draft: CommitId,
    /// Files that the agent's own git had in conflict.
    pub unmerged: Vec<PathBuf>,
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
    ) -> Result<Snapshot> {
        // A `.git` too broken for this has nothing to add to the files.
        let unmerged = self.settle_agents_git(base).await.unwrap_or_default();
        self.rebuild_git_dir(base)?;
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
        let (changed_submodules, changed): (Vec<_>, Vec<_>) = (changed
            .into_iter()
            .map(|entry| entry.path))
        .partition(|path| self.shared.submodules.iter().any(|submodule| submodule.path == *path));
        if !changed.is_empty() {
            self.git("update-index --add --remove --replace -z --stdin")
                .paths_in(&changed)
                .run()
                .await?;
        }
        let tree = self.git("write-tree").text().await?;
        self.share_index()?;
        self.publish_objects()?;
        Ok(Snapshot { draft: self.shared.repo.draft(&tree, base)?, unmerged, changed_submodules })
    }

    /// Stages one file that wreck-it itself has written.
    pub async fn stage(&self, path: &Path) -> Result<()> {
        self.git("update-index --").arg(path).run().await?;
        self.share_index()
    }

    /// The program that commits what is staged, with the hooks of the user's checkout.
    pub fn commit(&self, committer: &Committer, message: &str) -> Program {
        let words = "commit --quiet --cleanup=whitespace --file=-";
        let git = Git::with_hooks(&self.dir, &self.shared.repo.hooks_dir, words).into_program();
        let git = git.under(&self.launch()).dir(&self.dir).input(message);
        committer.env.iter().fold(git, |git, (name, value)| git.env(name, value))
    }

    /// The commit that [`Self::commit`] made, which from now on is in the user's repository.
    pub async fn committed(&self) -> Result<CommitId> {
        let commit = self.plain_git("rev-parse --verify HEAD").commit_id().await?;
        self.publish_objects()?;
        Ok(commit)
    }

    /// Whether `path` was copied in from the checkout, and so must never be committed.
    pub fn is_copy(&self, path: &Path) -> bool {
        path.ancestors().any(|level| self.record.copies.contains_key(level))
    }

    /// Keeps the work of an agent whose run died.
    pub(super) async fn rescue(&mut self) -> Result<()> {
        let Some(Unsaved { reference, base }) = self.record.unsaved.clone() else { return Ok(()) };
        let repo = std::sync::Arc::clone(&self.shared.repo);
        let intact = self.dir.is_dir() && self.index().exists() && repo.has_commit(&base)?;
        if intact && repo.resolve(&reference).await?.is_none() {
            match self.snapshot(&base, None).await {
                Ok(snapshot) if !repo.same_files(&snapshot.draft, &base)? => {
                    repo.set_ref(&reference, Some(&snapshot.draft)).await?;
                }
                // Files that git will not take must not keep every later run from starting.
                Ok(_) => {}
                Err(Error::Git { .. }) if !files::disk_is_full(&self.dir) => {}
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

    async fn changed_paths(
        &self,
        base: &CommitId,
        task_source: Option<&Path>,
    ) -> Result<Vec<StatusEntry>> {
        let status = self
            .git(StatusEntry::COMMAND)
            .args(["--untracked-files=all", "--ignore-submodules=none"]);
        let mut entries = StatusEntry::list(status).await?;
        let mut verdicts: HashMap<PathBuf, bool> = HashMap::new();
        let mut is_by_product = |level: &Path| {
            *verdicts.entry(level.to_owned()).or_insert_with(|| {
                Folder::at(&self.dir.join(level), false).is_some()
                    && !self.shared.repo.tracks(base, level).unwrap_or(false)
            })
        };
        entries.retain(|StatusEntry { state, path, .. }| {
            let counts = match state {
                State::Edited => true,
                State::Untracked => {
                    !self.is_copy(path) && !from_the_top(path).any(&mut is_by_product)
                }
                State::Staged | State::Ignored => false,
            };
            counts
                && !is_own_file(path)
                && task_source.is_none_or(|source| !path.starts_with(source))
        });
        Ok(entries)
    }

    /// Brings back into the files any work that the agent left only in commits of its own, and
    /// returns the paths that it left in conflict.
    async fn settle_agents_git(&self, base: &CommitId) -> Result<Vec<PathBuf>> {
        let git_dir = self.dir.join(".git");
        // The slot starts with no reflog, and whatever moves HEAD or stashes begins one.
        if git_dir.is_symlink() || !git_dir.join("logs").exists() {
            return Ok(Vec::new());
        }
        self.shared.mirror.restore_config(&self.dir)?;
        let unmerged = self.differing("diff-files --diff-filter=U", &[]).await?;
        let edited = self.differing("diff", &["HEAD"]).await?;
        let rebased = ["rebase-merge", "rebase-apply"]
            .into_iter()
            .find_map(|state| std::fs::read_to_string(git_dir.join(state).join("orig-head")).ok());
        let (theirs, unmerged, edited) = match rebased {
            // A stopped rebase has taken out of the files the commits that it has yet to replay.
            Some(tip) => (
                tip,
                Vec::new(),
                edited.into_iter().filter(|path| !self.has_markers(path, &unmerged)).collect(),
            ),
            // The agent committed on a branch and then left it.
            None if self.differing("diff", &[base.as_str()]).await?.is_empty() => {
                let newest = "for-each-ref refs/heads --count=1 --sort=-committerdate --format=%(objectname)";
                let tip = self
                    .plain_git(newest)
                    .arg(format!("--contains={base}"))
                    .arg(format!("--no-merged={base}"));
                let tip = tip.text().await?;
                let is_agents = |tip: &CommitId| !self.shared.repo.has_commit(tip).unwrap_or(true);
                if !CommitId::try_from(tip.clone()).is_ok_and(|tip| is_agents(&tip)) {
                    return Ok(unmerged);
                }
                (tip, unmerged, edited)
            }
            None => return Ok(unmerged),
        };
        let theirs: CommitId = theirs.trim().to_owned().try_into()?;
        let mut missing = self.differing("diff", &[theirs.as_str()]).await?;
        missing.retain(|path| !edited.contains(path));
        if !missing.is_empty() {
            let restore = self.plain_git(
                "restore --staged --worktree --pathspec-from-file=- --pathspec-file-nul",
            );
            restore.arg(format!("--source={theirs}")).paths_in(&missing).run().await?;
        }
        Ok(unmerged)
    }

    async fn differing(&self, diff: &'static str, commits: &[&str]) -> Result<Vec<PathBuf>> {
        let diff = self
            .plain_git(diff)
            .args(["--name-only", "--no-renames", "-z"])
            .args(commits)
            .arg("--");
        Ok(nul_separated(&diff.run().await?).map(path_from).collect())
    }

    fn has_markers(&self, path: &PathBuf, unmerged: &[PathBuf]) -> bool {
        unmerged.contains(path)
            && std::fs::read(self.dir.join(path))
                .is_ok_and(|bytes| crate::git::has_conflict_markers(&bytes))
    }
}
