//! A source that is one file, in any format.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wreck_it_core::{Listing, Problem, StatusChange, Task, TaskSource};
use wreck_it_host::TextFile;
use wreck_it_host::files::{self, Lock, Stamp};

use super::document::{Fault, Format, no_tasks};

pub(super) struct FileSource<F> {
    format: F,
    /// What messages call the file.
    name: String,
    may_have_no_tasks: bool,
    /// Until the file has been seen, its absence means that there are no tasks yet.
    may_be_missing: AtomicBool,
}

impl<F: Format> FileSource<F> {
    pub(super) fn new(format: F, name: impl Into<String>, may_be_new: bool) -> Self {
        let may_be_missing = AtomicBool::new(may_be_new);
        Self { format, name: name.into(), may_have_no_tasks: may_be_new, may_be_missing }
    }

    fn is_yet_to_be_made(&self, path: &Path) -> bool {
        let is_new = self.may_be_missing.load(Relaxed) && !files::occupied(path);
        self.may_be_missing.store(is_new, Relaxed);
        is_new
    }

    fn load(path: &Path) -> Result<TextFile, Problem> {
        TextFile::read(path)?.ok_or_else(|| {
            let fix = "Run `wreck-it init` to create one, or name another with --task-file.";
            Problem::new(format!("{} {}", super::NO_TASK_FILE, path.display()), fix)
        })
    }

    /// Rewrites the file with `edit`. Editors take no lock, so it starts again if one saves meanwhile.
    fn edit<T>(
        &self,
        path: &Path,
        edit: impl Fn(&str) -> Result<(String, T), Fault>,
    ) -> Result<T, Problem> {
        let _lock = Lock::folder_of(path)?;
        loop {
            let stamp = Stamp::of(path);
            let mut file = Self::load(path)?;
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

    /// The result is read again, so that no task is taken for written that would not be found.
    fn with_added(&self, text: &str, tasks: &[Task]) -> Result<String, Fault> {
        let present: HashSet<_> =
            self.format.parse(text)?.items.into_iter().map(|item| item.task.id).collect();
        let new: Vec<_> = tasks.iter().filter(|task| !present.contains(&task.id)).collect();
        if new.is_empty() {
            return Ok(text.to_owned());
        }
        let longer = self.format.append(text, &new)?;
        let items = self.format.parse(&longer)?.items;
        let found: HashMap<_, _> = items.iter().map(|item| (&item.task.id, &item.task)).collect();
        let is_lost = |task: &&&Task| {
            found.get(&task.id).is_none_or(|found| found.fingerprint() != task.fingerprint())
        };
        match new.iter().find(is_lost) {
            None => Ok(longer),
            Some(lost) => Err(Fault::new(
                text.len(),
                format!("task \"{}\" cannot be added after this line", lost.id),
                "Close any code fence or comment that is open there.",
            )),
        }
    }
}

impl<F: Format> TaskSource for FileSource<F> {
    fn read(&self, path: &Path) -> Result<Listing, Problem> {
        if self.is_yet_to_be_made(path) {
            return Ok(Listing::default());
        }
        let text = Self::load(path)?.text;
        let document = self.format.parse(&text).map_err(|fault| fault.locate(&self.name, &text))?;
        if document.items.is_empty() && !document.may_be_empty && !self.may_have_no_tasks {
            return Err(no_tasks(&self.name));
        }
        Ok(document.listing(&self.name, &text))
    }

    fn write_statuses(
        &self,
        path: &Path,
        changes: &[StatusChange],
    ) -> Result<Vec<StatusChange>, Problem> {
        self.edit(path, |text| Ok(self.format.parse(text)?.marked(text, changes)))
    }

    fn append(&self, path: &Path, tasks: &[Task]) -> Result<(), Problem> {
        if self.is_yet_to_be_made(path) {
            files::replace(path, F::EMPTY)?;
        }
        self.edit(path, |text| Ok((self.with_added(text, tasks)?, ())))
    }
}
