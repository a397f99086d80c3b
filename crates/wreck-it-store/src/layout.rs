//! Where everything about a source is kept.

use std::path::PathBuf;

use wreck_it_core::{AttemptId, Digest, TaskId, text};
use wreck_it_host::git::Repo;

use crate::Source;

/// A source's folder in the git directory, out of reach of `git clean` and of agents' slots.
#[derive(Clone, Debug)]
pub struct StateDir {
    dir: PathBuf,
    key: String,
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
        Self { dir: repo.git_dir.join("wreck-it/sources").join(&key), key }
    }

    /// Tells this source from all others in the repository.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn journal(&self) -> PathBuf {
        self.dir.join("journal.jsonl")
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
            reference: format!("refs/wreck-it/{}/{}/{attempt}", self.key, task.slug()),
        }
    }
}

/// What is kept of one attempt.
#[derive(Clone, Debug)]
pub struct AttemptFiles {
    dir: PathBuf,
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
        self.dir.join("message.md")
    }

    /// The output of setup commands, hooks and checks.
    pub fn checks(&self) -> PathBuf {
        self.dir.join("checks.log")
    }

    pub fn output(&self, name: &str) -> PathBuf {
        self.dir.join("outputs").join(text::slug(name))
    }

    /// Plan files that the agent left.
    pub fn plans(&self) -> PathBuf {
        self.dir.join("plans")
    }
}
