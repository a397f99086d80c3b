//! Decides when a project's dependencies have to be installed, and how it installs them.

use std::path::{Path, PathBuf};

use wreck_it_host::Result;
use wreck_it_host::process::quote;

use crate::detect::package_manager;
use crate::tree::{Tree, run_in};

const NODE_LOCKS: &[&str] =
    &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"];
const NODE_KEYS: &[&str] = &[
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
    "workspaces",
];
const OTHER_MANIFESTS: &[&str] = &[
    "package.json",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "Pipfile",
    "Pipfile.lock",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "Gemfile",
    "Gemfile.lock",
    "composer.json",
    "composer.lock",
    "mix.exs",
    "mix.lock",
];

pub(crate) fn is_manifest(path: &Path) -> bool {
    let name = name_of(path);
    NODE_LOCKS.contains(&name) || OTHER_MANIFESTS.contains(&name) || is_requirements(name)
}

fn is_requirements(name: &str) -> bool {
    name.starts_with("requirements") && name.ends_with(".txt")
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Works out a project's own install. Cargo and Go fetch as they build, and so have none.
pub(crate) struct Installer<'a> {
    /// The files that the installed dependencies suit, if any are installed.
    pub(crate) old: Option<&'a dyn Tree>,
    pub(crate) new: &'a dyn Tree,
    pub(crate) work_dir: &'a Path,
    /// Python packages are only ever installed into a virtual environment.
    pub(crate) virtual_env: Option<&'a Path>,
}

impl Installer<'_> {
    /// One command, starting in the work directory, for all of these changed manifests.
    pub(crate) fn command(&self, manifests: &[PathBuf]) -> Result<Option<String>> {
        let mut commands = Vec::new();
        for manifest in manifests {
            let folder = manifest.parent().unwrap_or(Path::new(""));
            let install = match name_of(manifest) {
                name if name == "package.json" || NODE_LOCKS.contains(&name) => {
                    self.node(folder, name)?
                }
                name if self.work_dir.starts_with(folder) && self.new.has(manifest)? => {
                    self.python(folder, name)?.map(|command| (folder, command))
                }
                _ => None,
            };
            let command = install.map(|(folder, command)| run_in(folder, self.work_dir, &command));
            commands.extend(command.filter(|command| !commands.contains(command)));
        }
        Ok(match &commands[..] {
            [] => None,
            [only] => Some(only.clone()),
            several => Some(format!("({})", several.join(") && ("))),
        })
    }

    fn node<'p>(&self, folder: &'p Path, changed: &str) -> Result<Option<(&'p Path, String)>> {
        let dependencies = |tree: Option<&dyn Tree>| -> Result<Vec<_>> {
            let package =
                tree.map(|tree| tree.package(folder)).transpose()?.flatten().unwrap_or_default();
            let listed = |key: &&str| {
                package.get(key).filter(|list| **list != serde_json::json!({})).cloned()
            };
            Ok(NODE_KEYS.iter().map(listed).collect())
        };
        let needs_none =
            changed == "package.json" && dependencies(self.old)? == dependencies(Some(self.new))?;
        if needs_none || self.new.package(folder)?.is_none() {
            return Ok(None);
        }
        // A package is installed from the folder of its lock file. One that has none and is not the
        // project being worked on is probably a test's fixture.
        let mut root = self.work_dir.starts_with(folder).then_some(folder);
        for above in folder.ancestors() {
            if self.new.list(above)?.iter().any(|(name, _)| NODE_LOCKS.contains(&name_of(name))) {
                root = Some(above);
                break;
            }
        }
        let command = match package_manager(self.new, folder)? {
            "npm" => "npm install --no-save --no-audit --no-fund".to_owned(),
            other => format!("{other} install"),
        };
        Ok(root.map(|root| (root, command)))
    }

    fn python(&self, folder: &Path, changed: &str) -> Result<Option<String>> {
        let Some(env) = self.virtual_env else { return Ok(None) };
        let dependencies = |tree: &dyn Tree| -> Result<_> {
            let text = tree.text(&folder.join("pyproject.toml"))?.unwrap_or_default();
            let file: serde_json::Value = toml::from_str(&text).unwrap_or_default();
            let parts = [
                "/project/dependencies",
                "/project/optional-dependencies",
                "/dependency-groups",
                "/tool/poetry",
            ];
            Ok(parts.map(|part| file.pointer(part).cloned()))
        };
        if changed == "pyproject.toml"
            && self.old.map(dependencies).transpose()? == Some(dependencies(self.new)?)
        {
            return Ok(None);
        }
        let pip = if env.join("bin/pip").exists() { "python -m pip" } else { "uv pip" };
        Ok(match changed {
            _ if is_requirements(changed) => Some(format!("{pip} install -r {}", quote(changed))),
            "pyproject.toml" | "uv.lock" if self.new.has(&folder.join("uv.lock"))? => {
                Some("uv sync --active --inexact".to_owned())
            }
            "pyproject.toml" | "poetry.lock" if self.new.has(&folder.join("poetry.lock"))? => {
                Some("poetry install".to_owned())
            }
            "pyproject.toml" | "setup.py" => Some(format!("{pip} install -e .")),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Files;

    #[test]
    fn only_a_change_of_dependencies_calls_for_an_install() {
        const NPM: &str = "npm install --no-save --no-audit --no-fund";
        let needs = r#"{"dependencies": {"left-pad": "1"}}"#;
        let old: Files = &[
            ("package.json", r#"{"version": "1"}"#),
            ("pyproject.toml", "[project]\ndependencies = []"),
        ];
        let cases: &[(Files, Option<&str>)] = &[
            (&[("package.json", r#"{"version": "2", "dependencies": {}}"#)], None),
            (&[("package.json", needs), ("package-lock.json", "")], Some(NPM)),
            (
                &[("web/package.json", needs), ("web/yarn.lock", "")],
                Some("cd ./web && yarn install"),
            ),
            (&[("fixtures/package.json", needs)], None),
            (&[("pyproject.toml", "[project]\ndependencies = []\n[tool.ruff]")], None),
            (
                &[("pyproject.toml", "[project]\ndependencies = ['six']")],
                Some("uv pip install -e ."),
            ),
            (&[("Cargo.toml", "")], None),
            (
                &[("package.json", needs), ("requirements.txt", "six")],
                Some(
                    "(npm install --no-save --no-audit --no-fund) && (uv pip install -r requirements.txt)",
                ),
            ),
        ];
        for (new, expected) in cases {
            let installer = Installer {
                old: Some(&old),
                new,
                work_dir: Path::new(""),
                virtual_env: Some(Path::new("env")),
            };
            let manifests: Vec<PathBuf> = new.iter().map(|(path, _)| path.into()).collect();
            assert_eq!(installer.command(&manifests).unwrap().as_deref(), *expected, "{new:?}");
        }
    }
}
