//! A folder of specs, and the implementation plan beside it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use wreck_it_core::{Listing, Problem, StatusChange, Task, TaskId, TaskSource};
use wreck_it_host::files::{self, Lock};

use super::file::FileSource;
use super::markdown::{Checklist, Spec, spec_text};
use super::{CONSTITUTION, PLAN_FILE, SPECS_FOLDER};

const IN_A_FOLDER: &str = "spec.md";
/// Puts the plan's tasks, whatever their own priority, ahead of the specs.
const HEAD_START: i64 = 10;

pub(super) struct Specs {
    /// What messages call the folder.
    name: PathBuf,
}

impl Specs {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into() }
    }

    fn plan(&self, folder: &Path) -> Option<(FileSource<Checklist>, PathBuf)> {
        let name = self.name.with_file_name(PLAN_FILE).display().to_string();
        let path = folder.with_file_name(PLAN_FILE);
        path.is_file().then(|| (FileSource::new(Checklist, name, true), path))
    }

    fn specs(&self, folder: &Path) -> Vec<(FileSource<Spec>, PathBuf)> {
        let source = |(id, path): (TaskId, PathBuf)| {
            let name = self.name.join(path.strip_prefix(folder).unwrap_or(&path));
            (FileSource::new(Spec { id }, name.display().to_string(), false), path)
        };
        found_in(folder).into_iter().map(source).collect()
    }
}

impl TaskSource for Specs {
    fn read(&self, folder: &Path) -> Result<Listing, Problem> {
        let plan = self.plan(folder).map(|(plan, path)| plan.read(&path)).transpose()?;
        let mut all = plan.unwrap_or_default();
        all.tasks
            .iter_mut()
            .for_each(|task| task.priority = task.priority.saturating_add(HEAD_START));
        let last_phase = all.tasks.iter().filter_map(|task| task.phase).max();
        for (spec, path) in self.specs(folder) {
            let Listing { mut tasks, places, .. } = spec.read(&path)?;
            for task in tasks.iter_mut().filter(|task| task.generated_by.is_none()) {
                task.phase = task.phase.or(last_phase);
                task.context = format!("It is the spec in {}.", places[0].file);
            }
            all.tasks.extend(tasks);
            all.places.extend(places);
        }
        if all.tasks.is_empty() {
            return Err(Problem::new(
                format!("{} is a folder with no specs in it", self.name.display()),
                "A spec is NAME.md or NAME/spec.md. `wreck-it init --specs` writes a first one.",
            ));
        }
        Ok(all)
    }

    fn write_statuses(
        &self,
        folder: &Path,
        changes: &[StatusChange],
    ) -> Result<Vec<StatusChange>, Problem> {
        let plan = self.plan(folder).map(|(plan, path)| plan.write_statuses(&path, changes));
        let mut made = plan.transpose()?.unwrap_or_default();
        let changed: HashSet<_> = changes.iter().map(|change| &change.task).collect();
        for (spec, path) in self.specs(folder) {
            if spec.read(&path)?.tasks.iter().any(|task| changed.contains(&task.id)) {
                made.extend(spec.write_statuses(&path, changes)?);
            }
        }
        Ok(made)
    }

    /// Each becomes a spec, numbered after the last.
    fn append(&self, folder: &Path, tasks: &[Task]) -> Result<(), Problem> {
        files::create_dir(folder)?;
        let _lock = Lock::folder_of(&folder.join(IN_A_FOLDER))?;
        let listed = if has_any(folder) { self.read(folder)?.tasks } else { Vec::new() };
        let number_of = |(id, _): (TaskId, _)| {
            id.as_str().split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
        };
        let last = found_in(folder).into_iter().filter_map(number_of).max().unwrap_or(0);
        let new = tasks.iter().filter(|task| listed.iter().all(|other| other.id != task.id));
        for (number, task) in (u64::from(last) + 1..).zip(new) {
            files::replace(
                &folder.join(format!("{number:03}-{}.md", task.id.slug())),
                spec_text(task),
            )?;
        }
        Ok(())
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let specs = found_in(folder).into_iter().map(|(_, path)| path);
        self.plan(folder).map(|(_, path)| path).into_iter().chain(specs).collect()
    }

    fn owns(&self, folder: &Path, file: &Path) -> bool {
        file.strip_prefix(folder).is_ok_and(|inside| id_of(inside).is_some())
            || [PLAN_FILE, CONSTITUTION].iter().any(|name| file == folder.with_file_name(name))
    }
}

pub(super) fn has_any(folder: &Path) -> bool {
    !found_in(folder).is_empty()
}

/// The id of a file that is named as a source by itself, if it is a spec.
pub(super) fn id_of_lone_spec(path: &Path) -> Option<TaskId> {
    let name = path.file_name()?;
    let is_in_its_folder = name.eq_ignore_ascii_case(IN_A_FOLDER);
    let folder = path.ancestors().nth(if is_in_its_folder { 2 } else { 1 })?;
    let is_checklist =
        ["tasks.md", "todo.md", PLAN_FILE].iter().any(|known| name.eq_ignore_ascii_case(known));
    id_of(path.strip_prefix(folder).ok()?)
        .filter(|_| folder.ends_with(SPECS_FOLDER) && !is_checklist)
}

/// In the order of their numbers, so that 11 comes before 100.
fn found_in(folder: &Path) -> Vec<(TaskId, PathBuf)> {
    let entries = files::children(folder).unwrap_or_default().into_iter();
    let candidates =
        entries.map(|entry| if entry.is_dir() { entry.join(IN_A_FOLDER) } else { entry });
    let spec = |path: PathBuf| {
        Some((id_of(path.strip_prefix(folder).ok()?)?, path)).filter(|it| it.1.is_file())
    };
    let mut specs: Vec<_> = candidates.filter_map(spec).collect();
    specs.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(a.as_str(), b.as_str()));
    specs
}

/// The id of the spec at a path within the folder, if that is one.
fn id_of(inside: &Path) -> Option<TaskId> {
    let name = match Vec::from_iter(inside)[..] {
        [folder, file] if file == IN_A_FOLDER => folder,
        [_] if inside.extension()?.eq_ignore_ascii_case("md") => inside.file_stem()?,
        _ => return None,
    };
    let name = name.to_string_lossy();
    let about_specs =
        ["readme", "index", "template", "spec-template", "spec_template", "agents", "claude"];
    let is_spec =
        !name.starts_with(['.', '_']) && !about_specs.contains(&name.to_lowercase().as_str());
    name.parse().ok().filter(|_| is_spec)
}
