//! The ignored files that a project needs in order to work, which are copied into each slot.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use wreck_it_core::{CommitId, Digest};

use super::folders::{Folder, from_the_top, is_virtual_env};
use super::snapshot::is_own_file;
use super::{Installed, PoolOptions, Slot, python};
use crate::files::Stamp;
use crate::git::{Repo, State, StatusEntry};
use crate::{Result, blocking, files};

/// An ignored file or folder is copied if it is no larger than this.
const SMALL_BYTES: u64 = 1 << 20;
const SMALL_FILES: usize = 200;

#[derive(Debug)]
struct Provision {
    source: PathBuf,
    /// For a folder that is copied whole, its version. Single files are compared before each use.
    whole: Option<Digest>,
}

#[derive(Debug)]
pub(super) struct Provisions {
    /// By path within the repository.
    items: BTreeMap<PathBuf, Provision>,
    root: PathBuf,
    python: python::Setup,
}

impl Provisions {
    pub(super) async fn survey(
        repo: &Repo,
        head: Option<&CommitId>,
        uncommitted: &[StatusEntry],
        options: &PoolOptions,
    ) -> Result<Self> {
        let mut provisions = Self {
            items: BTreeMap::new(),
            root: repo.root.clone(),
            python: python::Setup::default(),
        };
        let is_tracked =
            |path: &Path| head.is_some_and(|head| repo.tracks(head, path).unwrap_or(false));
        let outside_git = uncommitted.iter().filter(|entry| {
            matches!(entry.state, State::Ignored | State::Untracked) && !is_own_file(&entry.path)
        });
        blocking(|| {
            for entry in outside_git {
                let ignored = entry.state == State::Ignored;
                // A folder that ignores itself, as new virtual environments do, is listed piecemeal.
                let folder = from_the_top(&entry.path).find_map(|level| {
                    let kind = Folder::at(&repo.root.join(level), ignored && level == entry.path)?;
                    (!is_tracked(level)).then_some((level, kind))
                });
                match (&options.copy_ignored, folder) {
                    (Some(chosen), _) if ignored || folder.is_some() => {
                        provisions.add_chosen(folder.map_or(&entry.path, |(path, _)| path), chosen);
                    }
                    (None, Some((path, Folder::Dependencies))) => provisions.add(path),
                    (None, None) if ignored => provisions.add_if_small(&entry.path),
                    _ => {}
                }
            }
        });
        provisions.items.retain(|path, _| !options.task_source.covers(path));
        let inside = provisions.items.values().map(|item| item.source.as_path());
        let virtual_envs: Vec<&Path> = inside.filter(|source| is_virtual_env(source)).collect();
        provisions.python =
            python::Setup::survey(&repo.root, &options.subfolder, &virtual_envs).await;
        Ok(provisions)
    }

    fn add(&mut self, path: &Path) {
        let source = self.root.join(path);
        // Records are JSON, and so hold only names that are text.
        if source.exists() && path.to_str().is_some() && !self.items.contains_key(path) {
            let whole = source.is_dir().then(|| version_of(&source));
            self.items.insert(path.to_owned(), Provision { source, whole });
        }
    }

    fn add_if_small(&mut self, path: &Path) {
        let walk = WalkDir::new(self.root.join(path)).follow_links(true).into_iter();
        let walk = walk.filter_entry(|entry| {
            Folder::at(entry.path(), true).is_none() && entry.file_name() != ".git"
        });
        let found: Vec<_> = walk
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .take(SMALL_FILES + 1)
            .collect();
        let bytes: u64 = found.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        if found.len() > SMALL_FILES || bytes > SMALL_BYTES {
            return;
        }
        for file in found.iter().map(DirEntry::path) {
            let is_by_product =
                file.extension().is_some_and(|end| end == "log" || end == "pyc" || end == "o");
            if let (Ok(path), false) = (file.strip_prefix(&self.root), is_by_product) {
                self.add(path);
            }
        }
    }

    fn add_chosen(&mut self, path: &Path, chosen: &crate::Patterns) {
        let root = self.root.clone();
        let mut walk = WalkDir::new(root.join(path)).into_iter();
        while let Some(Ok(entry)) = walk.next() {
            let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            if chosen.cover(path, entry.path().is_dir()) {
                self.add(path);
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
    }

    /// Whether `path` is copied, or lies in a folder that is.
    pub(super) fn holds(&self, path: &Path) -> bool {
        path.ancestors().any(|level| self.items.contains_key(level))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.items.keys()
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = &Path> {
        self.items.values().map(|item| item.source.as_path())
    }

    pub(super) fn virtual_env(&self) -> Option<&Path> {
        self.python.active.as_deref()
    }

    /// The search paths of this process, pointed at the slot wherever they point at the checkout.
    pub(super) fn environment(&self, slot: &Slot) -> Vec<(&'static str, OsString)> {
        let active = self.python.active.as_ref().map(|env| self.counterpart(env, slot));
        let mut variables = Vec::from_iter(active.clone().map(|env| ("VIRTUAL_ENV", env.into())));
        let sources = self.python.editable_sources.iter().map(|dir| self.counterpart(dir, slot));
        let additions = [
            ("PATH", Vec::from_iter(active.map(|env| env.join("bin")))),
            ("PYTHONPATH", sources.collect()),
            ("NODE_PATH", Vec::new()),
        ];
        for (name, mut dirs) in additions {
            let old = std::env::var_os(name).unwrap_or_default();
            for dir in std::env::split_paths(&old).filter(|_| !old.is_empty()) {
                let new = self.counterpart(&dir, slot);
                // A folder of programs that only the checkout has, such as a build's, stays usable.
                dirs.push(if name == "PATH" && !new.exists() { dir } else { new });
            }
            variables.extend(
                std::env::join_paths(dirs).ok().filter(|new| *new != old).map(|new| (name, new)),
            );
        }
        variables
    }

    /// What an absolute path means in a slot.
    fn counterpart(&self, path: &Path, slot: &Slot) -> PathBuf {
        let moved = self
            .moves(slot)
            .into_iter()
            .find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        moved.map_or_else(|| path.to_owned(), |path| path.components().collect())
    }

    fn moves(&self, slot: &Slot) -> Vec<(&Path, PathBuf)> {
        let outside =
            self.python.outside.as_ref().map(|(env, _)| (env.as_path(), slot.meta.join("venv")));
        outside.into_iter().chain([(self.root.as_path(), slot.dir.clone())]).collect()
    }
}

impl Slot {
    /// Brings the copies up to date. Dependency folders keep what was installed in them since.
    pub(super) fn provision(&mut self, commit: &CommitId) -> Result<()> {
        let shared = std::sync::Arc::clone(&self.shared);
        let provisions = &shared.provisions;
        // All single files are noted at once, since each note is a write to disk.
        let single = provisions
            .items
            .iter()
            .filter(|(path, item)| item.whole.is_none() && !self.record.copies.contains_key(*path));
        let single: Vec<_> = single.map(|(path, _)| (path.clone(), Digest::default())).collect();
        self.update_record(|record| {
            record
                .copies
                .retain(|path, _| path.is_absolute() || provisions.items.contains_key(path));
            record.copies.extend(single);
        })?;
        for (path, Provision { source, whole }) in &provisions.items {
            let target = self.dir.join(path);
            let current = match whole {
                Some(version) => self.record.copies.get(path) == Some(version) && target.is_dir(),
                None => !source.exists() || is_same_file(source, &target),
            };
            if !current && !shared.repo.tracks(commit, path)? {
                self.copy_in(path, source, whole.as_ref())?;
            }
        }
        if let Some((source, version)) = &provisions.python.outside {
            let target = self.meta.join("venv");
            if self.record.copies.get(&target) != Some(version) || !target.is_dir() {
                self.copy_in(&target, source, Some(version))?;
            }
        }
        Ok(())
    }

    /// Removes the dependency folders in which the last agent wrote, and names them. They are copied
    /// or installed again, so that a patch which is in no commit cannot make a check pass.
    pub fn discard_touched_dependencies(&mut self) -> Result<Vec<PathBuf>> {
        let since = std::mem::take(&mut self.handed_over);
        let mut discarded = Vec::new();
        for path in self
            .record
            .copies
            .keys()
            .chain(&self.record.generated)
            .filter(|_| since != Stamp::default())
        {
            let folder = self.dir.join(path);
            let is_touched = |file: DirEntry| {
                Stamp::of(file.path()).is_since(since) && !is_tools_own(&folder, file.path())
            };
            if folder.is_dir() && blocking(|| files_in(&folder).any(is_touched)) {
                blocking(|| files::remove(&folder))?;
                discarded.push(path.clone());
            }
        }
        Ok(discarded)
    }

    fn copy_in(&mut self, path: &Path, source: &Path, whole: Option<&Digest>) -> Result<()> {
        let (target, provisions) =
            (self.dir.join(path), &std::sync::Arc::clone(&self.shared).provisions);
        let Some(version) = whole else { return files::copy(source, &target, &|link| link) };
        // Noted first and with no version, so that even half a copy is never committed or trusted.
        self.update_record(|record| {
            drop(record.copies.insert(path.to_owned(), Digest::default()))
        })?;

        blocking(|| files::copy(source, &target, &|link| provisions.counterpart(&link, self)))?;
        if is_virtual_env(&target) {
            python::repoint(&target, &provisions.moves(self))?;
        }
        let installed = self.installed_in_checkout(version)?;
        self.update_record(|record| {
            record.copies.insert(path.to_owned(), version.clone());
            record.installed = installed;
        })
    }

    /// What this version of one of the checkout's dependency folders is right for: the commit that
    /// was checked out when it was first seen. Tasks may have added dependencies since.
    fn installed_in_checkout(&self, version: &Digest) -> Result<Option<Installed>> {
        let note = self.shared.meta_dir.join(format!("installed-{version}.json"));
        let _lock = files::Lock::folder_of(&note)?;
        let mut commit = files::read_json(&note)?;
        if let (None, Some(head)) = (&commit, &self.shared.head) {
            files::replace_json(&note, head)?;
            commit = Some(head.clone());
        }
        Ok(commit.map(|commit| Installed { commit, command: None, maybe_also: None }))
    }
}

/// Caches and generated clients live in hidden folders such as `node_modules/.prisma`.
fn is_tools_own(folder: &Path, file: &Path) -> bool {
    let top =
        file.strip_prefix(folder).ok().and_then(|inner| inner.iter().next()).unwrap_or_default();
    top.as_encoded_bytes().starts_with(b".") && top != ".pnpm" && top != ".bin"
}

/// The files in a dependency folder, caches aside.
fn files_in(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let is_cache = |entry: &DirEntry| {
        ["__pycache__", ".cache", ".vite"].iter().any(|name| entry.file_name() == *name)
    };
    let walk = WalkDir::new(folder).into_iter().filter_entry(move |entry| !is_cache(entry));
    walk.flatten().filter(|entry| !entry.file_type().is_dir())
}

/// Changes when a file in the folder is added, removed or written.
pub(super) fn version_of(folder: &Path) -> Digest {
    let files = files_in(folder).filter_map(|entry| entry.metadata().ok());
    let summary = files.fold((0_u64, 0, None), |(count, bytes, newest), file| {
        (count + 1, bytes + file.len(), newest.max(file.modified().ok()))
    });
    Digest::of(format!("{}{summary:?}", folder.display()))
}

/// Copies keep their time, so any later write shows.
fn is_same_file(source: &Path, copy: &Path) -> bool {
    let look = |file: std::fs::Metadata| (file.len(), file.modified().ok(), file.permissions());
    source.metadata().ok().map(look) == copy.symlink_metadata().ok().map(look)
}
