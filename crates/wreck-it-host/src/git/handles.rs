//! Lends out gix's handles on a repository. Each is for one thread at a time, and remembers the
//! objects that it last read: one attempt looks at the same few commits and trees many times.

use std::ops::Deref;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Result;

const CACHE_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Handles {
    /// Opened on first use, since commands that only read tasks never need it.
    shared: OnceLock<gix::ThreadSafeRepository>,
    idle: Mutex<Vec<gix::Repository>>,
}

pub(super) struct Lease<'a> {
    handle: Option<gix::Repository>,
    owner: &'a Handles,
}

impl Handles {
    pub(super) fn lease(&self, git_dir: &Path) -> Result<Lease<'_>> {
        let idle = self.idle().pop();
        Ok(Lease { handle: Some(idle.map_or_else(|| self.open(git_dir), Ok)?), owner: self })
    }

    fn open(&self, git_dir: &Path) -> Result<gix::Repository> {
        let shared = match self.shared.get() {
            Some(shared) => shared,
            None => {
                // git has accepted this repository, and its view of who may own one is what counts.
                let options = gix::open::Options::default()
                    .with_trust(gix::sec::Trust::Full)
                    .open_path_as_is(true);
                let opened = gix::ThreadSafeRepository::open_opts(git_dir, options)?;
                self.shared.get_or_init(|| opened)
            }
        };
        let mut handle = shared.to_thread_local();
        handle.object_cache_size(CACHE_BYTES);
        Ok(handle)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<gix::Repository>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Deref for Lease<'_> {
    type Target = gix::Repository;

    fn deref(&self) -> &gix::Repository {
        self.handle.as_ref().expect("a lease has its handle until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.owner.idle().extend(self.handle.take());
    }
}
