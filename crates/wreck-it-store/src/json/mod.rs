//! wreck-it's own task file: a JSON array, with comments and trailing commas allowed.

mod fields;
mod parse;
mod write;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wreck_it_core::{Listing, Problem, StatusChange, Task, TaskSource};
use wreck_it_host::TextFile;
use wreck_it_host::files::{self, Lock, Stamp};

/// The format of `tasks.json`.
#[derive(Debug)]
pub struct JsonSource {
    name: String,
    /// Until the file has been seen, its absence means that there are no tasks yet.
    may_be_new: AtomicBool,
}

impl JsonSource {
    /// `name` is what messages call the file.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), may_be_new: AtomicBool::new(false) }
    }

    /// For a file that is made when the first tasks are added, if it is not there.
    pub fn new_or_old(name: impl Into<String>) -> Self {
        Self { name: name.into(), may_be_new: AtomicBool::new(true) }
    }

    /// Reads tasks that are in no file, such as a model's.
    pub fn parse(&self, text: &str) -> Result<Vec<Task>, Problem> {
        Ok(parse::listing(text).map_err(|fault| fault.locate(&self.name, text))?.tasks)
    }

    fn is_yet_to_be_made(&self, path: &Path) -> bool {
        let is_new = self.may_be_new.load(Relaxed) && !files::occupied(path);
        self.may_be_new.store(is_new, Relaxed);
        is_new
    }

    fn load(&self, path: &Path) -> Result<TextFile, Problem> {
        TextFile::read(path)?.ok_or_else(|| {
            let fix = "Run `wreck-it init` to create one, or name another with --task-file.";
            Problem::new(format!("there is no task file at {}", path.display()), fix)
        })
    }

    /// Rewrites the file with `edit`. Editors take no lock, so it starts again if one saves meanwhile.
    fn edit<T>(
        &self,
        path: &Path,
        edit: impl Fn(&str) -> Result<(String, T), parse::Fault>,
    ) -> Result<T, Problem> {
        let _lock = Lock::folder_of(path)?;
        loop {
            let stamp = Stamp::of(path);
            let mut file = self.load(path)?;
            let (text, result) =
                edit(&file.text).map_err(|fault| fault.locate(&self.name, &file.text))?;
            if text == file.text {
                return Ok(result);
            }
            file.text = text;
            if file.write_if(path, || Stamp::of(path) == stamp)? {
                return Ok(result);
            }
        }
    }
}

impl TaskSource for JsonSource {
    fn read(&self, path: &Path) -> Result<Listing, Problem> {
        if self.is_yet_to_be_made(path) {
            return Ok(Listing::default());
        }
        let file = self.load(path)?;
        parse::listing(&file.text).map_err(|fault| fault.locate(&self.name, &file.text))
    }

    fn write_statuses(
        &self,
        path: &Path,
        changes: Vec<StatusChange>,
    ) -> Result<Vec<StatusChange>, Problem> {
        self.edit(path, |text| write::statuses(text, &changes))
    }

    fn append(&self, path: &Path, tasks: &[Task]) -> Result<(), Problem> {
        if self.is_yet_to_be_made(path) {
            files::create_dir(path.parent().unwrap_or(path))?;
            files::replace(path, "[]\n")?;
        }
        self.edit(path, |text| Ok((write::append(text, tasks)?, ())))
    }
}
