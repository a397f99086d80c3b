//! File operations that hold up under a crash, and under whatever an agent leaves behind.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::{IoContext, Result, faults};

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).doing("read", path)
}

/// Whether anything is at `path`, even a broken link.
pub fn occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// An absolute path with the links in it followed, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
    });
    resolved.as_deref().unwrap_or(path).components().collect()
}

/// A path from a settings file, where no shell has expanded `~`.
pub fn expand_home(path: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}

/// A log as text, which is empty if there is none.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_if_present(path)?.unwrap_or_default()).into_owned())
}

/// The entries of a folder, sorted. A missing folder has none.
pub fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(dir)).doing("list", dir)?.into_iter().flatten();
    let paths: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths = paths.doing("list", dir)?;
    paths.sort();
    Ok(paths)
}

pub fn create_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).doing("create", dir)
}

/// Creates a folder that `git status` does not show.
pub fn create_ignored_dir(dir: &Path) -> Result<()> {
    let ignore = dir.join(".gitignore");
    if ignore.metadata().is_ok_and(|file| file.len() > 0) { Ok(()) } else { write(&ignore, "*\n") }
}

/// Creates a folder that other users cannot enter.
pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    create_parent(dir)?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir).doing("create", dir)
}

fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), create_dir)
}

/// Writes a file that is worthless after a crash anyway, and the folders above it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if if_present(fs::write(path, &bytes)).doing("write", path)?.is_none() {
        create_parent(path)?;
        fs::write(path, bytes).doing("write", path)?;
    }
    Ok(())
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(bytes.as_ref())).doing("write", path)
}

/// Replaces a file in one step, keeping its permissions and any link that leads to it. After a
/// crash or a power cut it holds either the old bytes or the new ones.
///
/// Writers must hold a lock: the file beside it has a fixed name, so that crashes leave one at most.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace_if(path, bytes.as_ref(), || true).map(drop)
}

/// Like [`replace`], but asks at the last moment whether to go ahead, and returns the answer.
pub(crate) fn replace_if(
    path: &Path,
    bytes: &[u8],
    go_ahead: impl FnOnce() -> bool,
) -> Result<bool> {
    let target = resolve(path);
    create_parent(&target)?;
    let beside = target.with_file_name(format!(
        ".wreck-it-new-{}",
        target.file_name().unwrap_or_default().display()
    ));
    let write = || {
        let mut file = File::create(&beside)?;
        if let Some(old) = if_present(target.metadata())? {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_data()?;
        faults::step()?;
        if !go_ahead() {
            return fs::remove_file(&beside).map(|()| false);
        }
        fs::rename(&beside, &target)?;
        faults::step().map(|()| true)
    };
    write().inspect_err(|_| drop(fs::remove_file(&beside))).doing("write", path)
}

pub fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, serde_json::to_vec(value).doing("write", path)?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).doing("read", path);
    read_if_present(path)?.map(parse).transpose()
}

/// Removes a file, a link or a whole folder, even one that was made read-only.
pub fn remove(path: &Path) -> Result<()> {
    let Some(metadata) = if_present(path.symlink_metadata()).doing("remove", path)? else {
        return Ok(());
    };
    if !metadata.is_dir() {
        return fs::remove_file(path).doing("remove", path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(0o700)).doing("remove", path)?;
    children(path)?.iter().try_for_each(|child| remove(child))?;
    fs::remove_dir(path).doing("remove", path)
}

/// Copies a file or a folder over whatever is at `to`, keeping modes and times. If `from` is a link
/// it is followed. Links inside it stay links, with `retarget` applied.
pub fn copy(from: &Path, to: &Path, retarget: &dyn Fn(PathBuf) -> PathBuf) -> Result<()> {
    remove(to)?;
    create_parent(to)?;
    let from = fs::canonicalize(from).doing("copy", from)?;
    for entry in WalkDir::new(&from) {
        let entry = entry.doing("copy", &from)?;
        let (source, kind) = (entry.path(), entry.file_type());
        let inner = source.strip_prefix(&from).unwrap_or(source);
        let target = if entry.depth() == 0 { to.to_owned() } else { to.join(inner) };
        let copy_one = || {
            if kind.is_dir() {
                fs::create_dir(&target)
            } else if kind.is_symlink() {
                symlink(retarget(fs::read_link(source)?), &target)
            } else if kind.is_file() {
                fs::copy(source, &target)?;
                File::open(&target)?.set_modified(source.metadata()?.modified()?)
            } else {
                Ok(())
            }
        };
        copy_one().doing("copy", source)?;
    }
    Ok(())
}

/// Makes `to` another name for the file at `from`.
pub(crate) fn link(from: &Path, to: &Path) -> Result<()> {
    let inode = |path: &Path| path.symlink_metadata().map(|file| file.ino());
    if inode(to).ok() == Some(inode(from).doing("link", from)?) {
        return Ok(());
    }
    remove(to)?;
    fs::hard_link(from, to).doing("link", to)
}

/// Whether `path` leads to a file that is open.
pub fn is_at(file: &File, path: &Path) -> bool {
    let inode =
        |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    inode(file.metadata()) == inode(path.metadata())
}

/// Whether a file has hard links.
pub(crate) fn has_other_names(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

/// Whether a program that failed with this output did so for lack of space on the disk that holds
/// `path`. It may have cleaned up since, but a test may also merely quote the error.
pub fn ran_out_of_space(path: &Path, output: &str) -> bool {
    let says_so = output.contains(crate::error::NO_SPACE) || output.contains("unable to write");
    let too_little: u64 = if says_so { 1 << 30 } else { 256 << 10 };
    rustix::fs::statvfs(path).is_ok_and(|disk| {
        let out_of_inodes = disk.f_files > 0 && disk.f_favail < 16;
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < too_little
            || out_of_inodes
    })
}

/// Changes whenever the file at a path is written or replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(
            path.symlink_metadata()
                .ok()
                .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())),
        )
    }

    /// Whether both files exist, and this one was changed no earlier than the other.
    pub(crate) fn is_since(self, other: Self) -> bool {
        self.0
            .zip(other.0)
            .is_some_and(|((.., s, ns), (.., other_s, other_ns))| (s, ns) >= (other_s, other_ns))
    }
}

/// An advisory lock. The system releases it when its holder dies, so it is never stale.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock on a file, which is created if need be, unless someone holds it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        create_parent(path)?;
        let file = File::options().create(true).append(true).open(path).doing("lock", path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).doing("lock", path),
        }
    }

    /// Waits for the lock on a file.
    pub async fn take(path: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// Waits for the lock on the folder that holds `path`. It guards files that are replaced rather
    /// than rewritten, and leaves nothing among the user's files.
    pub fn folder_of(path: &Path) -> Result<Self> {
        let dir = path.parent().unwrap_or(path);
        let folder = File::open(dir).doing("lock", dir)?;
        folder.lock().doing("lock", dir)?;
        Ok(Self(folder))
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => {
                drop(Self(file));
                false
            }
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec holds a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

/// A temporary folder that only this user can enter, and that goes when it is dropped.
pub fn scratch_dir() -> Result<tempfile::TempDir> {
    let private = PermissionsExt::from_mode(0o700);
    let made = tempfile::Builder::new().prefix("wreck-it-").permissions(private).tempdir();
    made.doing("create a folder in", &std::env::temp_dir())
}
