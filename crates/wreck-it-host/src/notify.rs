//! Asks the system which entries of some folders have changed.
//!
//! This needs reports that are queued before the write itself returns, so that once a program has
//! ended the list is complete. Linux's inotify gives that. Elsewhere there is no notifier.

#[cfg(target_os = "linux")]
pub(crate) use linux::Notifier;
#[cfg(not(target_os = "linux"))]
pub(crate) use none::Notifier;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::git::path_from;

    #[derive(Debug)]
    pub(crate) struct Notifier {
        queue: OwnedFd,
        names: HashMap<i32, PathBuf>,
    }

    impl Notifier {
        pub(crate) fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, names: HashMap::new() })
        }

        /// Reports entries of `folder` as being in `name`. `None` if the system has no room for it.
        pub(crate) fn watch(&mut self, folder: &Path, name: &Path) -> Option<()> {
            // Writes through a memory map show only as the file being closed.
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let itself = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF | WatchFlags::DONT_FOLLOW;
            let number = inotify::add_watch(&self.queue, folder, writes | entries | itself).ok()?;
            self.names.insert(number, name.to_owned());
            Some(())
        }

        /// What has changed since the last call, or `None` if that is not fully known.
        pub(crate) fn changes(&mut self) -> Option<Vec<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 8 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let mut changes = Vec::new();
            loop {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return Some(changes),
                    event => event.ok()?,
                };
                // A folder that has moved would report under its old name.
                if event.events().intersects(
                    ReadFlags::QUEUE_OVERFLOW | ReadFlags::MOVE_SELF | ReadFlags::UNMOUNT,
                ) {
                    return None;
                }
                let folder = self.names.get(&event.wd())?;
                match event.file_name() {
                    Some(name) => changes.push(folder.join(path_from(name.to_bytes()))),
                    None if folder == Path::new("") => return None,
                    None if event.events().contains(ReadFlags::IGNORED) => {
                        drop(self.names.remove(&event.wd()))
                    }
                    // The folder above reports it.
                    None => {}
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod none {
    use std::path::{Path, PathBuf};

    #[derive(Debug)]
    pub(crate) enum Notifier {}

    impl Notifier {
        pub(crate) fn new() -> Option<Self> {
            None
        }

        pub(crate) fn watch(&mut self, _folder: &Path, _name: &Path) -> Option<()> {
            match *self {}
        }

        pub(crate) fn changes(&mut self) -> Option<Vec<PathBuf>> {
            match *self {}
        }
    }
}
