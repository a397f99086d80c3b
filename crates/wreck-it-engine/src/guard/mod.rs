//! The guard: an agent may not move the goalposts, or commit what must stay out of history.

mod definitions;
mod languages;
mod leaks;
mod runners;
pub(crate) mod shell;
mod suites;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use wreck_it_core::{CommitId, Setback, SetbackKind, Task, text};
use wreck_it_host::git::{Change, has_conflict_markers};
use wreck_it_host::slot::Slot;
use wreck_it_host::{Patterns, Result, files};

use self::definitions::Reach;
pub(crate) use self::suites::is_code;
use crate::detect;
use crate::tree::{Commit, Tree};
use crate::workshop::Workshop;

/// Files from which hook managers take what their hooks do.
const HOOK_SETTINGS: &[&str] = &[".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"];

/// Why a change is sent back.
pub(crate) struct Objection {
    pub(crate) setback: Setback,
    /// Files that the next attempt gets back as they were.
    pub(crate) undo: Vec<PathBuf>,
}

/// One file's text before and after. It is empty where there is no file.
struct Edit<'a> {
    path: &'a Path,
    old: String,
    new: String,
}

/// One task's change to `base`.
pub(crate) struct Inspection<'a> {
    pub(crate) shop: &'a Workshop,
    pub(crate) slot: &'a Slot,
    pub(crate) task: &'a Task,
    pub(crate) base: &'a CommitId,
    pub(crate) draft: &'a CommitId,
    pub(crate) changes: &'a [Change],
    pub(crate) later_checks: &'a BTreeSet<String>,
}

impl Inspection<'_> {
    pub(crate) async fn objection(&self) -> Result<Option<Objection>> {
        let allowed = Patterns::new(&self.task.may_edit, &self.shop.subfolder)?;
        let mut moved = self.moved_goalposts()?;
        moved.retain(|path, _| !allowed.cover(path, false));
        if !moved.is_empty() {
            let advice = "Those files have been put back. Make the checks pass as they stand. \
                          (If the task is meant to change them, a person can list them in its `may_edit`.)";
            let undo = moved.keys().cloned().collect();
            return Ok(Some(object("the change alters the checks", moved, advice, undo)));
        }
        let mut weakened = self.weakened_tests()?;
        weakened.retain(|path, _| !allowed.cover(path, false));
        if !weakened.is_empty() {
            let advice = "Restore those tests (see `git diff HEAD`) and make them pass, or correct what they expect \
                          if the task changes that. (If the task is meant to remove them, a person can list the \
                          files in its `may_edit`.)";
            let gone = self
                .changes
                .iter()
                .filter(|change| !change.exists && weakened.contains_key(&change.path));
            let undo = gone.map(|change| change.path.clone()).collect();
            return Ok(Some(object("the change weakens the tests", weakened, advice, undo)));
        }
        let markers = self.leftover_markers(&allowed)?;
        if !markers.is_empty() {
            let advice = "Resolve each conflict, keeping what both sides meant, and remove the markers. \
                 (Markers that are meant as an example can be indented.)";
            return Ok(Some(object("a conflict is unresolved", markers, advice, Vec::new())));
        }
        let lifted = self.lifted_ignores().await?;
        if !lifted.is_empty() {
            let advice =
                "Those files have been put back. Add to them, and keep the lines that they have.";
            let undo = lifted.keys().cloned().collect();
            return Ok(Some(object("git would stop ignoring secrets", lifted, advice, undo)));
        }
        let leaks = self.leaked_secrets().await?;
        let advice = "Take the value out of those files, and read it from the environment instead.";
        Ok((!leaks.is_empty())
            .then(|| object("the change would commit a secret", leaks, advice, Vec::new())))
    }

    fn moved_goalposts(&self) -> Result<BTreeMap<PathBuf, String>> {
        let Workshop { repo, subfolder, config, protect, .. } = self.shop;
        let (old, new) = (Commit(repo, self.base), Commit(repo, self.draft));
        let check = self.shop.project_check(self.base)?;
        let own = check
            .iter()
            .chain(self.task.users_verify())
            .map(|command| (command.as_str(), Reach::Direct));
        let others = self.later_checks.iter().map(|command| (command.as_str(), Reach::Indirect));
        let mut moved = definitions::altered(own.chain(others), subfolder, &old, &new)?;
        if config.verify_command.is_none() {
            // This task would still face the old checks, but every later one the new.
            let after = detect::checks(&new, subfolder)?;
            for before in detect::checks(&old, subfolder)? {
                let is_kept = after.iter().any(|after| after.command.starts_with(&before.command));
                let is_marker = |change: &&Change| {
                    after.iter().chain([&before]).any(|it| it.marker == change.path)
                };
                if let Some(change) = self.changes.iter().find(is_marker).filter(|_| !is_kept) {
                    let why = format!("`{}` would no longer be the check", before.command);
                    moved.entry(change.path.clone()).or_insert(why);
                }
            }
        }
        let hooks = self.tracked_hooks()?;
        for Change { path, existed, .. } in self.changes {
            if protect.cover(path, false) {
                moved.insert(path.clone(), "a protected file".to_owned());
            } else if hooks.iter().any(|hook| path.starts_with(hook))
                || *existed && HOOK_SETTINGS.iter().any(|name| path == Path::new(name))
            {
                moved.insert(path.clone(), "a git hook".to_owned());
            }
        }
        Ok(moved)
    }

    fn weakened_tests(&self) -> Result<BTreeMap<PathBuf, String>> {
        let (old, new) = (Commit(&self.shop.repo, self.base), Commit(&self.shop.repo, self.draft));
        let mut edits = Vec::new();
        for Change { path, .. } in
            self.changes.iter().filter(|it| is_code(&it.path) || runners::is_setting(&it.path))
        {
            let (old, new) =
                (old.text(path)?.unwrap_or_default(), new.text(path)?.unwrap_or_default());
            edits.push(Edit { path, old, new });
        }
        let mut weakened = suites::weakened(&edits);
        // A project's first check may leave out what it likes.
        if !edits.is_empty() && self.shop.project_check(self.base)?.is_some() {
            weakened.extend(
                edits
                    .iter()
                    .filter_map(|edit| Some((edit.path.to_owned(), runners::narrowing(edit)?))),
            );
        }
        Ok(weakened)
    }

    /// The files and folders in the repository from which git runs hooks.
    fn tracked_hooks(&self) -> Result<Vec<PathBuf>> {
        let repo = &self.shop.repo;
        // Husky points git at `.husky/_`, whose scripts run those one level up.
        let folder = repo
            .hooks_dir
            .parent()
            .filter(|_| repo.hooks_dir.ends_with("_"))
            .unwrap_or(&repo.hooks_dir);
        let linked = files::children(&repo.hooks_dir)?.into_iter().filter(|hook| hook.is_symlink());
        let places = linked.map(|hook| files::resolve(&hook)).chain([folder.to_owned()]);
        let inside =
            places.filter_map(|place| Some(place.strip_prefix(&repo.root).ok()?.to_owned()));
        Ok(inside.filter(|place| place != Path::new("")).collect())
    }

    fn leftover_markers(&self, allowed: &Patterns) -> Result<BTreeMap<PathBuf, String>> {
        let mut found = BTreeMap::new();
        for Change { path, .. } in
            self.changes.iter().filter(|change| !allowed.cover(&change.path, false))
        {
            let marked = |commit| {
                self.shop
                    .repo
                    .read(commit, path)
                    .map(|file| has_conflict_markers(&file.unwrap_or_default()))
            };
            if marked(self.draft)? && !marked(self.base)? {
                found.insert(path.clone(), "conflict markers".to_owned());
            }
        }
        Ok(found)
    }
}

fn object(
    what: &str,
    files: BTreeMap<PathBuf, String>,
    advice: &str,
    undo: Vec<PathBuf>,
) -> Objection {
    let files = files.iter().map(|(path, part)| format!("{} ({part})", path.display()));
    let reason = format!("sent back, because {what}: {}", text::list(files, 5));
    Objection { setback: Setback::new(SetbackKind::Guard, reason).with_detail(advice), undo }
}
