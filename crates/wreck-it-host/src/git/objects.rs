//! Reads, compares, merges and writes commits in process. Nothing here moves a ref.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::diff::tree_with_rewrites::Change as TreeChange;
use gix::merge::blob::builtin_driver::text::Labels;
use gix::merge::tree::TreatAsUnresolved;
use wreck_it_core::CommitId;

use super::handles::Lease;
use super::{Repo, path_from};
use crate::{Result, blocking, files};

pub(super) const BOT_NAME: &str = "wreck-it[bot]";
pub(super) const BOT_EMAIL: &str = "wreck-it[bot]@users.noreply.github.com";

/// A file that differs between two commits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub existed: bool,
    pub exists: bool,
}

/// One commit's change, made again on another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replay {
    /// The result, with conflict markers where there are conflicts.
    pub draft: CommitId,
    pub conflicts: Vec<PathBuf>,
}

/// Who wrote a commit, when, and why. A rebase keeps all of this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Authorship {
    pub(super) name: BString,
    pub(super) email: BString,
    pub(super) time: String,
    pub(super) message: BString,
}

impl Repo {
    fn open(&self) -> Result<Lease<'_>> {
        self.handles.lease(&self.git_dir)
    }

    /// The commit of HEAD, if it is on this ref and gix can tell: it cannot read a reftable.
    pub(super) fn head_on(&self, reference: &str) -> Result<Option<CommitId>> {
        if self.common_dir.join("reftable").exists() {
            return Ok(None);
        }
        let repo = self.open()?;
        let head = repo.head()?;
        let is_on_it = head.referent_name().is_some_and(|name| name.as_bstr() == reference);
        head.id().filter(|_| is_on_it).map(|id| commit_id(id.detach())).transpose()
    }

    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.open()?.has_object(object_id(commit))?)
    }

    /// A commit with no files, which stands in for the tip of a branch that has no commit yet. It is
    /// always the same one, and never becomes part of a branch.
    pub fn empty_root(&self) -> Result<CommitId> {
        let repo = self.open()?;
        let tree = repo.write_object(gix::objs::Tree::empty())?.detach();
        write_draft(&repo, tree, None, gix::date::Time::default())
    }

    pub(crate) fn is_empty_root(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.parent(commit)?.is_none()
            && self.list(commit, Path::new(""))?.is_empty()
            && *commit == self.empty_root()?)
    }

    /// Makes an unsigned commit on `parent`, for wreck-it's own use. Drafts are inspected and kept,
    /// never landed. It has the files of `like`, with `paths` as an index file has them. With no
    /// `like`, it has exactly the index's files.
    pub(crate) fn draft(
        &self,
        index: &Path,
        like: Option<(&CommitId, &[PathBuf])>,
        parent: &CommitId,
    ) -> Result<CommitId> {
        let repo = self.open()?;
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let index = gix::index::File::at(index, repo.object_hash(), true, options)?;
        let mut editor = like
            .map_or_else(|| Ok(repo.empty_tree()), |(commit, _)| tree_of(&repo, commit))?
            .edit()?;
        let mut entries = Vec::from_iter(index.entries().iter().filter(|_| like.is_none()));
        for name in like
            .iter()
            .flat_map(|(_, paths)| *paths)
            .map(|path| path.as_os_str().as_bytes().as_bstr())
        {
            match index.entry_by_path(name) {
                Some(entry) => entries.push(entry),
                None => drop(editor.remove(name)?),
            }
        }
        for entry in entries
            .into_iter()
            .filter(|entry| !entry.flags.contains(gix::index::entry::Flags::INTENT_TO_ADD))
        {
            if let Some(mode) = entry.mode.to_tree_entry_mode() {
                editor.upsert(entry.path(&index), mode.kind(), entry.id)?;
            }
        }
        let tree = editor.write()?.detach();
        write_draft(&repo, tree, Some(parent), gix::date::Time::now_utc())
    }

    /// A draft with no parent, of files in a folder.
    pub(super) fn draft_of_files(&self, dir: &Path, paths: &[PathBuf]) -> Result<CommitId> {
        let repo = self.open()?;
        let mut editor = repo.empty_tree().edit()?;
        for path in paths {
            let Some(bytes) = files::read_if_present(&dir.join(path))? else { continue };
            let blob = repo.write_blob(bytes)?.detach();
            editor.upsert(
                path.as_os_str().as_bytes().as_bstr(),
                gix::objs::tree::EntryKind::Blob,
                blob,
            )?;
        }
        let tree = editor.write()?.detach();
        write_draft(&repo, tree, None, gix::date::Time::now_utc())
    }

    /// An unsigned commit with the files of `draft`, for a branch that holds no code.
    pub(super) fn bots_commit(
        &self,
        draft: &CommitId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let tree = self.tree_id(draft)?;
        write_commit(&*self.open()?, tree, parent, gix::date::Time::now_utc(), message)
    }

    /// Spares a call of git where the answer is no, as it mostly is.
    pub(super) fn may_have_ref(&self, reference: &str) -> Result<bool> {
        Ok(self.common_dir.join("reftable").exists()
            || !matches!(self.open()?.try_find_reference(reference), Ok(None)))
    }

    pub(super) fn remote_names(&self) -> Result<Vec<String>> {
        Ok(self.open()?.remote_names().iter().map(ToString::to_string).collect())
    }

    /// What a commit's change was made on: its parent, or the empty root.
    pub fn base_of(&self, commit: &CommitId) -> Result<CommitId> {
        self.parent(commit)?.map_or_else(|| self.empty_root(), Ok)
    }

    fn parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        let repo = self.open()?;
        let parent = repo.find_commit(object_id(commit))?.parent_ids().next();
        parent.map(|id| commit_id(id.detach())).transpose()
    }

    pub(crate) fn tree_id(&self, commit: &CommitId) -> Result<ObjectId> {
        Ok(self.open()?.find_commit(object_id(commit))?.tree_id()?.detach())
    }

    pub fn same_files(&self, one: &CommitId, other: &CommitId) -> Result<bool> {
        Ok(self.tree_id(one)? == self.tree_id(other)?)
    }

    pub(super) fn authorship(&self, commit: &CommitId) -> Result<Authorship> {
        let repo = self.open()?;
        let commit = repo.find_commit(object_id(commit))?;
        let author = commit.author()?;
        Ok(Authorship {
            name: author.name.into(),
            email: author.email.into(),
            time: author.time.into(),
            message: commit.message_raw()?.into(),
        })
    }

    /// Whether one commit is what a rebase would make of the other.
    pub fn is_copy_of(&self, one: &CommitId, other: &CommitId) -> Result<bool> {
        Ok(self.authorship(one)? == self.authorship(other)?)
    }

    /// Whether a commit has a file or a folder at `path`.
    pub fn tracks(&self, commit: &CommitId, path: &Path) -> Result<bool> {
        let repo = self.open()?;
        Ok(tree_of(&repo, commit)?.lookup_entry_by_path(path)?.is_some())
    }

    /// The bytes of a file in a commit.
    pub fn read(&self, commit: &CommitId, path: &Path) -> Result<Option<Vec<u8>>> {
        let repo = self.open()?;
        let entry = tree_of(&repo, commit)?.lookup_entry_by_path(path)?;
        let file = entry.filter(|entry| entry.mode().is_blob_or_symlink());
        Ok(file.map(|entry| entry.object()).transpose()?.map(|blob| blob.detach().data))
    }

    /// Whether `file` has the very bytes and mode that `path` has in a commit.
    pub(crate) fn has_exactly(&self, commit: &CommitId, path: &Path, file: &Path) -> Result<bool> {
        let repo = self.open()?;
        let Some(entry) = tree_of(&repo, commit)?.lookup_entry_by_path(path)? else {
            return Ok(false);
        };
        let size =
            file.symlink_metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Ok(entry.mode().is_blob()
            && entry.mode().is_executable() == files::is_executable(file)
            && size == Some(repo.find_header(entry.object_id())?.size())
            && files::read_if_present(file)? == Some(entry.object()?.detach().data))
    }

    /// The names in a folder of a commit, each with whether it is a folder itself.
    pub fn list(&self, commit: &CommitId, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
        let repo = self.open()?;
        let mut tree = tree_of(&repo, commit)?;
        if !folder.as_os_str().is_empty() {
            match tree.lookup_entry_by_path(folder)?.filter(|entry| entry.mode().is_tree()) {
                Some(entry) => tree = repo.find_tree(entry.object_id())?,
                None => return Ok(Vec::new()),
            }
        }
        let entries = tree
            .iter()
            .map(|entry| entry.map(|entry| (path_from(entry.filename()), entry.mode().is_tree())));
        Ok(entries.collect::<gix::Result<_>>()?)
    }

    /// The commit that a submodule is pinned to.
    pub(crate) fn pinned(&self, commit: &CommitId, path: &Path) -> Result<Option<CommitId>> {
        let repo = self.open()?;
        let entry = tree_of(&repo, commit)?.lookup_entry_by_path(path)?;
        entry
            .filter(|entry| entry.mode().is_commit())
            .map(|entry| commit_id(entry.object_id()))
            .transpose()
    }

    pub fn changes(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        if self.same_files(from, to)? {
            return Ok(Vec::new());
        }
        let repo = self.open()?;
        let (old, new) = (tree_of(&repo, from)?, tree_of(&repo, to)?);
        let options = gix::diff::Options::default().with_rewrites(None);
        let changes = repo.diff_tree_to_tree(&old, &new, options)?;
        let of_file = |change: TreeChange| {
            let (existed, exists) = match &change {
                TreeChange::Addition { entry_mode, .. } => (false, !entry_mode.is_tree()),
                TreeChange::Deletion { entry_mode, .. } => (!entry_mode.is_tree(), false),
                TreeChange::Modification { previous_entry_mode: before, entry_mode, .. }
                | TreeChange::Rewrite { source_entry_mode: before, entry_mode, .. } => {
                    (!before.is_tree(), !entry_mode.is_tree())
                }
            };
            (existed || exists).then(|| Change {
                path: path_from(change.location()),
                existed,
                exists,
            })
        };
        Ok(changes.into_iter().filter_map(of_file).collect())
    }

    /// Applies the difference between `base` and `commit` to `onto`.
    pub fn replay(&self, base: &CommitId, commit: &CommitId, onto: &CommitId) -> Result<Replay> {
        let repo = self.open()?;
        let (base, ours, theirs) =
            (self.tree_id(base)?, self.tree_id(onto)?, self.tree_id(commit)?);
        let mut conflicts = Vec::new();
        let mut tree = theirs;
        if base != ours {
            let labels = Labels {
                ancestor: None,
                current: Some("already landed".into()),
                other: Some("your change".into()),
            };
            let options = repo.tree_merge_options()?;
            let mut merged = blocking(|| repo.merge_trees(base, ours, theirs, labels, options))?;
            let open =
                merged.conflicts.iter().filter(|it| it.is_unresolved(TreatAsUnresolved::git()));
            conflicts.extend(open.map(|conflict| path_from(conflict.ours.location())));
            conflicts.dedup();
            tree = merged.tree.write()?.detach();
        }
        let draft = write_draft(&repo, tree, Some(onto), gix::date::Time::now_utc())?;
        Ok(Replay { draft, conflicts })
    }

    /// Whether `tip` already has all that differs between `base` and `commit`, however it got it.
    /// `None` where later changes to the same lines hide the answer.
    pub fn has_change(
        &self,
        tip: &CommitId,
        base: &CommitId,
        commit: &CommitId,
    ) -> Result<Option<bool>> {
        let Replay { draft, conflicts } = self.replay(base, commit, tip)?;
        conflicts.is_empty().then(|| self.same_files(&draft, tip)).transpose()
    }

    /// A draft like `commit`, with `paths` as they are in `base`.
    pub fn revert(
        &self,
        commit: &CommitId,
        base: &CommitId,
        paths: &[PathBuf],
    ) -> Result<CommitId> {
        let repo = self.open()?;
        let original = tree_of(&repo, base)?;
        let mut editor = tree_of(&repo, commit)?.edit()?;
        for path in paths {
            let name = path.as_os_str().as_bytes().as_bstr();
            match original.lookup_entry_by_path(path)? {
                Some(entry) => editor.upsert(name, entry.mode().kind(), entry.object_id())?,
                None => editor.remove(name)?,
            };
        }
        let tree = editor.write()?.detach();
        write_draft(&repo, tree, Some(base), gix::date::Time::now_utc())
    }
}

/// Whether a file holds the lines with which git marks a conflict.
pub fn has_conflict_markers(file: &[u8]) -> bool {
    file.lines().any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
}

fn tree_of<'a>(repo: &'a gix::Repository, commit: &CommitId) -> Result<gix::Tree<'a>> {
    Ok(repo.find_commit(object_id(commit))?.tree()?)
}

fn write_draft(
    repo: &gix::Repository,
    tree: ObjectId,
    parent: Option<&CommitId>,
    time: gix::date::Time,
) -> Result<CommitId> {
    write_commit(repo, tree, parent, time, "Unverified work, kept by wreck-it\n")
}

fn write_commit(
    repo: &gix::Repository,
    tree: ObjectId,
    parent: Option<&CommitId>,
    time: gix::date::Time,
    message: &str,
) -> Result<CommitId> {
    let bot = gix::actor::Signature { name: BOT_NAME.into(), email: BOT_EMAIL.into(), time };
    let commit = gix::objs::Commit {
        tree,
        parents: parent.map(object_id).into_iter().collect(),
        author: bot.clone(),
        committer: bot,
        encoding: None,
        message: message.into(),
        extra_headers: Vec::new(),
    };
    commit_id(repo.write_object(commit)?.detach())
}

fn object_id(commit: &CommitId) -> ObjectId {
    ObjectId::from_hex(commit.as_str().as_bytes()).expect("a CommitId is a full hash")
}

fn commit_id(id: ObjectId) -> Result<CommitId> {
    Ok(id.to_string().try_into()?)
}
