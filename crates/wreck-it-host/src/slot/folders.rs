//! Tells apart the kinds of folder that tools make and git does not track.

use std::path::Path;

/// Recognised even where `.gitignore` forgets them.
const DEPENDENCIES: &[&str] = &["node_modules", "bower_components"];
/// These hold dependencies when they are ignored, and are ordinary source when they are not.
const DEPENDENCIES_IF_IGNORED: &[&str] = &["vendor", ".yarn", ".bundle", "deps", "Pods"];

const BUILD_OUTPUT: &[&str] = &[
    "target",
    "build",
    "_build",
    ".build",
    "dist",
    "out",
    "obj",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".gradle",
    ".zig-cache",
    ".stack-work",
    "dist-newstyle",
    ".tox",
    ".nox",
];

/// In a JavaScript package.
const BUNDLES: &[&str] = &["build", "dist", "out"];
const PROJECT_FILES: &[&str] = &[
    ".git",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "Makefile",
    "CMakeLists.txt",
    "build.gradle",
    "build.gradle.kts",
    "pom.xml",
    "mix.exs",
    "build.zig",
    "Package.swift",
];

/// Never source, and not safe to keep: Python takes cached bytecode for current if the file has the
/// same length and was written in the same second.
const SCRAPS: &[&str] = &["__pycache__", ".pytest_cache", ".DS_Store"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Folder {
    Dependencies,
    BuildOutput,
    /// Build output that nothing compares with its source, so that tests could pass on old code.
    Bundle,
    Scraps,
}

impl Folder {
    /// What `path` is, given whether git ignores it. `None` for anything that may be source.
    pub(super) fn at(path: &Path, ignored: bool) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        if SCRAPS.contains(&name) {
            Some(Self::Scraps)
        } else if !path.is_dir() {
            None
        } else if DEPENDENCIES.contains(&name)
            || is_virtual_env(path)
            || ignored && (DEPENDENCIES_IF_IGNORED.contains(&name) || name.ends_with(".egg-info"))
        {
            Some(Self::Dependencies)
        } else if ignored && BUNDLES.contains(&name) && path.with_file_name("package.json").exists()
        {
            Some(Self::Bundle)
        } else if ignored && BUILD_OUTPUT.contains(&name) && is_in_project_root(path)
            || path.join("CACHEDIR.TAG").is_file()
        {
            Some(Self::BuildOutput)
        } else {
            None
        }
    }
}

/// `src/build` is source, even where a pattern that was meant for `build` ignores it.
fn is_in_project_root(path: &Path) -> bool {
    PROJECT_FILES.iter().any(|name| path.with_file_name(name).exists())
}

pub(super) fn is_virtual_env(path: &Path) -> bool {
    path.join("pyvenv.cfg").is_file()
}

/// A relative path and the folders above it, outermost first.
pub(super) fn from_the_top(path: &Path) -> impl Iterator<Item = &Path> {
    let levels: Vec<&Path> =
        path.ancestors().filter(|level| !level.as_os_str().is_empty()).collect();
    levels.into_iter().rev()
}
