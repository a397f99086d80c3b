//! Moves the user's branch, and wreck-it's own refs.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wreck_it_core::CommitId;

use super::intent::{FileUpdate, INDEX_PATIENCE, Intent};
use super::repo::Branch;
use super::{Change, Git, Repo};
use crate::files::{self, Stamp};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advance {
    Done,
    /// The branch is at this commit instead, and was left there.
    Moved(CommitId),
    /// It could not move without disturbing the user.
    Blocked(Obstacle),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Obstacle {
    /// Tracked files with uncommitted edits.
    pub edited: Vec<PathBuf>,
    /// Files that git does not know, where the commit adds one.
    pub untracked: Vec<PathBuf>,
    /// Why git refused, if for another reason.
    pub refusal: Option<String>,
}

impl Repo {
    /// Points a ref of wreck-it's own at a commit or, with none, deletes it.
    pub async fn set_ref(&self, reference: &str, commit: Option<&CommitId>) -> Result<()> {
        let _lock = self.lock_for_landing().await?;
        let git = match commit {
            Some(commit) => self.git("update-ref --").args([reference, commit.as_str()]),
            None => self.git("update-ref -d --").arg(reference),
        };
        self.carry_out(&Intent { reference: reference.to_owned(), files: None }, git).await
    }

    /// Moves a branch from one commit to a descendant, and with it the files of the checkout that
    /// is on it. A branch that does not exist yet is created.
    pub async fn fast_forward(
        &self,
        name: &str,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Advance> {
        let _lock = self.lock_for_landing().await?;
        let started = Instant::now();
        loop {
            let refusal = match self.try_fast_forward(name, from, to).await {
                Err(Error::Git { output, .. }) if files::ran_out_of_space(&self.root, &output) => {
                    return Err(Error::lack_of_space(&self.root));
                }
                Err(Error::Git { output, .. }) => output,
                other => return other,
            };
            match self.tip(name).await? {
                Some(tip) if tip == *to => return Ok(Advance::Done),
                Some(tip) if tip != *from => return Ok(Advance::Moved(tip)),
                _ if refusal.contains(".lock") && started.elapsed() < INDEX_PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                _ => {
                    return Ok(Advance::Blocked(Obstacle {
                        refusal: Some(refusal),
                        ..Obstacle::default()
                    }));
                }
            }
        }
    }

    async fn try_fast_forward(
        &self,
        name: &str,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Advance> {
        let reference = format!("refs/heads/{name}");
        let (old, checkout) = match self.branch(name).await? {
            Some(Branch { tip, .. }) if tip != *from => return Ok(Advance::Moved(tip)),
            Some(Branch { checkout, .. }) => (from.as_str(), checkout),
            None => (
                "",
                (self.current_branch().await?.as_deref() == Some(name)).then(|| self.root.clone()),
            ),
        };
        if from == to {
            return Ok(Advance::Done);
        }
        if self.is_being_rebased(&reference)? {
            let refusal = Some(format!("{name} is being rebased"));
            return Ok(Advance::Blocked(Obstacle { refusal, ..Obstacle::default() }));
        }
        let Some(checkout) = checkout else {
            let git = self.git("update-ref -m wreck-it --").args([&reference, to.as_str(), old]);
            return self
                .carry_out(&Intent { reference, files: None }, git)
                .await
                .map(|()| Advance::Done);
        };
        if let Some(obstacle) = self.obstacle(&checkout, from, to).await? {
            return Ok(Advance::Blocked(obstacle));
        }
        let merge = "merge --ff-only --quiet --no-autostash --no-overwrite-ignore --no-squash \
                     --no-verify-signatures --no-stat";
        let git = Git::new(&checkout, merge).arg(to.as_str());
        let git = git.with(|program| program.env("GIT_REFLOG_ACTION", "wreck-it"));
        let before = self
            .changes(from, to)?
            .iter()
            .map(|change| Stamp::of(&checkout.join(&change.path)))
            .collect();
        let files = Some(FileUpdate { checkout, from: from.clone(), to: to.clone(), before });
        self.carry_out(&Intent { reference, files }, git).await.map(|()| Advance::Done)
    }

    /// A rebase detaches HEAD, so its branch looks free to move. Moving it would break the rebase.
    fn is_being_rebased(&self, reference: &str) -> Result<bool> {
        for state in ["rebase-merge", "rebase-apply"] {
            let name = files::read_if_present(&self.git_dir.join(state).join("head-name"))?;
            if name.is_some_and(|name| name.trim_ascii() == reference.as_bytes()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The user's uncommitted work among the files that differ between two commits. git checks
    /// this too, but would bring back a file that the user has deleted.
    pub async fn obstacle(
        &self,
        checkout: &Path,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Option<Obstacle>> {
        let changes = self.changes(from, to)?;
        let (known, new): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.existed);
        let known: Vec<&Path> = known.iter().map(|change| change.path.as_path()).collect();
        // A file where the commit has a folder is in the way of everything in that folder.
        let in_the_way = |change: &&Change| {
            let is_file = |level: &&Path| {
                checkout.join(level).symlink_metadata().is_ok_and(|found| !found.is_dir())
            };
            let blocker = change.path.ancestors().find(is_file).unwrap_or(&change.path);
            let is_users = files::occupied(&checkout.join(blocker))
                && !known.iter().any(|old| old.starts_with(blocker));
            is_users.then(|| blocker.to_owned())
        };
        let mut untracked: Vec<_> = new.iter().filter_map(in_the_way).collect();
        untracked.dedup();
        let obstacle = Obstacle {
            edited: Self::edited_among(checkout, &known).await?,
            untracked,
            refusal: None,
        };
        Ok((obstacle != Obstacle::default()).then_some(obstacle))
    }
}
