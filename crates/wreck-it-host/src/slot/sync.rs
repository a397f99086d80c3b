//! Makes a slot hold exactly one commit's files, plus copies, dependencies and build output.
//!
//! Files that are already right are not touched, so builds redo only what changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;

use super::folders::Folder;
use super::pool::Shared;
use super::{Installed, Slot};
use crate::git::{nul_separated, path_from};
use crate::{Error, Result, blocking, files, secrets};

impl Slot {
    /// Puts HEAD at `head` and the files as they are in `files`, so that any difference between the
    /// two shows as staged. Returns what had to be removed, by-products aside.
    pub async fn check_out(&mut self, head: &CommitId, files: &CommitId) -> Result<Vec<PathBuf>> {
        self.mark_saved()?;
        match self.try_check_out(head, files).await {
            Err(Error::Git { .. } | Error::Io { .. }) => {
                // Whatever an agent did to the slot, an empty folder is a way out.
                self.watch.lose_track();
                blocking(|| files::remove(&self.dir))?;
                files::remove(&self.index())?;
                self.try_check_out(head, files).await
            }
            result => result,
        }
    }

    /// Notes that `command` has just installed the dependencies of `commit`. What it made outside
    /// git stays in the slot from now on.
    pub async fn mark_set_up(&mut self, commit: &CommitId, command: &str) -> Result<()> {
        let outside_git = self.outside_git(&[]).await?;
        let ignored = self.ignored_among(&outside_git).await?;
        let made = outside_git.into_iter().filter(|path| {
            let is_ignored = ignored.contains(path);
            match Folder::at(&self.dir.join(path), is_ignored) {
                Some(kind) => kind == Folder::Dependencies,
                None => {
                    is_ignored && path.to_str().is_some() && !self.shared.provisions.holds(path)
                }
            }
        });
        let generated = made.collect();
        let installed = Installed {
            commit: commit.clone(),
            command: Some(command.to_owned()),
            maybe_also: None,
        };
        self.update_record(|record| {
            record.generated = generated;
            record.installed = Some(installed);
        })
    }

    async fn try_check_out(&mut self, head: &CommitId, files: &CommitId) -> Result<Vec<PathBuf>> {
        self.reset_git_dir(head)?;
        let touched = self.watch.touched();
        let staged = self.staged.take();
        if !self.files_are_right(staged.as_ref(), files, touched.as_deref())? {
            self.git("read-tree --reset -u").arg(files.as_str()).run().await?;
        }
        self.staged = Some(files.clone());
        self.share_index()?;
        let removed = match self.watch.touched() {
            Some(touched) if touched.is_empty() => Vec::new(),
            touched => self.remove_strays(&touched.unwrap_or_default()).await?,
        };
        for submodule in &self.shared.submodules {
            submodule.check_out(&self.dir, &self.shared.repo, files).await?;
        }
        if !self.record.generated.iter().all(|path| files::occupied(&self.dir.join(path))) {
            self.update_record(|record| (record.generated, record.installed) = Default::default())?;
        }
        self.provision(files)?;
        // The work directory may hold nothing that is committed yet.
        files::create_dir(&self.work_dir())?;
        if self.shared.submodules.is_empty() {
            let mut watch = std::mem::take(&mut self.watch);
            blocking(|| {
                watch.all_is_well(&self.dir, |folder| self.is_left_to_tools(folder, files))
            });
            self.watch = watch;
        }
        Ok(removed)
    }

    /// The copies, and what the setup command made.
    fn wanted(&self) -> impl Iterator<Item = &Path> {
        self.shared.provisions.paths().chain(&self.record.generated).map(PathBuf::as_path)
    }

    /// Whether a folder that has outlasted [`Self::remove_strays`] holds only dependencies or build
    /// output. One with such a name may also be there for the sake of a copy in it.
    fn is_left_to_tools(&self, folder: &Path, commit: &CommitId) -> bool {
        let holds_a_copy = || self.wanted().any(|path| path != folder && path.starts_with(folder));
        Folder::at(&self.dir.join(folder), true).is_some()
            && !holds_a_copy()
            && !self.shared.repo.tracks(commit, folder).unwrap_or(true)
    }

    /// Whether the index holds `wanted`, and none of its files has been touched since.
    fn files_are_right(
        &mut self,
        staged: Option<&CommitId>,
        wanted: &CommitId,
        touched: Option<&[PathBuf]>,
    ) -> Result<bool> {
        let repo = &self.shared.repo;
        let Some((staged, touched)) = staged.zip(touched) else {
            self.watch.lose_track();
            return Ok(false);
        };
        let changes = repo.changes(staged, wanted)?;
        self.watch.expect(changes.iter().map(|change| change.path.as_path()));
        let is_tracked = |path: &PathBuf| repo.tracks(wanted, path).unwrap_or(true);
        Ok(changes.is_empty() && !touched.iter().any(is_tracked))
    }

    /// Looks at `places` or, given none, everywhere.
    async fn remove_strays(&self, places: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let wanted: HashSet<&Path> = self.wanted().collect();
        let leads_to_wanted: HashSet<&Path> =
            wanted.iter().flat_map(|path| path.ancestors()).collect();
        let mut strays = Vec::new();
        let mut unsorted = self.outside_git(places).await?;
        while let Some(path) = unsorted.pop() {
            let on_disk = self.dir.join(&path);
            if path.ancestors().any(|level| wanted.contains(level)) {
            } else if leads_to_wanted.contains(path.as_path())
                && on_disk.is_dir()
                && !on_disk.is_symlink()
            {
                let inside = files::children(&on_disk)?;
                unsorted
                    .extend(inside.iter().filter_map(|child| Some(path.join(child.file_name()?))));
            } else {
                strays.push(path);
            }
        }

        let could_stay = |path: &&PathBuf| {
            Folder::at(&self.dir.join(path), true) != Folder::at(&self.dir.join(path), false)
        };
        let ignored = self
            .ignored_among(&strays.iter().filter(could_stay).cloned().collect::<Vec<_>>())
            .await?;
        let mut removed = Vec::new();
        for path in strays {
            let on_disk = self.dir.join(&path);
            let kind = Folder::at(&on_disk, ignored.contains(&path));
            if !matches!(kind, Some(Folder::Dependencies | Folder::BuildOutput)) {
                blocking(|| files::remove(&on_disk))?;
                let is_worth_naming = kind != Some(Folder::Scraps) && !super::is_own_file(&path);
                removed.extend(is_worth_naming.then_some(path));
            }
        }
        removed.sort();
        Ok(removed)
    }

    /// Everything that is not in the index, ignored or not. A folder with nothing of the index in
    /// it is one entry, even an empty one.
    async fn outside_git(&self, places: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let output = self.git("ls-files -z --others --directory --").args(places).run().await?;
        Ok(nul_separated(&output).map(path_from).collect())
    }

    /// A file with secrets that the checkout ignores, and the slot's `.gitignore` files do not.
    pub async fn unignored_secret_file(&self) -> Result<Option<PathBuf>> {
        let Shared { repo, ignored, provisions, .. } = &*self.shared;
        let candidates = ignored.iter().chain(provisions.paths()).cloned();
        let with_secrets: Vec<_> =
            candidates.filter(|path| !secrets::in_file(&repo.root.join(path)).is_empty()).collect();
        let still_ignored = self.ignored_among(&with_secrets).await?;
        Ok(with_secrets.into_iter().find(|path| !still_ignored.contains(path)))
    }

    pub(super) async fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let question = self.git("--no-literal-pathspecs check-ignore -z --no-index --stdin");
        // With `./` in front, a name that starts with a colon is not taken for pathspec magic.
        let question = question.paths_in(paths.iter().map(|path| Path::new(".").join(path)));
        let output = question.ask().await?.unwrap_or_default();
        Ok(nul_separated(&output)
            .filter_map(|path| path.strip_prefix(b"./"))
            .map(path_from)
            .collect())
    }
}
