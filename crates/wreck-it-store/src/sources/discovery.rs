//! Finds the plans that other tools keep in a project.

use std::path::{Path, PathBuf};

use wreck_it_core::{Listing, Problem, StatusChange, Task, TaskSource, text};
use wreck_it_host::files;

use super::{PLAN_FILE, SPECS_FOLDER, Source, is_markdown};

/// Each folder, and the names in it that are a plan, in any case.
const PLACES: &[(&str, &[&str])] = &[
    (
        "",
        &[SPECS_FOLDER, PLAN_FILE, "fix_plan.md", "@fix_plan.md", "TODO.md", "tasks.md", "PRD.md"],
    ),
    (".ralph", &["fix_plan.md", "@fix_plan.md"]),
    (".taskmaster/tasks", &["tasks.json"]),
    ("tasks", &["tasks.json"]),
    ("scripts/ralph", &[]),
];

/// Relative to `work_dir`.
pub(super) fn sources_in(work_dir: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (folder, names) in PLACES {
        for entry in files::children(&work_dir.join(folder)).unwrap_or_default() {
            let name = entry.file_name().unwrap_or_default();
            if names.iter().any(|known| name.eq_ignore_ascii_case(known)) || is_prd(&entry) {
                found.push(Path::new(folder).join(name));
            }
        }
    }
    let is_specs = |path: &PathBuf| work_dir.join(path).is_dir();
    // Many projects have a `specs` folder of tests, or a `PRD.md` of prose beside their real plan.
    found.retain(|path| !is_specs(path) || super::specs::has_any(&work_dir.join(path)));
    if found.iter().any(is_specs) {
        found.retain(|path| path != Path::new(PLAN_FILE));
    }
    let has_tasks = |path: &PathBuf| {
        let source = Source::at(work_dir, path, None, true);
        !is_markdown(path) || !source.format.read(&source.path).is_ok_and(|it| it.tasks.is_empty())
    };
    if found.len() > 1 && found.iter().any(has_tasks) {
        found.retain(has_tasks);
    }
    found
}

fn is_prd(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".json").is_some_and(|stem| stem == "prd" || stem.starts_with("prd-"))
}

pub(super) fn several(found: &[PathBuf]) -> Unreadable {
    let names = text::list(found.iter().map(|path| path.display()), 12);
    Unreadable(Problem::new(
        format!("there are several plans here: {names}"),
        "Choose one with --task-file, or with task_file in .wreck-it/config.toml.",
    ))
}

/// Stands for a choice that cannot be followed. A command that reads no tasks still works.
pub(super) struct Unreadable(pub(super) Problem);

impl TaskSource for Unreadable {
    fn read(&self, _: &Path) -> Result<Listing, Problem> {
        Err(self.0.clone())
    }

    fn write_statuses(&self, _: &Path, _: &[StatusChange]) -> Result<Vec<StatusChange>, Problem> {
        Err(self.0.clone())
    }

    fn append(&self, _: &Path, _: &[Task]) -> Result<(), Problem> {
        Err(self.0.clone())
    }
}
