//! Finds work that an agent left only in its own `.git`, before that is thrown away.

use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;

use super::Slot;
use crate::Result;
use crate::files::Stamp;
use crate::git::{has_conflict_markers, nul_separated, path_from};

impl Slot {
    pub(super) async fn gather_agents_commits(
        &self,
        base: &CommitId,
        cut_short: bool,
    ) -> Result<()> {
        let git_dir = self.dir.join(".git");
        // The slot starts with no reflog, and whatever moves HEAD begins one.
        if git_dir.is_symlink() || !git_dir.join("logs").exists() {
            return Ok(());
        }
        self.shared.mirror.restore_config(&self.dir)?;
        // An agent that finished meant to leave its stash. One that was cut short meant to pop it.
        if cut_short && git_dir.join("refs/stash").exists() {
            self.plain_git("stash apply --quiet").ask().await?;
        }
        let tip = match before_stopped_rebase(&git_dir) {
            Some(tip) => tip,
            None if self.differing(base.as_str()).await?.is_empty() => {
                let Some(tip) = self.newest_branch(base).await? else { return Ok(()) };
                tip
            }
            None => return Ok(()),
        };
        let mut edited = self.differing("HEAD").await?;
        edited.retain(|path| {
            !std::fs::read(self.dir.join(path)).is_ok_and(|file| has_conflict_markers(&file))
        });
        let mut missing = self.differing(tip.as_str()).await?;
        missing.retain(|path| !edited.contains(path));
        if !missing.is_empty() {
            let restore = self.plain_git(
                "restore --staged --worktree --pathspec-from-file=- --pathspec-file-nul",
            );
            restore.arg(format!("--source={tip}")).paths_in(&missing).run().await?;
        }
        Ok(())
    }

    /// The files that the agent told git to forget and to ignore, while leaving them in place.
    pub(super) async fn untracked_by_agent(&self, base: &CommitId) -> Result<Vec<PathBuf>> {
        let git_dir = self.dir.join(".git");
        let index = git_dir.join("index");
        if git_dir.is_symlink() || !index.exists() || Stamp::of(&index) == Stamp::of(&self.index())
        {
            return Ok(Vec::new());
        }
        self.shared.mirror.restore_config(&self.dir)?;
        let removed = self
            .plain_git("diff-index --cached --name-only --diff-filter=D -z")
            .args([base.as_str(), "--"]);
        let removed: Vec<_> = nul_separated(&removed.run().await?).map(path_from).collect();
        Ok(self.ignored_among(&removed).await?.into_iter().collect())
    }

    /// The last branch that the agent committed on, before it went back to the base.
    async fn newest_branch(&self, base: &CommitId) -> Result<Option<CommitId>> {
        let list =
            self.plain_git("for-each-ref refs/heads --sort=-committerdate --format=%(objectname)");
        let tips = list.arg(format!("--contains={base}")).text().await?;
        let mut tips = tips.lines().filter_map(|tip| CommitId::try_from(tip.to_owned()).ok());
        Ok(tips.find(|tip| !self.shared.repo.has_commit(tip).unwrap_or(true)))
    }

    /// The tracked files that are not as in `commit`.
    async fn differing(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let diff = self.plain_git("diff --name-only --no-renames -z").args([commit, "--"]);
        Ok(nul_separated(&diff.run().await?).map(path_from).collect())
    }
}

/// A stopped rebase has taken out of the files the commits that it has yet to replay.
fn before_stopped_rebase(git_dir: &Path) -> Option<CommitId> {
    let read = |state| std::fs::read_to_string(git_dir.join(state).join("orig-head")).ok();
    ["rebase-merge", "rebase-apply"].into_iter().find_map(read)?.trim().to_owned().try_into().ok()
}
