//! The slots of one checkout. They outlive runs, so that build caches stay warm.
//!
//! Slot N of the checkout NAME is `NAME-N` directly in the slots folder, so that with
//! `slots_dir = ".."` a path such as `../sibling` means in a slot what it means in the checkout.
//! Its lock, index and record are in `.NAME/N`.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use etcetera::BaseStrategy;
use wreck_it_core::{CommitId, Digest, Problem, text};

use super::mirror::Mirror;
use super::provisions::Provisions;
use super::snapshot::is_own_file;
use super::submodules::Submodule;
use super::watch::Watch;
use super::{Record, Slot};
use crate::files::{self, Lock};
use crate::git::{Repo, Settings, State};
use crate::{Patterns, Result, Secrets, process, secrets};

#[derive(Clone, Debug)]
pub struct PoolOptions {
    /// An absolute path. The default is in the user's cache directory.
    pub slots_dir: Option<PathBuf>,
    /// The name that the branch has in a slot.
    pub branch: String,
    /// The work directory, within the repository.
    pub subfolder: PathBuf,
    /// It is never copied in.
    pub task_source: super::Reserved,
    /// Which ignored files to copy in, in place of the usual ones.
    pub copy_ignored: Option<Patterns>,
}

/// What all slots are made from.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) repo: Arc<Repo>,
    pub(super) options: PoolOptions,
    pub(super) mirror: Mirror,
    pub(super) provisions: Provisions,
    pub(super) submodules: Vec<Submodule>,
    pub(super) settings: Settings,
    pub(super) lfs_store: PathBuf,
    /// The commit that is checked out.
    pub(super) head: Option<CommitId>,
    pub(super) meta_dir: PathBuf,
    /// The files in the checkout that git ignores, and the folders.
    pub(super) ignored: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Pool {
    shared: Arc<Shared>,
    slots_dir: PathBuf,
    name: String,
    unseen: Vec<PathBuf>,

    idle: Mutex<Vec<Slot>>,
}

impl Pool {
    /// Surveys the checkout. Nothing is written until a slot is needed.
    pub async fn new(repo: Arc<Repo>, settings: &Settings, options: PoolOptions) -> Result<Self> {
        let slots_dir = slots_dir(&repo, options.slots_dir.as_deref())?;
        let folder = repo.root.file_name().unwrap_or_default().to_string_lossy();
        let name =
            format!("{}-{}", text::slug(&folder), Digest::of(repo.root.as_os_str().as_bytes()));
        let (uncommitted, mirror, head) = tokio::try_join!(
            repo.uncommitted(),
            Mirror::of(&repo, settings),
            repo.resolve("HEAD")
        )?;
        let provisions = Provisions::survey(&repo, head.as_ref(), &uncommitted, &options).await?;
        let (ignored, unseen): (Vec<_>, Vec<_>) =
            uncommitted.into_iter().partition(|entry| entry.state == State::Ignored);
        let unseen = (unseen.into_iter().map(|entry| entry.path))
            .filter(|path| !is_own_file(path) && !provisions.holds(path))
            .collect();
        let lfs_store = settings.get("lfs.storage").map_or("lfs".into(), ToString::to_string);
        let shared = Shared {
            submodules: Submodule::survey(&repo).await?,
            settings: settings.clone(),
            lfs_store: repo.common_dir.join(lfs_store),
            meta_dir: slots_dir.join(format!(".{name}")),
            ignored: ignored.into_iter().map(|entry| entry.path).collect(),
            repo,
            options,
            mirror,
            provisions,
            head,
        };
        Ok(Self { shared: Arc::new(shared), slots_dir, name, unseen, idle: Mutex::default() })
    }

    /// The uncommitted files and folders in the checkout, which a slot does not have.
    pub fn unseen(&self) -> &[PathBuf] {
        &self.unseen
    }

    /// The copied files that git ignored at the start and now offers to commit in the checkout.
    pub async fn exposed(&self) -> Result<Vec<PathBuf>> {
        let Shared { ignored, provisions, .. } = &*self.shared;
        let copies: HashSet<_> = ignored.iter().filter(|path| provisions.holds(path)).collect();
        if copies.is_empty() {
            return Ok(Vec::new());
        }
        let now = self.shared.repo.uncommitted().await?.into_iter();
        let untracked = now.filter(|entry| entry.state == State::Untracked).map(|entry| entry.path);
        Ok(untracked.filter(|path| copies.contains(path)).collect())
    }

    /// The secrets in the environment, in the files that slots get, and in any uncommitted `.env` file.
    pub fn secrets(&self) -> Secrets {
        let Shared { repo, ignored, provisions, .. } = &*self.shared;
        let dotenvs = ignored.iter().chain(&self.unseen).filter(|path| secrets::is_dotenv(path));
        let dotenvs: Vec<_> = dotenvs.map(|path| repo.root.join(path)).collect();
        Secrets::gather(provisions.sources().chain(dotenvs.iter().map(PathBuf::as_path)))
    }

    /// The Python virtual environment of which each slot has a copy, activated.
    pub fn virtual_env(&self) -> Option<&Path> {
        self.shared.provisions.virtual_env()
    }

    /// The slot that was last released, since its caches are warmest, or else the first free one.
    pub async fn acquire(&self) -> Result<Slot> {
        if let Some(slot) = self.idle().pop() {
            return Ok(slot);
        }
        let mut number = 1;
        loop {
            if let Some(slot) = self.claim(number).await? {
                return Ok(slot);
            }
            number += 1;
        }
    }

    pub fn release(&self, mut slot: Slot) {
        slot.handed_over = files::Stamp::default();
        self.idle().push(slot);
    }

    /// Ends whatever dead runs left running in slots, and keeps the work that they left there.
    pub async fn recover(&self) -> Result<()> {
        for number in self.numbers()? {
            self.claim(number).await?;
        }
        Ok(())
    }

    /// Removes every slot that is not in use. Returns how many went, and how many are in use.
    pub async fn clean(&self) -> Result<(usize, usize)> {
        let (mut removed, mut in_use) = (0, 0);
        for number in self.numbers()? {
            if let Some(slot) = self.claim(number).await? {
                crate::blocking(|| {
                    files::remove(&slot.dir).and_then(|()| files::remove(&slot.meta))
                })?;
                removed += 1;
            } else {
                in_use += 1;
            }
        }
        if in_use == 0 {
            files::remove(&self.shared.meta_dir)?;
        }
        Ok((removed, in_use))
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Slot>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn numbers(&self) -> Result<Vec<usize>> {
        let folders = files::children(&self.shared.meta_dir)?;
        Ok(folders.iter().filter_map(|folder| folder.file_name()?.to_str()?.parse().ok()).collect())
    }

    async fn claim(&self, number: usize) -> Result<Option<Slot>> {
        files::create_private_dir(&self.shared.meta_dir)?;
        let meta = self.shared.meta_dir.join(number.to_string());
        let used_before = meta.exists();
        let Some(lock) = Lock::try_take(&meta.join("lock"))? else { return Ok(None) };
        let dir = self.slots_dir.join(format!("{}-{number}", self.name));
        let shared = Arc::clone(&self.shared);
        let mut slot = Slot {
            shared,
            number,
            dir,
            meta,
            record: Record::default(),
            staged: None,
            handed_over: files::Stamp::default(),
            head: None,
            watch: Watch::default(),
            _lock: lock,
        };
        if used_before {
            process::end_all(&slot.roster()).await?;
            files::remove(&slot.index().with_added_extension("lock"))?;
            // A slot is a cache: one whose record cannot be read is simply set up again.
            slot.record = files::read_json(&slot.record_path()).ok().flatten().unwrap_or_default();
            slot.rescue().await?;
        }
        Ok(Some(slot))
    }
}

fn slots_dir(repo: &Repo, chosen: Option<&Path>) -> Result<PathBuf> {
    let fix = "Set slots_dir in .wreck-it/config.toml to a folder outside the repository.";
    let dir = match (chosen, etcetera::choose_base_strategy()) {
        (Some(dir), _) => dir.to_owned(),
        (None, Ok(folders)) => folders.cache_dir().join("wreck-it/slots"),
        (None, Err(_)) => {
            return Err(Problem::new("there is no home folder to keep slots in", fix).into());
        }
    };
    let dir = files::resolve(&dir);
    if chosen.is_some() && dir.starts_with(&repo.root) {
        return Err(Problem::new(
            format!("slots_dir {} is inside the repository", dir.display()),
            fix,
        )
        .into());
    }
    Ok(dir)
}
