//! A folder that is kept in step with an orphan branch on the remote.
//!
//! It is no linked worktree, whose index and locks a killed job would leave behind, and whose paths
//! would be wrong outside a container. A file in it names the commit that it was last laid out from.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;
use wreck_it_core::{CommitId, Problem};

use super::{Repo, Settings};
use crate::files::{self, Lock};
use crate::{IoContext, Result};

const BASE: &str = ".base";
/// How many others may get their push in first.
const MOST_RACES: usize = 20;

#[derive(Clone, Debug)]
pub struct StateBranch {
    pub name: String,
    pub dir: PathBuf,
    repo: Arc<Repo>,
}

impl StateBranch {
    pub fn new(repo: Arc<Repo>, name: String, dir: PathBuf) -> Result<Self> {
        if gix::refs::FullName::try_from(format!("refs/heads/{name}")).is_err()
            || name.starts_with('-')
        {
            let message = format!("{name:?} cannot be the name of a branch");
            return Err(Problem::new(message, "Give the state branch another.").into());
        }
        Ok(Self { name, dir, repo })
    }

    /// Whether the branch has a file, as far as can be told with no network.
    pub async fn has(&self, file: &Path) -> Result<bool> {
        if files::occupied(&self.dir.join(file)) {
            return Ok(true);
        }
        let remotes = self.repo.remote_names()?;
        let fetched = remotes.iter().map(|remote| format!("refs/remotes/{remote}/{}", self.name));
        for reference in Vec::from_iter([self.reference()].into_iter().chain(fetched)) {
            if self.repo.may_have_ref(&reference)?
                && let Some(tip) = self.repo.resolve(&reference).await?
                && self.repo.tracks(&tip, file)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub async fn remote(&self) -> Result<String> {
        self.repo.push_remote(&Settings::read(&self.repo).await?, &self.name).await
    }

    /// Brings in what others have pushed. Changes in the folder stay, unless they conflict with that:
    /// then all of them are moved to a ref, whose name is returned.
    pub async fn pull(&self, remote: &str) -> Result<Option<String>> {
        let _lock = self.lock().await?;
        let (base, ours) = (self.base()?, self.snapshot()?);
        let Some(theirs) = self.fetch(remote).await? else { return Ok(None) };
        let (merged, set_aside) = self.merge(&base, &ours, &theirs).await?;
        self.lay_out(&ours, &merged, &theirs).await?;
        Ok(set_aside)
    }

    /// Pushes the folder's changes as one commit, if there are any. Otherwise it is like [`Self::pull`].
    pub async fn push(&self, remote: &str, message: &str) -> Result<Option<String>> {
        let _lock = self.lock().await?;
        let (base, ours) = (self.base()?, self.snapshot()?);
        if self.repo.same_files(&base, &ours)? {
            return Ok(None);
        }
        // Usually nobody else has pushed, and a refusal says if they have.
        let mut theirs = if self.repo.is_empty_root(&base)? {
            self.fetch(remote).await?
        } else {
            Some(base.clone())
        };
        for races in 0.. {
            let (merged, set_aside) = match &theirs {
                Some(theirs) => self.merge(&base, &ours, theirs).await?,
                None => (ours.clone(), None),
            };
            if let Some(theirs) = &theirs
                && self.repo.same_files(&merged, theirs)?
            {
                return self.lay_out(&ours, theirs, theirs).await.map(|()| set_aside);
            }
            let commit = self.repo.bots_commit(&merged, theirs.as_ref(), message)?;
            let Err(refusal) = self.repo.push_own(remote, Some(&commit), &self.name).await else {
                return self.lay_out(&ours, &commit, &commit).await.map(|()| None);
            };
            let before = std::mem::replace(&mut theirs, self.fetch(remote).await?);
            // Another's push may hold the ref's lock without having moved it yet.
            if before == theirs && races > 2 || races == MOST_RACES {
                return Err(refusal);
            }
        }
        unreachable!("the last race returns")
    }

    /// Commits the folder to the local branch, for a repository that has no remote yet.
    pub async fn commit(&self, message: &str) -> Result<()> {
        let _lock = self.lock().await?;
        let (tip, ours) = (self.repo.tip(&self.name).await?, self.snapshot()?);
        tip.iter().try_for_each(|tip| self.refuse_code(tip))?;
        if tip.as_ref().map(|tip| self.repo.same_files(tip, &ours)).transpose()? == Some(true) {
            return Ok(());
        }
        let commit = self.repo.bots_commit(&ours, tip.as_ref(), message)?;
        self.repo.set_ref(&self.reference(), Some(&commit)).await
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    async fn lock(&self) -> Result<Lock> {
        if self.repo.current_branch().await?.as_ref() == Some(&self.name) {
            let message =
                format!("{} is checked out, and cannot hold wreck-it's state as well", self.name);
            return Err(
                Problem::new(message, "Name another state branch, or switch branch.").into()
            );
        }
        files::create_ignored_dir(&self.dir)?;
        Lock::take(&self.repo.own_dir().join("state.lock")).await
    }

    async fn fetch(&self, remote: &str) -> Result<Option<CommitId>> {
        let tip = self.repo.fetch_tip(remote, &self.name).await?;
        tip.iter().try_for_each(|tip| self.refuse_code(tip))?;
        Ok(tip)
    }

    /// A slip in the name must not have state committed to a branch of the project's code.
    fn refuse_code(&self, tip: &CommitId) -> Result<()> {
        let names = self.repo.list(tip, Path::new(""))?;
        let is_state = |(name, _): &(PathBuf, bool)| {
            let name = name.to_string_lossy();
            name == "sources" || name.ends_with("tasks.json") || name.ends_with("state.json")
        };
        if names.is_empty() || names.iter().any(is_state) {
            return Ok(());
        }
        let message =
            format!("the branch {} holds something other than wreck-it's state", self.name);
        Err(Problem::new(message, "Name another state branch.").into())
    }

    fn base(&self) -> Result<CommitId> {
        let noted = files::read_text(&self.dir.join(BASE))?;
        let (name, commit) = noted.trim().split_once(' ').unwrap_or((&self.name, ""));
        if name != self.name {
            let message = format!(
                "{} holds the state of {name}, and not of {}",
                self.dir.display(),
                self.name
            );
            return Err(
                Problem::new(message, "Delete the folder, or set another state_root.").into()
            );
        }
        match CommitId::try_from(commit.to_owned()) {
            Ok(commit) if self.repo.has_commit(&commit)? => Ok(commit),
            _ => self.repo.empty_root(),
        }
    }

    fn snapshot(&self) -> Result<CommitId> {
        let is_kept =
            |entry: &walkdir::DirEntry| is_shared(entry.file_name().as_ref()) || entry.depth() == 0;
        let mut paths = Vec::new();
        for entry in WalkDir::new(&self.dir).into_iter().filter_entry(is_kept) {
            let entry = entry.doing("read", &self.dir)?;
            let path =
                entry.path().strip_prefix(&self.dir).ok().filter(|_| entry.file_type().is_file());
            paths.extend(path.map(Path::to_owned));
        }
        self.repo.draft_of_files(&self.dir, &paths)
    }

    async fn merge(
        &self,
        base: &CommitId,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<(CommitId, Option<String>)> {
        let replay = self.repo.replay(base, ours, theirs)?;
        if replay.conflicts.is_empty() {
            return Ok((replay.draft, None));
        }
        // A journal and its task file agree with each other only as a pair, so no part is kept.
        let reference = format!("refs/wreck-it/overtaken/{}", ours.short());
        self.repo.set_ref(&reference, Some(ours)).await?;
        Ok((theirs.clone(), Some(reference)))
    }

    /// Takes the folder from the files of `now` to those of `wanted`, and notes that it rests on `base`.
    async fn lay_out(&self, now: &CommitId, wanted: &CommitId, base: &CommitId) -> Result<()> {
        for change in
            self.repo.changes(now, wanted)?.iter().filter(|change| is_shared(&change.path))
        {
            let place = self.dir.join(&change.path);
            // A new file, so that a run which has the old one open can tell.
            files::remove(&place)?;
            if let Some(bytes) = self.repo.read(wanted, &change.path)? {
                files::write(&place, bytes)?;
            }
        }
        let noted = format!("{} {base}\n", self.name);
        if files::read_text(&self.dir.join(BASE))? != noted {
            self.repo.set_ref(&self.reference(), Some(base)).await?;
            files::replace(&self.dir.join(BASE), noted)?;
        }
        Ok(())
    }
}

fn is_shared(path: &Path) -> bool {
    path.components().all(|part| match part {
        Component::Normal(name) => {
            let name = name.to_string_lossy().to_lowercase();
            ![".git", ".gitignore", BASE].contains(&name.as_str())
                && !name.starts_with(".wreck-it-new-")
        }
        _ => false,
    })
}
