//! Where everything about a source is kept.

use std::path::{Path, PathBuf};

use wreck_it_core::{AttemptId, Digest, TaskId, text};
use wreck_it_host::git::Repo;

use crate::Source;

/// A source's folder in the git directory, out of reach of `git clean` and of agents' slots.
#[derive(Clone, Debug)]
pub struct StateDir {
    dir: PathBuf,
    key: String,
    /// The folder of the state branch, if the record is kept there.
    shared: Option<PathBuf>,
}

impl StateDir {
    /// The key is made from relative paths, so history survives moving the repository.
    pub fn new(repo: &Repo, Source { path: source, tag, .. }: &Source) -> Self {
        let relative = source.strip_prefix(&repo.root).unwrap_or(source);
        let worktree = repo.git_dir.strip_prefix(&repo.common_dir).unwrap_or(&repo.git_dir);
        let mut place =
            [worktree, relative].map(|path| path.as_os_str().as_encoded_bytes()).join(&0);
        place.extend(tag.iter().flat_map(|tag| [0].into_iter().chain(tag.bytes())));
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let key = format!("{}-{}", text::slug(&stem), Digest::of(place));
        Self { dir: repo.git_dir.join("wreck-it/sources").join(&key), key, shared: None }
    }

    /// The same source with its record on the state branch, whose folder this is. Its key is the same in
    /// every clone, and for a file in the checkout as on that branch. Transcripts stay on this machine.
    pub fn shared(repo: &Repo, source: &Source, folder: &Path) -> Self {
        let path =
            source.path.strip_prefix(folder).or_else(|_| source.path.strip_prefix(&repo.root));
        let place = format!(
            "{}\0{}",
            path.unwrap_or(&source.path).display(),
            source.tag.as_deref().unwrap_or_default()
        );
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let key = format!("{}-{}", text::slug(&stem), Digest::of(place));
        Self {
            dir: repo.git_dir.join("wreck-it/shared").join(&key),
            key,
            shared: Some(folder.to_owned()),
        }
    }

    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// Where memory and provenance go.
    pub fn home<'a>(&'a self, work_dir: &'a Path) -> &'a Path {
        self.shared.as_deref().unwrap_or(work_dir)
    }

    /// Where one source's agents leave plan files for another.
    pub fn plan_drops(&self) -> PathBuf {
        self.shared
            .clone()
            .unwrap_or_else(|| self.dir.ancestors().take(3).last().unwrap_or(&self.dir).to_owned())
            .join("plans")
    }

    fn record(&self) -> PathBuf {
        self.shared
            .as_ref()
            .map_or_else(|| self.dir.clone(), |folder| folder.join("sources").join(&self.key))
    }

    /// Tells this source from all others in the repository.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn journal(&self) -> PathBuf {
        self.record().join("journal.jsonl")
    }

    /// Held by whoever writes the journal: a run, or a command while there is none.
    pub fn writer_lock(&self) -> PathBuf {
        self.dir.join("writer.lock")
    }

    /// Held for the length of a run. The file says which process holds it.
    pub fn run_lock(&self) -> PathBuf {
        self.dir.join("run.lock")
    }

    pub fn inbox(&self) -> PathBuf {
        self.dir.join("inbox")
    }

    pub fn attempt(&self, task: &TaskId, attempt: AttemptId) -> AttemptFiles {
        AttemptFiles {
            dir: self.dir.join("attempts").join(attempt.to_string()),
            results: self.record().join("attempts").join(attempt.to_string()),
            reference: format!("refs/wreck-it/{}/{}/{attempt}", self.key, task.slug()),
        }
    }
}

/// What is kept of one attempt.
#[derive(Clone, Debug)]
pub struct AttemptFiles {
    dir: PathBuf,
    /// For what other tasks need of it.
    results: PathBuf,
    /// The ref that keeps its work, should that not land.
    pub reference: String,
}

impl AttemptFiles {
    pub fn prompt(&self) -> PathBuf {
        self.dir.join("prompt.md")
    }

    pub fn transcript(&self) -> PathBuf {
        self.dir.join("transcript.log")
    }

    /// Each tool call, as a line of JSON.
    pub fn tool_calls(&self) -> PathBuf {
        self.dir.join("tools.jsonl")
    }

    /// The last words of the agent that did the task.
    pub fn message(&self) -> PathBuf {
        self.results.join("message.md")
    }

    /// The output of setup commands, hooks and checks.
    pub fn checks(&self) -> PathBuf {
        self.dir.join("checks.log")
    }

    pub fn output(&self, name: &str) -> PathBuf {
        self.results.join("outputs").join(text::slug(name))
    }

    /// Plan files that the agent left.
    pub fn plans(&self) -> PathBuf {
        self.results.join("plans")
    }
}
