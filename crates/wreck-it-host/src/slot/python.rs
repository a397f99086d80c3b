//! Makes Python in a slot import the slot's code.
//!
//! An editable install records the checkout's absolute path. Left so, the checks would pass or fail
//! on the user's files whatever the agent did.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use wreck_it_core::Digest;

use super::folders::is_virtual_env;
use super::provisions::version_of;
use crate::process::{self, Program};
use crate::{IoContext, Result, files};

#[derive(Debug, Default)]
pub(super) struct Setup {
    /// The virtual environment whose copy is activated in a slot.
    pub(super) active: Option<PathBuf>,
    /// One outside the checkout that points into it, and its version.
    pub(super) outside: Option<(PathBuf, Digest)>,
    /// Folders of the checkout that an interpreter which cannot be copied, such as the system's or
    /// conda's, imports from. They go first on `PYTHONPATH`.
    pub(super) editable_sources: Vec<PathBuf>,
}

impl Setup {
    /// `inside` are the virtual environments in the checkout that slots get.
    pub(super) async fn survey(root: &Path, subfolder: &Path, inside: &[&Path]) -> Self {
        let work_dir = root.join(subfolder);
        let interpreter = process::find("python3").or_else(|| process::find("python"));
        let in_use = (std::env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter())
            .chain(
                interpreter.iter().filter_map(|python| Some(python.parent()?.parent()?.to_owned())),
            )
            .find(|env| is_virtual_env(env));
        let Some(env) = in_use else {
            let serves_work_dir =
                |env: &&&Path| env.parent().is_some_and(|dir| work_dir.starts_with(dir));
            let nearest =
                inside.iter().filter(serves_work_dir).max_by_key(|env| env.components().count());
            return match (nearest, interpreter) {
                (Some(env), _) => Self { active: Some(env.to_path_buf()), ..Self::default() },
                (None, Some(python)) if is_python_project(root, &work_dir) => {
                    let editable_sources = editable_sources(&site_folders_of(&python).await, root);
                    Self { editable_sources, ..Self::default() }
                }
                _ => Self::default(),
            };
        };
        if inside.contains(&files::resolve(&env).as_path()) {
            Self { active: Some(files::resolve(&env)), ..Self::default() }
        } else if editable_sources(&site_folders_in(&env), root).is_empty() {
            Self::default()
        } else {
            let outside = Some((env.clone(), crate::blocking(|| version_of(&env))));
            Self { active: Some(env), outside, ..Self::default() }
        }
    }
}

/// Whether `program` belongs to a virtual environment that imports code from the checkout.
pub fn imports_from_checkout(program: &Path, root: &Path) -> bool {
    let env = program.ancestors().nth(2).filter(|env| is_virtual_env(env));
    env.is_some_and(|env| !editable_sources(&site_folders_in(env), root).is_empty())
}

fn is_python_project(root: &Path, work_dir: &Path) -> bool {
    let folders = work_dir.ancestors().take_while(|folder| folder.starts_with(root));
    folders
        .flat_map(|folder| ["pyproject.toml", "setup.py"].map(|name| folder.join(name)))
        .any(|file| file.exists())
}

async fn site_folders_of(python: &Path) -> Vec<PathBuf> {
    let script =
        "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";
    let output = Program::new(python).args(["-c", script]).output().await;
    output
        .map(|output| output.stdout.lines().map(crate::git::path_from).collect())
        .unwrap_or_default()
}

fn site_folders_in(env: &Path) -> Vec<PathBuf> {
    let versions = files::children(&env.join("lib")).unwrap_or_default();
    versions.iter().map(|version| version.join("site-packages")).collect()
}

/// The files through which installers point Python at code elsewhere.
fn pointer_files(site_folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let is_pointer = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_finder = name.starts_with('_') && name.contains("editable") && name.ends_with(".py");
        is_finder || name.ends_with(".pth") || name.ends_with(".egg-link")
    };
    site_folders
        .iter()
        .flat_map(|folder| files::children(folder).unwrap_or_default())
        .filter(is_pointer)
}

fn editable_sources(site_folders: &[PathBuf], root: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for file in pointer_files(site_folders) {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        // A path file lists folders to search. A finder quotes the packages themselves.
        let listed = text.lines().map(|line| Path::new(line.trim()));
        let quoted =
            text.split(['\'', '"']).skip(1).filter_map(|package| Path::new(package).parent());
        sources
            .extend(listed.chain(quoted).filter(|dir| dir.starts_with(root)).map(Path::to_owned));
    }
    sources.dedup();
    sources
}

/// Rewrites the paths in a copied virtual environment. Each move is from one folder to another.
pub(super) fn repoint(env: &Path, moves: &[(&Path, PathBuf)]) -> Result<()> {
    let old_paths = moves.iter().map(|(from, _)| from.as_os_str().as_bytes());
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(old_paths);
    let finder = finder.map_err(std::io::Error::other).doing("repoint", env)?;
    let site_folders = site_folders_in(env);
    let scripts = files::children(&env.join("bin"))?.into_iter();
    for file in scripts
        .chain(pointer_files(&site_folders))
        .filter(|file| file.is_file() && !file.is_symlink())
    {
        let old = std::fs::read(&file).doing("read", &file)?;
        if old.contains(&0) {
            continue;
        }
        let mut new = Vec::new();
        finder.replace_all_with_bytes(&old, &mut new, |found, text, new| {
            let next = old.get(found.end());
            let name_goes_on =
                next.is_some_and(|next| next.is_ascii_alphanumeric() || b"-_.".contains(next));
            new.extend(if name_goes_on {
                text
            } else {
                moves[found.pattern()].1.as_os_str().as_bytes()
            });
            true
        });
        if new != old {
            std::fs::write(&file, with_safe_shebang(new, env)).doing("write", &file)?;
        }
    }
    Ok(())
}

/// A `#!` line cannot hold a space or a long path. This form, which the shell and Python both read,
/// can.
fn with_safe_shebang(script: Vec<u8>, env: &Path) -> Vec<u8> {
    let interpreter = [b"#!", env.as_os_str().as_bytes(), b"/bin/python"].concat();
    match script.split_once_str("\n") {
        Some((first, rest))
            if first.starts_with(&interpreter)
                && (first.len() > 127 || interpreter.contains(&b' ')) =>
        {
            [&b"#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"[..], rest].concat()
        }
        _ => script,
    }
}
