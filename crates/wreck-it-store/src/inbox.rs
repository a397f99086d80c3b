//! How other processes hand commands to whoever holds the journal.
//!
//! The sender leaves `NAME.command` and holds a lock on it. The holder of the journal answers with
//! `NAME.reply`. A command whose sender has gone is dropped, so an old `stop` cannot end a new run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wreck_it_core::{Command, Problem};
use wreck_it_host::files::{self, Lock};
use wreck_it_host::{IoContext, Result};

use crate::StateDir;

pub struct Inbox {
    dir: PathBuf,
}

/// A command that was sent. Dropping this withdraws it.
pub struct Letter {
    path: PathBuf,
    _lock: Option<Lock>,
}

impl Inbox {
    pub fn of(state: &StateDir) -> Self {
        Self { dir: state.inbox() }
    }

    pub fn send(&self, command: &Command) -> Result<Letter> {
        static SENT: AtomicU64 = AtomicU64::new(0);
        let (now, number) = (jiff::Timestamp::now().as_nanosecond(), SENT.fetch_add(1, Relaxed));
        let name = format!("{now}-{}-{number}", std::process::id());
        let (draft, path) = (self.dir.join(&name), self.dir.join(name + ".command"));
        let letter = Letter { _lock: Lock::try_take(&draft)?, path };
        files::write(&draft, serde_json::to_vec(command).doing("write", &draft)?)?;
        std::fs::rename(&draft, &letter.path).doing("write", &letter.path)?;
        Ok(letter)
    }

    pub fn has_mail(&self) -> bool {
        std::fs::read_dir(&self.dir).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// The commands that wait for an answer, oldest first, each with the path to answer it by.
    pub(crate) fn waiting(&self) -> Result<Vec<(PathBuf, Command)>> {
        let mut waiting = Vec::new();
        for path in files::children(&self.dir)? {
            if path.extension().is_none_or(|extension| extension != "command") {
                continue;
            }
            if Lock::is_held(&path) {
                waiting.extend(files::read_json(&path)?.map(|command| (path, command)));
            } else {
                files::remove(&path)?;
            }
        }
        Ok(waiting)
    }

    pub(crate) fn answer(&self, command: &Path, reply: &Result<(), Problem>) -> Result<()> {
        files::replace_json(&command.with_extension("reply"), reply)?;
        files::remove(command)
    }
}

impl Letter {
    pub fn reply(&self) -> Result<Option<Result<(), Problem>>> {
        files::read_json(&self.path.with_extension("reply"))
    }
}

impl Drop for Letter {
    fn drop(&mut self) {
        let _ = files::remove(&self.path);
        let _ = files::remove(&self.path.with_extension("reply"));
    }
}
