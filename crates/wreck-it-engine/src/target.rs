//! The branch that work lands on: the user's or, while their uncommitted edits are in the way of
//! that, a side branch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use wreck_it_core::{CommitId, Problem, text};
use wreck_it_host::Result;
use wreck_it_host::git::{Advance, Obstacle, Repo};

pub(crate) struct Target {
    repo: Arc<Repo>,
    /// The branch on which the run began.
    pub(crate) branch: String,
    pub(crate) side_branch: String,
    on_side: AtomicBool,
}

pub(crate) enum Landed {
    Yes,
    /// On the side branch, which this commit began, for this reason.
    OnSide(String),
    TipMoved(CommitId),
}

impl Target {
    /// Work stays on a side branch that an earlier run began until the user has merged it.
    pub(crate) async fn new(repo: Arc<Repo>, branch: String) -> Result<Self> {
        let side_branch = format!("{branch}-wreck-it");
        let target = Self { repo, branch, side_branch, on_side: AtomicBool::new(false) };
        target.on_side.store(target.unmerged().await?.is_some(), Ordering::Relaxed);
        Ok(target)
    }

    pub(crate) fn is_on_side(&self) -> bool {
        self.on_side.load(Ordering::Relaxed)
    }

    pub(crate) fn name(&self) -> &str {
        if self.is_on_side() { &self.side_branch } else { &self.branch }
    }

    pub(crate) async fn tip(&self) -> Result<Option<CommitId>> {
        self.repo.tip(self.name()).await
    }

    /// The commit that the next task starts from.
    pub(crate) async fn base(&self) -> Result<CommitId> {
        self.tip().await?.map_or_else(|| self.repo.empty_root(), Ok)
    }

    /// The tip of the side branch, if the user's branch lacks it.
    pub(crate) async fn unmerged(&self) -> Result<Option<CommitId>> {
        let Some(side) = self.repo.tip(&self.side_branch).await? else { return Ok(None) };
        let Some(tip) = self.repo.tip(&self.branch).await? else { return Ok(Some(side)) };
        // It may have been squashed or cherry-picked rather than merged.
        let fork =
            self.repo.merge_base(&tip, &side).await?.map_or_else(|| self.repo.empty_root(), Ok)?;
        Ok((self.repo.has_change(&tip, &fork, &side)? != Some(true)).then_some(side))
    }

    /// Deletes a side branch that has been merged, and goes back to the user's.
    pub(crate) async fn tidy(&self) -> Result<()> {
        if self.repo.tip(&self.side_branch).await?.is_some() && self.unmerged().await?.is_none() {
            self.repo.set_ref(&format!("refs/heads/{}", self.side_branch), None).await?;
            self.on_side.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(crate) async fn land(&self, onto: &CommitId, commit: &CommitId) -> Result<Landed> {
        let mut landed = Landed::Yes;
        loop {
            match self.repo.fast_forward(self.name(), onto, commit).await? {
                Advance::Done => return Ok(landed),
                Advance::Moved(tip) => return Ok(Landed::TipMoved(tip)),
                Advance::Blocked(obstacle) if self.on_side.swap(true, Ordering::Relaxed) => {
                    let message =
                        format!("cannot land on {}: {}", self.side_branch, describe(&obstacle));
                    return Err(Problem::new(
                        message,
                        "Put that right, then run the same command again.",
                    )
                    .into());
                }
                Advance::Blocked(obstacle) => landed = Landed::OnSide(describe(&obstacle)),
            }
        }
    }
}

fn describe(obstacle: &Obstacle) -> String {
    let files = obstacle.edited.iter().chain(&obstacle.untracked).map(|path| path.display());
    match &obstacle.refusal {
        Some(refusal) => text::headline(refusal, 200),
        None => format!("your uncommitted work in {} is in the way", text::list(files, 5)),
    }
}
