//! Gives a slot the submodules that the checkout has, each borrowing the objects of the user's.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use wreck_it_core::CommitId;

use super::mirror::Mirror;
use crate::git::{Git, Repo, Settings, nul_separated, path_from};
use crate::{Result, files};

#[derive(Debug)]
pub(super) struct Submodule {
    pub(super) path: PathBuf,
    repo: Repo,
    mirror: Mirror,
    nested: Vec<Submodule>,
}

impl Submodule {
    /// The submodules that the user has checked out.
    pub(super) async fn survey(parent: &Repo) -> Result<Vec<Self>> {
        let mut submodules = Vec::new();
        if !parent.root.join(".gitmodules").is_file() {
            return Ok(submodules);
        }
        let list = parent.git(r"config --file .gitmodules -z --get-regexp ^submodule\..*\.path$");
        let list = list.ask().await?.unwrap_or_default();
        for (_, path) in nul_separated(&list).filter_map(|entry| entry.split_once_str("\n")) {
            let path = path_from(path);
            if parent.root.join(&path).join(".git").exists() {
                let repo = Repo::discover(&parent.root.join(&path)).await?;
                let mirror = Mirror::of(&repo, &Settings::read(&repo).await?).await?;
                let nested = Box::pin(Self::survey(&repo)).await?;
                submodules.push(Self { path, repo, mirror, nested });
            }
        }
        Ok(submodules)
    }

    /// Makes the submodule in `dir` hold exactly the commit that `commit` of `parent` pins.
    pub(super) async fn check_out(
        &self,
        dir: &Path,
        parent: &Repo,
        commit: &CommitId,
    ) -> Result<()> {
        let Some(pinned) = parent.pinned(commit, &self.path)? else { return Ok(()) };
        let dir = dir.join(&self.path);
        let git =
            |words| Git::new(&dir, words).with(|program| program.env("GIT_DIR", dir.join(".git")));
        // The index is carried over, so that files which are right keep their times.
        let (index, aside) = (dir.join(".git/index"), dir.join(".wreck-it-index"));
        let _ = std::fs::rename(&index, &aside);
        self.mirror.build(&dir, None, &pinned)?;
        let _ = std::fs::rename(&aside, &index);
        files::remove(&aside)?;
        git("read-tree --reset -u").arg(pinned.as_str()).run().await?;
        git("clean -ffdq").run().await?;
        for nested in &self.nested {
            Box::pin(nested.check_out(&dir, &self.repo, &pinned)).await?;
        }
        Ok(())
    }
}
