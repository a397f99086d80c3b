//! Slots: the folders in which agents and checks work, in place of the user's checkout.
//!
//! Nothing that a program leaves in a slot's `.git` is believed. Once anything has written there,
//! it is thrown away and made again from the user's settings and an index that is kept outside it. So an agent may
//! commit, stash, rebase or reconfigure as it likes: only the files that it leaves count.

mod agents_git;
mod changes;
mod commit;
mod folders;
mod mirror;
mod pool;
mod provisions;
mod python;
mod snapshot;
mod submodules;
mod sync;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use pool::{Pool, PoolOptions};
pub use python::imports_from_checkout;
use serde::{Deserialize, Serialize};
pub use snapshot::{Reserved, Snapshot, is_own_file};
use wreck_it_core::{CommitId, Digest, Launch};

use self::mirror::Mirror;
use self::pool::Shared;
use self::watch::Watch;
use crate::files::{self, Lock, Stamp};
use crate::git::Git;
use crate::{IoContext, Result, secrets};

/// A slot that this process has to itself.
#[derive(Debug)]
pub struct Slot {
    shared: Arc<Shared>,
    number: usize,
    /// The root of the working files.
    dir: PathBuf,
    /// What is kept about the slot, outside it.
    meta: PathBuf,
    record: Record,
    /// A commit whose files the index holds, if that is known.
    staged: Option<CommitId>,
    /// Of the note that was written when the attempt's first agent started.
    handed_over: Stamp,
    /// Where wreck-it last put HEAD.
    head: Option<CommitId>,
    watch: Watch,
    _lock: Lock,
}

/// What a slot remembers from run to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// What was copied in from the checkout, and in which version.
    copies: BTreeMap<PathBuf, Digest>,
    /// What the setup command made.
    generated: BTreeSet<PathBuf>,
    installed: Option<Installed>,
}

/// The note that says that some work exists only in the slot's files.
#[derive(Debug, Serialize, Deserialize)]
struct Unsaved {
    /// Where to keep it if its run dies.
    reference: String,
    base: CommitId,
}

/// What a slot's dependency folders are right for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installed {
    /// A commit whose manifests they match.
    pub commit: CommitId,
    /// The command that installed them, or `None` if they were copied from the checkout.
    pub command: Option<String>,
    /// A commit whose dependencies an agent may have installed since.
    pub maybe_also: Option<CommitId>,
}

impl Slot {
    /// Where agents and checks start: the slot's counterpart of the work directory.
    pub fn work_dir(&self) -> PathBuf {
        self.dir.join(&self.shared.options.subfolder).components().collect()
    }

    pub fn root(&self) -> &Path {
        &self.dir
    }

    /// How checks, hooks and setup commands start in this slot.
    pub fn launch(&self) -> Launch {
        let mut env: Vec<_> =
            secrets::OWN_VARIABLES.iter().map(|&name| (name.into(), None)).collect();
        let mut set =
            |name: &str, value: &std::ffi::OsStr| env.push((name.into(), Some(value.into())));
        set("WRECK_IT_SLOT", self.number.to_string().as_ref());
        // With `.git` deleted, git must not go on to find a repository around the slots.
        set("GIT_CEILING_DIRECTORIES", self.dir.parent().unwrap_or(&self.dir).as_os_str());
        // Cargo tells builds apart by relative path and time, so slots cannot share a target folder.
        if std::env::var_os("CARGO_TARGET_DIR").is_some_and(|dir| Path::new(&dir).is_absolute()) {
            set("CARGO_TARGET_DIR", self.meta.join("target").as_os_str());
        }
        for (name, value) in self.shared.provisions.environment(self) {
            set(name, &value);
        }
        let (root, checkout) = (self.dir.clone(), self.shared.repo.root.clone());
        Launch { dir: self.work_dir(), root, checkout, env, roster: self.roster() }
    }

    /// How an agent starts. From now until the next [`Self::check_out`], a run that finds the slot
    /// abandoned first keeps its changes to `base` under `reference`.
    pub fn hand_over(&mut self, reference: &str, base: &CommitId) -> Result<Launch> {
        let unsaved = Unsaved { reference: reference.to_owned(), base: base.clone() };
        let note = self.unsaved_path();
        files::write(&note, serde_json::to_vec(&unsaved).doing("write", &note)?)?;
        if self.handed_over == Stamp::default() {
            self.handed_over = Stamp::of(&note);
        }
        let global = self.meta.join("global-config");
        if files::read_if_present(&global)?.as_ref() != Some(&self.shared.mirror.global_config) {
            files::write(&global, &self.shared.mirror.global_config)?;
        }

        let mut launch = self.launch();
        launch.env.push(("GIT_CONFIG_GLOBAL".into(), Some(global.into())));
        Ok(launch)
    }

    /// Declares that nothing in the slot's files needs keeping.
    pub fn mark_saved(&mut self) -> Result<()> {
        files::remove(&self.unsaved_path())
    }

    pub fn installed(&self) -> Option<&Installed> {
        self.record.installed.as_ref()
    }

    /// Notes that the dependency folders suit `commit` too. The older note stays true, so this one
    /// is not written out until something else is.
    pub fn also_installed_for(&mut self, commit: &CommitId) {
        if let Some(installed) = &mut self.record.installed {
            installed.commit = commit.clone();
        }
    }

    /// Notes that an agent changed the manifests to those of `commit`, and may have installed them.
    pub fn suspect_installed_for(&mut self, commit: &CommitId) -> Result<()> {
        self.update_record(|record| {
            record.installed.iter_mut().for_each(|it| it.maybe_also = Some(commit.clone()))
        })
    }

    fn update_record(&mut self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let before = self.record.clone();
        change(&mut self.record);
        if self.record == before {
            return Ok(());
        }
        files::replace_json(&self.record_path(), &self.record)
    }

    fn unsaved_path(&self) -> PathBuf {
        self.meta.join("unsaved-v1.json")
    }

    fn record_path(&self) -> PathBuf {
        self.meta.join("record-v1.json")
    }

    /// Identifies the processes that were started in this slot.
    pub fn roster(&self) -> PathBuf {
        self.meta.join("roster")
    }

    fn index(&self) -> PathBuf {
        self.meta.join("index")
    }

    /// git on the slot's `.git` as it is.
    fn plain_git(&self, words: &'static str) -> Git {
        Git::new(&self.dir, words)
            .with(|program| program.on_roster(&self.roster()).env("GIT_DIR", self.dir.join(".git")))
    }

    /// git on the slot's files and the index that only wreck-it writes. What it stages goes straight
    /// into the user's objects. No such command runs a hook or collects garbage.
    fn git(&self, words: &'static str) -> Git {
        self.plain_git(words).with(|program| {
            program
                .env("GIT_INDEX_FILE", self.index())
                .env("GIT_OBJECT_DIRECTORY", &self.shared.repo.objects_dir)
        })
    }

    /// Gives the slot a `.git` that nothing but wreck-it has written in, at `head`.
    fn reset_git_dir(&mut self, head: &CommitId) -> Result<()> {
        let Shared { mirror, options, .. } = &*self.shared;
        let (old, branch) = (self.head.take(), Some(options.branch.as_str()));
        if self.watch.saw_git_dir_change() {
            files::create_private_dir(&self.dir)?;
            mirror.build(&self.dir, branch, head)?;
            self.watch.trust_git_dir();
        } else if old.as_ref() != Some(head) {
            self.watch.overlook_git_dir(|| Mirror::set_head(&self.dir, branch, head))?;
        }
        self.head = Some(head.clone());
        Ok(())
    }

    /// Gives the slot's own git the trusted index. A link keeps the file's time, by which git knows
    /// what to compare again, and git replaces an index rather than writing into it.
    fn share_index(&mut self) -> Result<()> {
        let (ours, theirs) = (self.index(), self.dir.join(".git/index"));
        self.watch.overlook_git_dir(|| files::link(&ours, &theirs))
    }
}
