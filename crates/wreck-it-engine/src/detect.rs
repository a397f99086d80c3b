//! Finds the check that a project has of its own.

use std::path::{Path, PathBuf};

use wreck_it_host::Result;

use crate::makefile::{self, Makefile};
use crate::tree::{Tree, run_in};

const PYTHON_MARKERS: &[&str] = &[
    "pytest.ini",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "conftest.py",
    "requirements.txt",
];

/// Folders whose tests are not the project's.
const ASIDES: &[&str] =
    &["example", "examples", "node_modules", "samples", "testdata", "third_party", "vendor"];

/// A test command, and the file that gave it away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Detected {
    pub(crate) command: String,
    pub(crate) marker: PathBuf,
    /// Where it runs.
    folder: PathBuf,
}

/// One command that starts in the work directory and runs all of its [`checks`].
pub(crate) fn project_check(tree: &dyn Tree, work_dir: &Path) -> Result<Option<String>> {
    let checks = checks(tree, work_dir)?;
    let starts = std::iter::once(work_dir).chain(checks.iter().map(|it| it.folder.as_path()));
    let steps: Vec<_> =
        checks.iter().zip(starts).map(|(it, from)| run_in(&it.folder, from, &it.command)).collect();
    Ok(Some(steps.join(" && ")).filter(|command| !command.is_empty()))
}

/// Those of the work directory, or else of the nearest folder above it that has any, or else of the
/// projects directly in it.
pub(crate) fn checks(tree: &dyn Tree, work_dir: &Path) -> Result<Vec<Detected>> {
    for folder in work_dir.ancestors() {
        let found = checks_in(tree, folder)?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let mut found = Vec::new();
    for (name, is_dir) in tree.list(work_dir)? {
        if is_dir
            && name.to_str().is_some_and(|name| !name.starts_with('.') && !ASIDES.contains(&name))
        {
            found.extend(checks_in(tree, &work_dir.join(name))?);
        }
    }
    // A stray `test_*.py` makes no project of a folder.
    found.retain(|it| {
        it.command != "pytest" || PYTHON_MARKERS.iter().any(|name| it.marker.ends_with(name))
    });
    Ok(found)
}

fn checks_in(tree: &dyn Tree, folder: &Path) -> Result<Vec<Detected>> {
    let (entries, mut found) = (tree.list(folder)?, Vec::new());
    let has =
        |name: &&str| entries.iter().any(|(entry, is_dir)| !is_dir && entry.as_os_str() == *name);
    let check = |command: &str, marker: &Path| Detected {
        command: command.to_owned(),
        marker: folder.join(marker),
        folder: folder.to_owned(),
    };

    if has(&"Cargo.toml") {
        let manifest = tree.text(&folder.join("Cargo.toml"))?.unwrap_or_default();
        let is_workspace = manifest.lines().any(|line| line.trim_start().starts_with("[workspace"));
        let command = if is_workspace { "cargo test --workspace" } else { "cargo test" };
        found.push(check(command, "Cargo.toml".as_ref()));
    }
    if has(&"package.json")
        && tree.package(folder)?.is_some_and(|package| script(&package, "test").is_some())
    {
        found.push(check(
            &format!("{} test", package_manager(tree, folder)?),
            "package.json".as_ref(),
        ));
    }
    if has(&"go.mod") {
        found.push(check("go test ./...", "go.mod".as_ref()));
    }
    let python_marker = PYTHON_MARKERS.iter().copied().find(has);
    // With no sign of a Python project, tests count only where pytest users usually keep them.
    if (found.is_empty() || python_marker.is_some())
        && let Some(test) = python_test(tree, folder, &entries, python_marker.is_some())?
    {
        found.push(check("pytest", python_marker.map_or(&test, Path::new)));
    }
    // Beside any of those, a make target is usually another way to run it.
    if let Some(name) = makefile::NAMES.iter().copied().find(has).filter(|_| found.is_empty()) {
        let text = tree.text(&folder.join(name))?.unwrap_or_default();
        let target =
            ["test", "check"].into_iter().find(|target| Makefile::parse(&text).has(target));
        found.extend(target.map(|target| check(&format!("make {target}"), name.as_ref())));
    }
    Ok(found)
}

/// A script of a `package.json`. The one that `npm init` writes is none.
pub(crate) fn script<'a>(package: &'a serde_json::Value, name: &str) -> Option<&'a str> {
    package["scripts"][name]
        .as_str()
        .filter(|text| !text.trim().is_empty() && !text.contains("no test specified"))
}

pub(crate) fn package_manager(tree: &dyn Tree, folder: &Path) -> Result<&'static str> {
    for folder in folder.ancestors() {
        let package = tree.package(folder)?.unwrap_or_default();
        for (manager, lock) in
            [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("npm", "package-lock.json")]
        {
            let declared =
                package["packageManager"].as_str().is_some_and(|name| name.starts_with(manager));
            if declared || tree.has(&folder.join(lock))? {
                return Ok(manager);
            }
        }
    }
    Ok("npm")
}

fn python_test(
    tree: &dyn Tree,
    folder: &Path,
    entries: &[(PathBuf, bool)],
    anywhere: bool,
) -> Result<Option<PathBuf>> {
    let is_test = |name: &str| {
        name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py"))
    };
    let named = entries.iter().filter_map(|(name, is_dir)| Some((name.to_str()?, *is_dir)));
    if let Some((name, _)) = named.clone().find(|&(name, is_dir)| !is_dir && is_test(name)) {
        return Ok(Some(name.into()));
    }
    for (name, _) in
        named.filter(|&(name, is_dir)| is_dir && (anywhere || name == "tests" || name == "test"))
    {
        let inner = folder.join(name);
        if let Some(test) = python_test(tree, &inner, &tree.list(&inner)?, true)? {
            return Ok(Some(Path::new(name).join(test)));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Files;

    #[test]
    fn a_projects_own_check_is_found() {
        let real = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
        let placeholder = (
            "package.json",
            r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
        );
        let cases: &[(Files, &str, Option<&str>)] = &[
            (&[("README.md", "")], "", None),
            (&[("Cargo.toml", "[package]"), real], "", Some("cargo test && npm test")),
            (
                &[("api/go.mod", ""), ("web/package.json", real.1), ("examples/go.mod", "")],
                "",
                Some("cd ./api && go test ./... && cd ../web && npm test"),
            ),
            (&[("scripts/test_upload.py", "")], "", None),
            (&[("Cargo.toml", "[workspace]")], "", Some("cargo test --workspace")),
            (&[real], "", Some("npm test")),
            (&[real, ("pnpm-lock.yaml", "")], "", Some("pnpm test")),
            (&[("web/package.json", real.1), ("yarn.lock", "")], "web", Some("yarn test")),
            (&[placeholder], "", None),
            (
                &[placeholder, ("Makefile", "all:\n\ttrue\ntest: all\n\t./t\n")],
                "",
                Some("make test"),
            ),
            (&[("Makefile", "test := 1\nall:\n")], "", None),
            (&[("pyproject.toml", "")], "", None),
            (&[("pyproject.toml", ""), ("src/app/test_app.py", "")], "", Some("pytest")),
            (&[("tests/unit/test_app.py", "")], "", Some("pytest")),
            (&[("go.mod", ""), ("examples/test_client.py", "")], "", Some("go test ./...")),
            (&[("go.mod", ""), ("a/b/c.go", "")], "a/b", Some("cd ../.. && go test ./...")),
        ];
        for (files, work_dir, expected) in cases {
            let found = project_check(files, Path::new(work_dir)).unwrap();
            assert_eq!(found.as_deref(), *expected, "{files:?}");
        }
    }
}
