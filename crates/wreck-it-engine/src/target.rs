//! The branch that work lands on: the user's or, while their uncommitted edits are in the way of
//! that, a side branch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use wreck_it_core::{CommitId, Problem, text};
use wreck_it_host::git::{Advance, Obstacle, Repo};
use wreck_it_host::process::quote;
use wreck_it_host::{Result, files};

pub(crate) struct Target {
    repo: Arc<Repo>,
    /// The branch on which the run began, unless the work is for a pull request.
    pub(crate) branch: String,
    /// The branch on which the run began.
    pub(crate) home: String,
    upstream: Option<Upstream>,
    pub(crate) side_branch: String,
    on_side: AtomicBool,
}

/// The remote whose branch is the real one: a commit lands there first.
pub(crate) struct Upstream {
    pub(crate) remote: String,
    /// For a push, with its hooks.
    pub(crate) limit: Duration,
}

/// Work that is waiting to be merged into the user's branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SideBranch {
    pub name: String,
    pub into: String,
    /// Shell commands that merge it and keep the user's uncommitted work.
    pub commands: Vec<String>,
}

pub(crate) enum Landed {
    Yes,
    /// On the side branch, which this commit began, for this reason.
    OnSide(String),
    TipMoved(CommitId),
}

impl Target {
    /// Work stays on a side branch that an earlier run began until the user has merged it.
    pub(crate) async fn new(
        repo: Arc<Repo>,
        home: String,
        branch: Option<String>,
        upstream: Option<Upstream>,
    ) -> Result<Self> {
        let branch = branch.unwrap_or_else(|| home.clone());
        let side_branch = format!("{branch}-wreck-it");
        let target =
            Self { repo, branch, home, upstream, side_branch, on_side: AtomicBool::new(false) };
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
        match self.repo.tip(self.name()).await? {
            None if self.branch != self.home => self.repo.tip(&self.home).await,
            tip => Ok(tip),
        }
    }

    /// Gives the branch's tip on a remote, and moves the local branch there if that is a fast-forward.
    pub(crate) async fn catch_up(&self, remote: &str) -> Result<Option<CommitId>> {
        let Some(theirs) = self.repo.fetch_branch(remote, &self.branch).await? else {
            return Ok(None);
        };
        let ours = self.repo.tip(self.name()).await?;
        match ours {
            Some(ours) if ours == theirs || !self.repo.is_ancestor(&ours, &theirs).await? => {}
            // Uncommitted work may be in the way, which leaves the branch where it is.
            ours => {
                let from = ours.map_or_else(|| self.repo.empty_root(), Ok)?;
                self.repo.fast_forward(self.name(), &from, &theirs).await?;
            }
        }
        Ok(Some(theirs))
    }

    /// Pushes a commit that is about to land. Gives the new tip if someone else was there first.
    async fn land_upstream(&self, onto: &CommitId, commit: &CommitId) -> Result<Option<CommitId>> {
        let Some(Upstream { remote, limit }) = self.upstream.as_ref().filter(|_| onto != commit)
        else {
            return Ok(None);
        };
        if let Some(tip) = self.tip().await?.filter(|tip| tip != onto) {
            return Ok(Some(tip));
        }
        let give_up = tokio::time::sleep(*limit);
        let Err(refusal) = self.repo.push(remote, commit, &self.branch, give_up).await else {
            return Ok(None);
        };
        self.catch_up(remote).await?;
        self.tip().await?.filter(|tip| tip != onto).map(Some).ok_or(refusal)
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

    /// The side branch and how to merge it, if the user has yet to.
    pub(crate) async fn left_on_side(&self) -> Result<Option<SideBranch>> {
        let repo = &self.repo;
        let Some(side) = self.unmerged().await? else { return Ok(None) };
        let tip = repo.tip(&self.branch).await?;
        let from = tip.clone().map_or_else(|| repo.empty_root(), Ok)?;
        let obstacle = repo.obstacle(&repo.root, &from, &side).await?.unwrap_or_default();
        let mut commands = Vec::new();
        if repo.current_branch().await?.as_ref() != Some(&self.branch) {
            commands.push(format!("git switch {}", quote(&self.branch)));
        }
        for path in obstacle.untracked.iter().map(|path| repo.root.join(path)) {
            let mut aside = path.with_added_extension("yours");
            while files::occupied(&aside) {
                aside = aside.with_added_extension("yours");
            }
            commands.push(format!(
                "mv {} {}",
                quote(&path.to_string_lossy()),
                quote(&aside.to_string_lossy())
            ));
        }
        // git cannot stash before the first commit.
        let stash = if tip.is_some() { " --autostash" } else { "" };
        commands.push(format!("git merge{stash} --no-edit {}", quote(&self.side_branch)));
        Ok(Some(SideBranch { name: self.side_branch.clone(), into: self.branch.clone(), commands }))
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
        match self.land_upstream(onto, commit).await? {
            // The push arrived, though its answer did not.
            Some(tip) if tip == *commit => return Ok(Landed::Yes),
            Some(tip) => return Ok(Landed::TipMoved(tip)),
            None => {}
        }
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
        Some(refusal) => text::headline(refusal, 200).trim_end_matches('.').to_owned(),
        None => format!("your uncommitted work in {} is in the way", text::list(files, 5)),
    }
}
