//! Remembers which paths of a slot have been written to, so that git need look only at those.
//!
//! Without this, each attempt would examine every file of the repository several times. It only
//! narrows the search: git still decides what a change is. Whenever the answer could be incomplete
//! there is none, and git looks everywhere.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use crate::files;
use crate::notify::Notifier;

/// Past this, naming each path to git is slower than letting it look everywhere.
const MOST_PATHS: usize = 200;

/// A write through a hard link in an unwatched folder is not reported. So after work that took this
/// long, next to which a full search costs nothing, there is a full search.
const LONGEST_TRUST: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Watch {
    /// `None` until the slot is known to be right, and again after track of it is lost.
    live: Option<Live>,
    root: PathBuf,
}

#[derive(Debug)]
struct Live {
    notifier: Notifier,
    /// Outside these paths the slot's files match the index, and there are no strays.
    touched: BTreeSet<PathBuf>,
    /// Folders of dependencies and build output, whose insides are not watched.
    kept: HashSet<PathBuf>,
    git_dir_changed: bool,
    /// When the slot was last known to be right.
    since: Instant,
}

impl Watch {
    /// The files and folders that may have changed, or `None` for anything.
    pub(super) fn touched(&mut self) -> Option<Vec<PathBuf>> {
        let root = self.root.clone();
        let Live { touched, since, .. } = self.catch_up()?;
        let reaches_further =
            |path: &PathBuf| sets_rules(path) || files::has_other_names(&root.join(path));
        if since.elapsed() > LONGEST_TRUST
            || touched.len() > MOST_PATHS
            || touched.iter().any(reaches_further)
        {
            self.lose_track();
            return None;
        }
        Some(touched.iter().cloned().collect())
    }

    pub(super) fn saw_git_dir_change(&mut self) -> bool {
        self.catch_up().is_none_or(|live| live.git_dir_changed)
    }

    /// Declares that only wreck-it has written in `.git` since that was last made.
    pub(super) fn trust_git_dir(&mut self) {
        let root = self.root.clone();
        let Some(live) = self.catch_up() else { return };
        if std::mem::take(&mut live.git_dir_changed)
            && live.cover(&root, Path::new(".git"), &|_| false).is_none()
        {
            self.lose_track();
        }
    }

    /// Does `work` of wreck-it's own in `.git`.
    pub(super) fn overlook_git_dir<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let was_changed = self.saw_git_dir_change();
        let result = work();
        if let Some(live) = self.catch_up() {
            live.git_dir_changed = was_changed;
        }
        result
    }

    /// Declares which of the touched paths now match the index.
    pub(super) fn settle(&mut self, matches_index: impl Fn(&Path) -> bool) {
        if let Some(live) = self.catch_up() {
            live.touched.retain(|path| !matches_index(path));
        }
    }

    /// Notes that git is about to write these files.
    pub(super) fn expect<'a>(&mut self, mut files: impl Iterator<Item = &'a Path>) {
        let is_unseen =
            |live: &Live, file: &Path| file.ancestors().any(|level| live.kept.contains(level));
        if self.live.as_ref().is_some_and(|live| files.any(|file| is_unseen(live, file))) {
            self.lose_track();
        }
    }

    /// Declares that the whole slot is right, and watches all of it that `is_kept` does not exempt.
    pub(super) fn all_is_well(&mut self, root: &Path, is_kept: impl Fn(&Path) -> bool) {
        self.catch_up();
        root.clone_into(&mut self.root);
        let everything = || {
            let touched = BTreeSet::from([PathBuf::new()]);
            Some(Live {
                notifier: Notifier::new()?,
                touched,
                kept: HashSet::new(),
                git_dir_changed: false,
                since: Instant::now(),
            })
        };
        self.live = self.live.take().or_else(everything).and_then(|mut live| {
            let touched = std::mem::take(&mut live.touched);
            live.since = Instant::now();
            touched.iter().try_for_each(|path| live.cover(root, path, &is_kept))?;
            Some(live)
        });
    }

    pub(super) fn lose_track(&mut self) {
        self.live = None;
    }

    fn catch_up(&mut self) -> Option<&mut Live> {
        self.live = self.live.take().and_then(|mut live| {
            for path in live.notifier.changes()? {
                if path.starts_with(".git") {
                    live.git_dir_changed = true;
                } else {
                    live.touched.insert(path);
                }
            }
            Some(live)
        });
        self.live.as_mut()
    }
}

impl Live {
    /// Watches `path` and the folders in it, if it is a folder.
    fn cover(&mut self, root: &Path, path: &Path, is_kept: &dyn Fn(&Path) -> bool) -> Option<()> {
        if !root.join(path).symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Some(());
        }
        let mut walk = WalkDir::new(root.join(path))
            .into_iter()
            .filter_entry(|entry| entry.file_type().is_dir());
        while let Some(entry) = walk.next() {
            let entry = entry.ok()?;
            let folder = entry.path().strip_prefix(root).ok()?;
            if folder != Path::new("") && is_kept(folder) {
                self.kept.insert(folder.to_owned());
                walk.skip_current_dir();
            } else {
                self.notifier.watch(entry.path(), folder)?;
            }
        }
        Some(())
    }
}

/// These change what git makes of other files.
fn sets_rules(path: &Path) -> bool {
    path.ends_with(".gitignore") || path.ends_with(".gitattributes")
}
