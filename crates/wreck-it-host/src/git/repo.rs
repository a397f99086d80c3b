//! Finds a repository, and answers questions about its branches and its checkout.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use wreck_it_core::{CommitId, Problem};

use super::handles::Handles;
use super::{Git, StatusEntry, path_from};
use crate::{Error, Result, files, process};

const OLDEST_GIT: (u32, u32) = (2, 39);

/// A checkout. Paths in and out of its methods are relative to [`Repo::root`].
#[derive(Debug)]
pub struct Repo {
    pub root: PathBuf,
    /// The git directory of this checkout, which in a linked worktree is not the common one.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub hooks_dir: PathBuf,
    pub(crate) objects_dir: PathBuf,
    pub(crate) object_format: String,
    pub(super) handles: Handles,
}

/// A branch, and the checkout that is on it.
pub(super) struct Branch {
    pub(super) tip: CommitId,
    pub(super) checkout: Option<PathBuf>,
}

fn require_git() -> Result<()> {
    process::find("git").map(drop).ok_or_else(|| install_git("git is not on PATH".to_owned()))
}

fn install_git(why: String) -> Error {
    Problem::new(why, format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1)).into()
}

impl Repo {
    /// The checkout that holds `dir`.
    pub async fn discover(dir: &Path) -> Result<Self> {
        require_git()?;
        let locate = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir \
                      --git-path hooks --git-path objects --show-object-format";
        let git = Git::from_program(
            process::Program::new("git").may_prompt(false).env("LC_ALL", "C"),
            dir,
            locate,
        );
        let output = match git.run().await {
            Err(Error::Git { output, .. }) if output.contains("not a git repository") => {
                let message = format!("{} is not in a git repository", dir.display());
                let fix = "Run `git init` there, or name a repository with --work-dir.";
                return Err(Problem::new(message, fix).into());
            }
            other => other?,
        };
        let lines: Vec<PathBuf> = output.lines().map(path_from).collect();
        let Ok([root, git_dir, common_dir, hooks_dir, objects_dir, format]) =
            <[_; 6]>::try_from(lines)
        else {
            Self::require_recent_git(dir).await?;
            let message = format!("cannot locate the repository of {}", dir.display());
            return Err(Problem::new(message, "Move it to a path with no line break.").into());
        };
        let (object_format, handles) = (format.display().to_string(), Handles::default());
        Ok(Self { root, git_dir, common_dir, hooks_dir, objects_dir, object_format, handles })
    }

    pub async fn require_recent_git(dir: &Path) -> Result<()> {
        require_git()?;
        let version = Git::new(dir, "version").text().await?;
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse().ok());
        if numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST_GIT) {
            return Err(install_git(format!("{version} is too old")));
        }
        Ok(())
    }

    pub(crate) fn git(&self, words: &'static str) -> Git {
        Git::new(&self.root, words)
    }

    /// The branch that is checked out, or `None` on a detached HEAD.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let head = self.git("symbolic-ref --quiet HEAD").ask().await?;
        let name = |head: Vec<u8>| {
            Some(head.trim_end().strip_prefix(b"refs/heads/")?.to_str_lossy().into())
        };
        Ok(head.and_then(name))
    }

    /// The git command that the user has begun in this checkout and not finished.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        let found = signs.into_iter().find(|(sign, _)| files::occupied(&self.git_dir.join(sign)));
        found.map(|(_, operation)| operation)
    }

    /// The files in the checkout whose conflicts are not resolved, as after a stash that did not apply.
    pub async fn unmerged_files(&self) -> Result<Vec<PathBuf>> {
        let output = self.git("ls-files -z --unmerged --format=%(path)").run().await?;
        let mut files: Vec<_> = super::nul_separated(&output).map(path_from).collect();
        files.dedup();
        Ok(files)
    }

    pub(super) async fn branch(&self, name: &str) -> Result<Option<Branch>> {
        let reference = format!("refs/heads/{name}");
        if let Some(tip) = self.head_on(&reference)? {
            return Ok(Some(Branch { tip, checkout: Some(self.root.clone()) }));
        }
        let list = self.git("for-each-ref --format=%(refname)%00%(objectname)%00%(worktreepath)");
        let output = list.arg(&reference).run().await?;
        let fields: Vec<&[u8]> =
            output.lines().next().unwrap_or_default().split_str("\0").collect();
        match fields[..] {
            [found, tip, checkout] if found == reference.as_bytes() => Ok(Some(Branch {
                tip: tip.to_str_lossy().into_owned().try_into()?,
                checkout: (!checkout.is_empty()).then(|| path_from(checkout)),
            })),
            _ => Ok(None),
        }
    }

    /// The last commit of a branch, if it has any.
    pub async fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        Ok(self.branch(branch).await?.map(|branch| branch.tip))
    }

    /// The commit that a full ref name, or HEAD, stands for.
    pub async fn resolve(&self, reference: &str) -> Result<Option<CommitId>> {
        self.git("rev-parse --quiet --verify --end-of-options").arg(reference).any_commit_id().await
    }

    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        self.git("merge-base").args([one.as_str(), other.as_str()]).any_commit_id().await
    }

    pub async fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        Ok(self.has_commit(ancestor)?
            && self.merge_base(ancestor, of).await?.as_ref() == Some(ancestor))
    }

    /// The commits that `tip` has and `base` lacks.
    pub async fn commits_since(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<CommitId>> {
        let list = self.git("rev-list").arg(format!("{base}..{tip}")).text().await?;
        list.lines().map(|hex| Ok(hex.to_owned().try_into()?)).collect()
    }

    /// Whether any file of a commit holds `text`. It goes by stdin, since it may be a secret.
    pub async fn mentions(&self, commit: &CommitId, text: &str) -> Result<bool> {
        let search = self.git("grep --quiet --fixed-strings -f -").args([commit.as_str(), "--"]);
        Ok(search.with(|program| program.input(text)).ask().await?.is_some())
    }

    /// A line for each of the last few commits up to this one.
    pub async fn latest_commits(&self, tip: &CommitId) -> Result<String> {
        if *tip == self.empty_root()? {
            return Ok(String::new());
        }
        self.git("rev-list --max-count=10 --oneline --no-color").arg(tip.as_str()).text().await
    }

    /// What a commit changes, as a patch.
    pub async fn patch(&self, commit: &CommitId) -> Result<String> {
        let diff = self.git("diff-tree --patch --root --find-renames --no-commit-id --no-color");
        diff.arg(commit.as_str()).text().await
    }

    /// Everything in the checkout that is not committed, with untracked folders as one entry each.
    pub(crate) async fn uncommitted(&self) -> Result<Vec<StatusEntry>> {
        let options = ["--untracked-files=normal", "--ignored=matching"];
        StatusEntry::list(self.git(StatusEntry::COMMAND).args(options)).await
    }

    /// Which of these tracked files differ, in the index or on disk, from the commit in `checkout`.
    pub async fn edited_among(checkout: &Path, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        let mut edited = Vec::new();
        // In batches, to stay below the limit on the length of a command line.
        for paths in paths.chunks(500) {
            let status =
                Git::new(checkout, StatusEntry::COMMAND).args(["--untracked-files=no", "--"]);
            let entries = StatusEntry::list(status.args(paths)).await?;
            edited.extend(entries.into_iter().map(|entry| entry.path));
        }
        Ok(edited)
    }
}
