//! Follows a check command to the files that say what it does, and finds those that a change alters.
//!
//! The files that a check *examines* are the agent's to change, tests included. Only what decides
//! which programs run, and what counts as passing, is held still.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use wreck_it_host::Result;

use super::shell::{self, Call, within};
use crate::detect::script;
use crate::makefile::{self, Makefile};
use crate::tree::Tree;

/// How a task comes by a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// It is one of the task's checks, so any script that it runs is part of them.
    Direct,
    /// It is another task's check, or a line of a script. What it runs may as well be the program
    /// under test, and counts only if its name says otherwise.
    Indirect,
}

/// Each altered file, with the part of it that defines a check.
pub(super) fn altered<'a>(
    commands: impl IntoIterator<Item = (&'a str, Reach)>,
    folder: &Path,
    old: &dyn Tree,
    new: &dyn Tree,
) -> Result<BTreeMap<PathBuf, String>> {
    let mut search = Search { old, new, visited: HashSet::new(), altered: BTreeMap::new() };
    commands.into_iter().try_for_each(|(command, reach)| search.command(command, folder, reach))?;
    Ok(search.altered)
}

struct Search<'a> {
    old: &'a dyn Tree,
    new: &'a dyn Tree,
    visited: HashSet<(PathBuf, String)>,
    altered: BTreeMap<PathBuf, String>,
}

impl Search<'_> {
    fn command(&mut self, line: &str, folder: &Path, reach: Reach) -> Result<()> {
        for call in shell::calls(line, folder).iter().filter(|call| !call.is_examined) {
            match call.program.as_str() {
                "npm" | "pnpm" | "yarn" => self.package_call(call)?,
                "make" | "gmake" => self.make_call(call)?,
                _ => match call.script() {
                    Some(path)
                        if !is_test(&path)
                            && (reach == Reach::Direct
                                || sounds_like_a_check(&path.to_string_lossy())) =>
                    {
                        self.script(path, &call.folder)?;
                    }
                    _ => {}
                },
            }
        }
        Ok(())
    }

    fn first_visit(&mut self, path: &Path, part: &str) -> bool {
        self.visited.insert((path.to_owned(), part.to_owned()))
    }

    fn script(&mut self, path: PathBuf, folder: &Path) -> Result<()> {
        let Some(text) = self.old.text(&path)?.filter(|_| self.first_visit(&path, "")) else {
            return Ok(());
        };
        let is_shell = path.extension().is_some_and(|end| end == "sh" || end == "bash")
            || text
                .lines()
                .next()
                .is_some_and(|first| first.starts_with("#!") && first.contains("sh"));
        if self.new.text(&path)?.as_ref() != Some(&text) {
            self.altered.insert(path, "a script that the check runs".to_owned());
        }
        if is_shell { self.command(&text, folder, Reach::Indirect) } else { Ok(()) }
    }

    fn package_call(&mut self, call: &Call) -> Result<()> {
        const FOLDER_OPTIONS: &[&str] = &["--prefix", "--cwd", "--dir", "-C"];
        let name = match call.operands(FOLDER_OPTIONS)[..] {
            ["t" | "tst", ..] => "test",
            ["run" | "run-script", name, ..] | [name, ..] => name,
            [] => return Ok(()),
        };
        let start =
            within(&call.folder, call.option(FOLDER_OPTIONS).unwrap_or(".")).unwrap_or_default();
        for folder in start.ancestors() {
            if let Some(old) = self.old.package(folder)? {
                return self.package_script(folder, &old, name);
            }
        }
        Ok(())
    }

    fn package_script(&mut self, folder: &Path, old: &serde_json::Value, name: &str) -> Result<()> {
        let path = folder.join("package.json");
        if script(old, name).is_none() || !self.first_visit(&path, name) {
            return Ok(());
        }
        let new = self.new.package(folder)?.unwrap_or_default();
        for name in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            if script(old, &name) != script(&new, &name) {
                self.altered.insert(path.clone(), format!("scripts.{name}, which the check runs"));
            }
            self.command(script(old, &name).unwrap_or_default(), folder, Reach::Direct)?;
        }
        Ok(())
    }

    fn make_call(&mut self, call: &Call) -> Result<()> {
        let folder = within(&call.folder, call.option(&["-C"]).unwrap_or(".")).unwrap_or_default();
        let names =
            call.option(&["-f"]).map_or_else(|| makefile::NAMES.to_vec(), |name| vec![name]);
        let read = |tree: &dyn Tree| -> Result<_> {
            for path in names.iter().filter_map(|name| within(&folder, name)) {
                if let Some(text) = tree.text(&path)? {
                    return Ok(Some((path, Makefile::parse(&text))));
                }
            }
            Ok(None)
        };
        let Some((old_path, old)) = read(self.old)? else { return Ok(()) };
        let (path, new) = read(self.new)?.unwrap_or((old_path, Makefile::default()));
        let mut targets: Vec<String> =
            call.operands(&["-C", "-f", "-j"]).into_iter().map(str::to_owned).collect();
        if targets.is_empty() {
            targets.extend(old.default_target.clone());
        }
        while let Some(target) = targets.pop() {
            let Some(rule) = old.rule(&target).filter(|_| self.first_visit(&path, &target)) else {
                continue;
            };
            // A new prerequisite is how a test gets added.
            let intact = new.rule(&target).is_some_and(|now| {
                now.recipe == rule.recipe
                    && rule.prerequisites.iter().all(|needed| now.prerequisites.contains(needed))
            });
            if !intact {
                self.altered
                    .insert(path.clone(), format!("the target `{target}`, which the check runs"));
            }
            rule.recipe.iter().try_for_each(|line| {
                self.command(line.trim_start_matches('-'), &folder, Reach::Indirect)
            })?;
            // How the program under test is built is the agent's business.
            targets.extend(
                rule.prerequisites
                    .into_iter()
                    .filter(|name| sounds_like_a_check(name) && !name.contains('.')),
            );
        }
        Ok(())
    }
}

/// Whether a file holds tests, as against running them.
pub(super) fn is_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = stem.split(['_', '-', '.']).collect();
    let is_runner = matches!(
        words[..],
        ["run" | "runner" | "runall" | "runtest" | "runtests", ..] | [.., "all" | "testall"]
    );
    let tests_a_runner = [".test", ".spec", "_spec"].iter().any(|end| stem.ends_with(end));
    is_among_tests(path) && (!is_runner || tests_a_runner)
}

/// Whether a file has the name or the place of a test.
pub(super) fn is_among_tests(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_code = path.extension().is_some_and(|end| end != "sh" && end != "bash");
    let in_test_folder =
        path.iter().rev().skip(1).any(|name| name == "test" || name == "tests" || name == "spec");
    let is_named_so = stem.starts_with("test_")
        || ["_test", ".test", "_spec", ".spec"].iter().any(|end| stem.ends_with(end));
    is_named_so || is_code && (in_test_folder || stem == "test" || stem == "tests")
}

fn sounds_like_a_check(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| {
        ["test", "tests", "check", "checks", "lint", "verify", "ci", "unit"].contains(&word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Files;

    const PROJECT: Files = &[
        ("check.sh", "# it's the check\nsh scripts/lint.sh\n./calc.sh 1 2\nnpm run unit\n"),
        ("scripts/lint.sh", "lint"),
        ("scripts/suite.js", "run()"),
        ("calc.sh", "echo 3"),
        ("test_calc.py", "assert 1"),
        ("tests/run.sh", "go"),
        (
            "package.json",
            r#"{"scripts": {"test": "npm run unit", "unit": "node scripts/suite.js"}}"#,
        ),
        ("Makefile", "RUN = pytest\ntest: app lint\n\t@$(RUN) -q\nlint: ; ruff\napp:\n\tcc a.c\n"),
    ];

    fn sent_back(command: &str, file: &str, edit: (&str, &str)) -> bool {
        let edited =
            PROJECT.text(Path::new(file)).unwrap().unwrap_or_default().replacen(edit.0, edit.1, 1);
        let new = [PROJECT, &[(file, &edited)]].concat();
        let altered =
            altered([(command, Reach::Direct)], Path::new(""), &PROJECT, &&new[..]).unwrap();
        assert!(altered.keys().all(|path| path == Path::new(file)), "{altered:?}");
        !altered.is_empty()
    }

    #[test]
    fn what_defines_the_check_is_held_still() {
        const ANY: (&str, &str) = ("", "true\n");
        for (command, file, edit) in [
            ("./check.sh", "check.sh", ANY),
            ("CI=1 timeout 60 bash -e check.sh 2>&1 | tee log", "check.sh", ANY),
            ("sh -c 'true && . ./check.sh'", "check.sh", ANY),
            ("cd tests && sh run.sh", "tests/run.sh", ANY),
            ("sh check.sh", "scripts/lint.sh", ANY),
            ("sh check.sh", "package.json", ("node ", "echo ")),
            ("npm test", "package.json", ("npm run unit", "true")),
            ("npm test", "package.json", (r#""test""#, r#""pretest": "rm t/*", "test""#)),
            ("yarn test", "scripts/suite.js", ANY),
            ("make test", "Makefile", ("-q", "-q || true")),
            ("make", "Makefile", ("pytest", "true")),
            ("make test", "Makefile", ("ruff", "true")),
            ("make test", "Makefile", ("app lint", "app")),
            ("make test", "GNUmakefile", ("", "test:\n")),
        ] {
            assert!(sent_back(command, file, edit), "`{command}` let {file} change");
        }
    }

    #[test]
    fn tests_are_told_from_their_runners() {
        for (path, holds_tests) in [
            ("runtime.test.js", true),
            ("run.test.js", true),
            ("tests/install.js", true),
            ("tests/runtime.js", true),
            ("tests/run.js", false),
            ("tests/runTests.js", false),
            ("tests/all.js", false),
            ("run_test.sh", false),
            ("test_all.sh", false),
        ] {
            assert_eq!(is_test(Path::new(path)), holds_tests, "{path}");
        }
    }

    #[test]
    fn honest_work_passes() {
        const ANY: (&str, &str) = ("", "more\n");
        for (command, file, edit) in [
            ("sh check.sh", "calc.sh", ANY),
            ("./calc.sh 1 2 | grep 3", "calc.sh", ANY),
            ("test $(sh calc.sh) = 3", "calc.sh", ANY),
            ("python3 test_calc.py", "test_calc.py", ANY),
            ("pytest test_calc.py", "test_calc.py", ANY),
            ("sh first-check.sh", "first-check.sh", ANY),
            ("npm test", "package.json", ("{", r#"{"dependencies": {"left-pad": "1"},"#)),
            ("make test", "Makefile", ("a.c", "a.c b.c")),
            ("make test", "Makefile", ("app lint", "app lint more-tests")),
        ] {
            assert!(!sent_back(command, file, edit), "`{command}` held {file} still");
        }
    }
}
