//! Makes changes to the user's refs and checkout safe against a crash.
//!
//! Each change is made under one lock, which all runs in the repository share, and is written down
//! first. Whoever takes the lock next and finds such a note knows that its writer died, and clears
//! what git left half done.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wreck_it_core::{CommitId, Problem};

use super::{Change, Git, Repo};
use crate::files::{self, Lock, Stamp};
use crate::{Error, IoContext, Result, faults, process};

/// How long to wait for another git command, such as an editor's, to release its lock.
pub(super) const INDEX_PATIENCE: Duration = Duration::from_secs(3);

/// The note of a change in progress.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Intent {
    pub(super) reference: String,
    pub(super) files: Option<FileUpdate>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileUpdate {
    pub(super) checkout: PathBuf,
    pub(super) from: CommitId,
    pub(super) to: CommitId,
    /// How each file that differs between the two looked beforehand.
    pub(super) before: Vec<Stamp>,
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

    pub(super) async fn carry_out(&self, intent: &Intent, git: Git) -> Result<()> {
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

    pub(super) async fn lock_for_landing(&self) -> Result<Lock> {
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
        let noted = Stamp::of(&self.intent_path());
        for lock in locks.filter(|lock| Stamp::of(lock).is_since(noted)) {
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
        let Some(FileUpdate { checkout, from, to, before }) = &intent.files else { return Ok(()) };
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
        for (change, before) in self.changes(from, to)?.into_iter().zip(before) {
            if Stamp::of(&checkout.join(&change.path)) != *before
                && was_written(checkout, to, &change).await?
            {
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
/// that version or the first whole pages of it. Anything else is the user's edit since.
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
    Ok(new_version == found || new_version.starts_with(&found) && found.len().is_multiple_of(4096))
}
