//! What a task's earlier attempts came to, in `.wreck-it-memory/ID.md`. People may add notes.
//!
//! Ids are reused, by other sources and by later tasks, so the first line of a file says whose it is.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use wreck_it_core::{Task, text};
use wreck_it_host::{IoContext, Result, files};

use crate::StateDir;

const OWNER: &str = "<!-- wreck-it memory 1:";
const ENTRY: &str = "\n### Attempt ";
const PROMPT_BYTES: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Memory {
    dir: PathBuf,
    source: String,
}

impl Memory {
    pub fn new(work_dir: &Path, state: &StateDir) -> Self {
        Self { dir: state.home(work_dir).join(".wreck-it-memory"), source: state.key().to_owned() }
    }

    /// As much of a task's memory as suits a prompt: mostly the end, where the latest attempt is.
    pub fn recall(&self, task: &Task) -> Result<Option<String>> {
        let Some(bytes) = files::read_if_present(&self.locate(task)?)? else { return Ok(None) };
        let file = String::from_utf8_lossy(&bytes);
        let body = file.strip_prefix(&self.heading(task)).unwrap_or(&file).trim();
        Ok(Some(text::excerpt(body, PROMPT_BYTES).into_owned()).filter(|body| !body.is_empty()))
    }

    /// Adds an entry such as "Attempt 2 - Failure".
    pub fn remember(&self, task: &Task, number: u32, outcome: &str, summary: &str) -> Result<()> {
        let path = self.locate(task)?;
        let heading = if path.exists() { String::new() } else { self.heading(task) };
        files::create_ignored_dir(&self.dir)?;
        files::append(
            &path,
            format!("{heading}{ENTRY}{number} - {outcome}\n\n{}\n", summary.trim_end()),
        )
    }

    fn heading(&self, task: &Task) -> String {
        format!("{OWNER} {} {} -->\n# Task Memory: {}\n", self.source, task.fingerprint(), task.id)
    }

    /// `ID.md`, unless another source has that name. An earlier task's file is moved out of the way.
    fn locate(&self, task: &Task) -> Result<PathBuf> {
        let id = task.id.slug();
        let (plain, qualified) =
            (self.dir.join(format!("{id}.md")), self.dir.join(format!("{id}.{}.md", self.source)));
        let is_anothers = owner(&plain)?.is_some_and(|(source, _)| source != self.source);
        let path = if is_anothers || qualified.exists() { qualified } else { plain };
        if let Some((_, fingerprint)) = owner(&path)?
            && fingerprint != task.fingerprint().to_string()
        {
            let retired = path.with_extension(format!("before-{}.md", text::slug(&fingerprint)));
            std::fs::rename(&path, retired).doing("rename", &path)?;
        }
        Ok(path)
    }
}

/// The source and the task's fingerprint. A file that a person started names neither.
fn owner(path: &Path) -> Result<Option<(String, String)>> {
    let Some(file) = files::if_present(std::fs::File::open(path)).doing("read", path)? else {
        return Ok(None);
    };
    let first_line = BufReader::new(file).lines().next().and_then(Result::ok).unwrap_or_default();
    let mut words =
        first_line.strip_prefix(OWNER).unwrap_or_default().split_whitespace().map(str::to_owned);
    Ok(words.next().zip(words.next()))
}
