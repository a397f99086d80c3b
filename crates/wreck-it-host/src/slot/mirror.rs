//! The `.git` of a slot: a repository of its own, with the user's objects and settings.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;
use wreck_it_core::CommitId;

use crate::git::{Repo, Settings};
use crate::{IoContext, Result, files};

/// Settings that describe the user's own checkout, or that lead to a remote or open one.
const LEFT_BEHIND: &[&str] = &[
    "branch.",
    "core.bare",
    "core.repositoryformatversion",
    "core.worktree",
    "credential.",
    "extensions.",
    "http.",
    "include",
    "lfs.storage",
    "lfs.url",
    "lfs.pushurl",
    "remote.",
    "submodule.",
    "url.",
];

const OVERRIDES: &[(&str, &str)] = &[
    ("core.repositoryformatversion", "1"),
    ("core.hookspath", ".git/hooks"),
    ("core.logallrefupdates", "true"),
    // The index has to be whole, in one file, and to notice every change.
    ("core.checkstat", "default"),
    ("core.fsmonitor", "false"),
    ("core.ignorestat", "false"),
    ("core.sparsecheckout", "false"),
    ("core.splitindex", "false"),
    ("core.trustctime", "true"),
    ("core.untrackedcache", "false"),
    ("checkout.workers", "0"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
    // Every URL starts with the empty prefix.
    ("url.wreck-it-does-not-let-agents-push://.pushinsteadof", ""),
];

#[derive(Debug)]
pub(super) struct Mirror {
    config: Vec<u8>,
    files: Vec<(&'static str, Vec<u8>)>,
    /// A copy of the user's global settings, for an agent to change instead of the real ones.
    pub(super) global_config: Vec<u8>,
}

impl Mirror {
    pub(super) async fn of(repo: &Repo, settings: &Settings) -> Result<Self> {
        // Settings from the command line or the environment reach the slot's git by themselves.
        let stored = || settings.0.iter().filter(|setting| setting.scope != "command");
        let local = stored()
            .filter(|setting| !LEFT_BEHIND.iter().any(|start| setting.key.starts_with_str(start)))
            .map(|setting| (&setting.key[..], &setting.value[..]));
        let format = ("extensions.objectformat", repo.object_format.as_str());
        let overrides = OVERRIDES
            .iter()
            .chain([&format])
            .map(|(key, value)| (key.as_bytes(), value.as_bytes()));
        let global = stored()
            .filter(|setting| setting.scope == "global" && !setting.key.starts_with_str("include"))
            .filter(|setting| !setting.key.ends_with_str(".pushinsteadof"))
            .map(|setting| (&setting.key[..], &setting.value[..]));

        // Builds read tags (`git describe`), and agents compare branches.
        let refs = repo.git("for-each-ref refs/heads refs/remotes refs/tags");
        let mut files = vec![
            ("packed-refs", refs.arg("--format=%(objectname) %(refname)").run().await?),
            ("objects/info/alternates", repo.objects_dir.as_os_str().as_bytes().to_vec()),
        ];
        for name in ["shallow", "info/exclude", "info/attributes"] {
            files.extend(
                files::read_if_present(&repo.common_dir.join(name))?.map(|bytes| (name, bytes)),
            );
        }
        let config = Settings::render(local.chain(overrides));
        Ok(Self { config, files, global_config: Settings::render(global) })
    }

    /// Makes `dir/.git` afresh, with no index, at `head` on `branch` or else detached.
    pub(super) fn build(&self, dir: &Path, branch: Option<&str>, head: &CommitId) -> Result<()> {
        let git_dir = dir.join(".git");
        files::remove(&git_dir)?;
        files::write(&git_dir.join("config"), &self.config)?;
        for (name, bytes) in &self.files {
            files::write(&git_dir.join(name), bytes)?;
        }
        files::create_dir(&git_dir.join("refs"))?;
        if let Some(branch) = branch {
            files::write(&git_dir.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
        }
        Self::set_head(dir, branch, head)
    }

    pub(super) fn set_head(dir: &Path, branch: Option<&str>, head: &CommitId) -> Result<()> {
        let file =
            branch.map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        files::write(&dir.join(".git").join(file), format!("{head}\n"))
    }

    /// Undoes an agent's settings, which could make git run programs of its choosing.
    pub(super) fn restore_config(&self, dir: &Path) -> Result<()> {
        let config = dir.join(".git/config");
        files::remove(&config)?;
        files::write(&config, &self.config)
    }
}

/// Hands the objects that hooks and LFS made in a slot to the user's repository.
pub(super) fn publish_objects(slot: &Path, repo: &Repo, lfs_store: &Path) -> Result<()> {
    let stores: [(PathBuf, PathBuf); 2] = [
        (slot.join(".git/objects"), repo.objects_dir.clone()),
        (slot.join(".git/lfs/objects"), lfs_store.join("objects")),
    ];
    for (ours, theirs) in stores.iter().filter(|(ours, _)| ours.is_dir()) {
        // In reverse, so that a pack is there before the index that announces it.
        let walk = WalkDir::new(ours).sort_by(|a, b| b.file_name().cmp(a.file_name()));
        for entry in walk.contents_first(true).min_depth(1) {
            let entry = entry.doing("read", ours)?;
            let target = theirs.join(entry.path().strip_prefix(ours).unwrap_or(entry.path()));
            if entry.path().starts_with(ours.join("info")) {
            } else if entry.file_type().is_file() && !target.exists() {
                place(entry.path(), &target)?;
            } else {
                files::remove(entry.path())?;
            }
        }
    }
    Ok(())
}

/// Moves an object, so that it is not looked at again.
fn place(object: &Path, target: &Path) -> Result<()> {
    let folder = target.parent().unwrap_or(target);
    files::create_dir(folder)?;
    if std::fs::rename(object, target).is_ok() {
        return Ok(());
    }
    // Another file system. This is git's own name for unfinished objects, which `git gc` clears.
    let copy =
        tempfile::Builder::new().prefix("tmp_obj_").tempfile_in(folder).doing("write", target)?;
    std::fs::copy(object, copy.path()).doing("write", target)?;
    copy.persist(target).doing("write", target)?;
    files::remove(object)
}
