//! Everything that changes the user's refs or checkout.
//!
//! Each change is made under one lock, which all runs in the repository share, and is written down
//! first. Whoever takes the lock next and finds such a note knows that its writer died, and clears
//! what git left half done.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wreck_it_core::{CommitId, Problem};

use super::repo::Branch;
use super::{Change, Git, Repo};
use crate::files::{self, Lock};
use crate::{Error, IoContext, Result, faults, process};

/// How long to wait for another git command, such as an editor's, to release the index.
const INDEX_PATIENCE: Duration = Duration::from_secs(3);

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

/// The note of a change in progress.
#[derive(Debug, Serialize, Deserialize)]
struct Intent {
    reference: String,
    files: Option<FileUpdate>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FileUpdate {
    checkout: PathBuf,
    from: CommitId,
    to: CommitId,
}

impl Repo {
    /// wreck-it's folder in the git directory that all of the repository's checkouts share.
    pub(super) fn own_dir(&self) -> PathBuf {
        self.common_dir.join("wreck-it")
    }

    fn intent_path(&self) -> PathBuf {
        self.own_dir().join("landing.json")
    }

    fn landing_roster(&self) -> PathBuf {
        self.own_dir().join("landing.roster")
    }

    /// Clears what a dead run left half done in the checkout, if anything.
    pub async fn recover(&self) -> Result<()> {
        if files::occupied(&self.intent_path()) {
            self.lock_for_landing().await?;
        }
        Ok(())
    }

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
                Err(Error::Git { output, .. }) if !files::disk_is_full(&self.root) => output,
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
        let files = Some(FileUpdate { checkout, from: from.clone(), to: to.clone() });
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
        let in_the_way = |path: &PathBuf| {
            files::occupied(&checkout.join(path)) && !known.iter().any(|old| old.starts_with(path))
        };
        let obstacle = Obstacle {
            edited: Self::edited_among(checkout, &known).await?,
            untracked: new.iter().map(|change| change.path.clone()).filter(in_the_way).collect(),
            refusal: None,
        };
        Ok((obstacle != Obstacle::default()).then_some(obstacle))
    }

    async fn carry_out(&self, intent: &Intent, git: Git) -> Result<()> {
        files::replace_json(&self.intent_path(), intent)?;
        let roster = self.landing_roster();
        let result = git.with(|program| program.on_roster(&roster)).run().await;
        faults::step().doing("update", &self.root)?;
        match &result {
            Ok(_) => {}
            Err(Error::Git { .. }) => self.undo_files(intent).await?,
            // git may still be running, so the note has to stay.
            Err(_) => return result.map(drop),
        }
        files::remove(&self.intent_path())?;
        result.map(drop)
    }

    async fn lock_for_landing(&self) -> Result<Lock> {
        let lock = Lock::take(&self.own_dir().join("landing.lock")).await?;
        if let Some(intent) = files::read_json::<Intent>(&self.intent_path())? {
            process::end_all(&self.landing_roster()).await?;
            self.clear_locks(&intent).await?;
            self.undo_files(&intent).await?;
            files::remove(&self.intent_path())?;
        }
        Ok(lock)
    }

    async fn clear_locks(&self, intent: &Intent) -> Result<()> {
        let shared = [&intent.reference, "packed-refs", "reftable/tables.list"];
        let mut locked: Vec<PathBuf> =
            shared.iter().map(|name| self.common_dir.join(name)).collect();
        let checkout =
            intent.files.as_ref().map(|update| &update.checkout).filter(|dir| dir.is_dir());
        if let Some(checkout) = checkout {
            let git_dir = Self::discover(checkout).await?.git_dir;
            locked.extend(
                ["index", "HEAD", "ORIG_HEAD", "AUTO_MERGE"].map(|name| git_dir.join(name)),
            );
        }
        let locks = locked.iter().map(|path| path.with_added_extension("lock"));
        for lock in locks.filter(|lock| files::occupied(lock)) {
            let started = Instant::now();
            while process::git_is_running_in(checkout.unwrap_or(&self.root))?
                && files::occupied(&lock)
            {
                if started.elapsed() > INDEX_PATIENCE {
                    let message = format!(
                        "{} may belong to a git command that is still running",
                        lock.display()
                    );
                    return Err(
                        Problem::new(message, "Let that command finish, then run again.").into()
                    );
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            files::remove(&lock)?;
        }
        Ok(())
    }

    /// Puts back the files that a fast-forward wrote without getting as far as moving the branch.
    async fn undo_files(&self, intent: &Intent) -> Result<()> {
        let Some(FileUpdate { checkout, from, to }) = &intent.files else { return Ok(()) };
        let git = |words| Git::new(checkout, words);
        let tip = self.resolve(&intent.reference).await?;
        if tip.is_some_and(|tip| tip != *from) || !checkout.is_dir() {
            return Ok(());
        }
        let head = git("symbolic-ref --quiet HEAD").ask().await?.unwrap_or_default();
        if head.trim_ascii() != intent.reference.as_bytes() {
            return Ok(());
        }
        let mut written = Vec::new();
        for change in self.changes(from, to)? {
            if was_written(checkout, to, &change).await? {
                written.push(change);
            }
        }
        let (old, new): (Vec<_>, Vec<_>) = written.iter().partition(|change| change.existed);
        for change in new.iter().filter(|change| !checkout.join(&change.path).is_dir()) {
            files::remove(&checkout.join(&change.path))?;
        }
        let staged = git("ls-files -z --").args(new.iter().map(|change| &change.path));
        if !new.is_empty() && !staged.run().await?.is_empty() {
            let forget = git("update-index --force-remove -z --stdin");
            forget.paths_in(new.iter().map(|change| &change.path)).run().await?;
        }
        if !old.is_empty() {
            let restore =
                git("restore --staged --worktree --pathspec-from-file=- --pathspec-file-nul");
            let restore = restore.arg(format!("--source={from}"));
            restore.paths_in(old.iter().map(|change| &change.path)).run().await?;
        }
        Ok(())
    }
}

/// Whether a file is as git leaves it at some moment of writing its new version: gone, or holding
/// the first part of that version. Anything else is untouched, or the user's edit since.
async fn was_written(checkout: &Path, to: &CommitId, change: &Change) -> Result<bool> {
    let path = checkout.join(&change.path);
    let found = match std::fs::read_link(&path) {
        Ok(target) => target.as_os_str().as_bytes().to_vec(),
        Err(_) if path.is_dir() => return Ok(false),
        Err(_) => match files::read_if_present(&path)? {
            Some(bytes) => bytes,
            None => return Ok(true),
        },
    };
    if !change.exists {
        return Ok(false);
    }
    let mut object = std::ffi::OsString::from(format!("{to}:"));
    object.push(&change.path);
    let new_version = Git::new(checkout, "cat-file --filters").arg(object).run().await?;
    Ok(new_version.starts_with(&found))
}
