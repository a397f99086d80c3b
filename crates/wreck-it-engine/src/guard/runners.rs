//! Finds a change to a test runner's settings that leaves tests out.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use super::Edit;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// Whatever it names is not run.
    Excludes,
    /// Only what it names is run.
    Selects,
}

/// How the names of some files start, a setting in them, and what that does.
type Rule = (&'static [&'static str], &'static str, Effect);

const RULES: &[Rule] = &[
    (
        PYTEST,
        r"ADDOPTS(?:--ignore(?:-glob)?|--deselect|[\s=\x22']-[km])(?:[\x22'],\s*|[ =]+)(?:\x22[^\x22]*\x22|'[^']*'|\S+)|--collect-only",
        Effect::Excludes,
    ),
    (PYTEST, r"norecursedirs\s*=VALUE", Effect::Excludes),
    (
        PYTEST,
        r"(?:testpaths|python_files|python_functions|python_classes)\s*=VALUE",
        Effect::Selects,
    ),
    (
        &["conftest.py"],
        r"collect_ignore(?:_glob)?\b[^=(\n]*[=(]VALUE|def pytest_ignore_collect",
        Effect::Excludes,
    ),
    (
        &["conftest.py"],
        r"HOOK(?m)^[^#\n]*(?:\bitems(?:\[.*:.*\]\s*=|\.(?:remove|pop|clear)\()|\bdel items|(?:mark\.|pytest\.|add_marker\(.*)(?:skip|xfail)).*",
        Effect::Excludes,
    ),
    (JEST, r"(?:testPathIgnorePatterns|testNamePattern)\W?\s*:VALUE", Effect::Excludes),
    (JEST, r"(?:testMatch|testRegex)\W?\s*:VALUE", Effect::Selects),
    (VITEST, r"\btest\s*:\s*\{[^{}]*?\bexclude\s*:VALUE", Effect::Excludes),
    (VITEST, r"\btest\s*:\s*\{[^{}]*?\binclude\s*:VALUE", Effect::Selects),
    (MOCHA, r"\b(?:ignore|exclude|grep|fgrep)\W?\s*:VALUE", Effect::Excludes),
    (MOCHA, r"\bspec\W?\s*:VALUE", Effect::Selects),
    (
        &["Cargo.toml"],
        r"\[(?:lib|\[test\])\][^\[]*?\btest\s*=\s*false|autotests\s*=\s*false",
        Effect::Excludes,
    ),
    (&[".npmrc"], r"script-shell\s*=VALUE", Effect::Excludes),
    (&["nextest.toml"], r"default-filter\s*=VALUE", Effect::Excludes),
    (&["audit.toml"], r"(?:ignore|severity_threshold)\s*=VALUE", Effect::Excludes),
];
const PYTEST: &[&str] =
    &["pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"];
const JEST: &[&str] = &["jest.config.", "package.json"];
const VITEST: &[&str] = &["vitest.config.", "vite.config."];
const MOCHA: &[&str] = &[".mocharc."];

/// A list in brackets, or the rest of the line.
const VALUE: &str = r"\s*(?P<value>\[[^\]]*\]|.*)";

/// A setting that starts with one of these names is looked for only in that part of the file.
const PARTS: &[(&str, &str)] = &[
    (
        "ADDOPTS",
        r#"(?mR)^[ \t]*addopts\s*=[ \t]*(?:"""(?s:.*?)"""|'''(?s:.*?)'''|\[(?s:.*?)\][ \t]*(?:#.*)?$|["'].*|.*(?:\r?\n[ \t]+.*)*)"#,
    ),
    ("HOOK", r"def pytest_collection_modifyitems.*(?:\s*\n[ \t)#].*)*"),
];

pub(super) fn is_setting(path: &Path) -> bool {
    rules_for(path).next().is_some()
}

fn rules_for(path: &Path) -> impl Iterator<Item = &'static Rule> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    RULES.iter().filter(move |(files, ..)| files.iter().any(|start| name.starts_with(start)))
}

/// What the edit does to the tests that run, if that is to narrow them.
pub(super) fn narrowing(Edit { path, old, new }: &Edit) -> Option<String> {
    let [old, new] = [old, new].map(|text| pytests_part(path, text));
    rules_for(path).find_map(|&(_, setting, effect)| {
        let (setting, [old, new]) = within_part(setting, [old, new]);
        let setting = Regex::new(&setting.replace("VALUE", VALUE)).expect("the rules are valid");
        let (before, after) = (named_by(&setting, old), named_by(&setting, new));
        let culprit = match effect {
            Effect::Excludes => {
                after.difference(&before).find(|word| !is_no_test(word) && !only_reorders(word))
            }
            // A first choice of a folder or a pattern is how a project says where its tests are.
            Effect::Selects if before.is_empty() => after
                .iter()
                .find(|word| word.contains('.') && !word.contains(['*', '\\']) && word.len() > 2),
            Effect::Selects => before.difference(&after).next().filter(|_| {
                !after.is_empty()
                    && !after.iter().any(|word| word.contains('*') && !before.contains(word))
            }),
        };
        Some(format!("a setting that narrows what is checked: {}", culprit?))
    })
}

fn within_part<'a>(setting: &'a str, texts: [&'a str; 2]) -> (&'a str, [&'a str; 2]) {
    for (name, part) in PARTS {
        if let Some(setting) = setting.strip_prefix(name) {
            let part = Regex::new(part).expect("the parts are valid");
            return (setting, texts.map(|text| part.find(text).map_or("", |part| part.as_str())));
        }
    }
    (setting, texts)
}

/// Other tools share pytest's files, and have settings of the same names.
fn pytests_part<'a>(path: &Path, text: &'a str) -> &'a str {
    if !PYTEST.iter().any(|name| path.ends_with(name)) {
        return text;
    }
    let start =
        ["[tool.pytest", "[tool:pytest]", "[pytest]"].iter().find_map(|heading| text.find(heading));
    start.and_then(|start| text[start..].split("\n[").next()).unwrap_or_default()
}

fn named_by<'a>(setting: &Regex, text: &'a str) -> BTreeSet<&'a str> {
    let words = setting.captures_iter(text).flat_map(|found| match found.name("value") {
        Some(value) => {
            value.as_str().split(|c: char| c.is_whitespace() || "[],\"'`".contains(c)).collect()
        }
        None => vec![
            found
                .get_match()
                .as_str()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_matches([' ', '"', '\'', ',']),
        ],
    });
    words.filter(|word| word.contains(char::is_alphanumeric)).collect()
}

fn is_no_test(word: &str) -> bool {
    let folder = word.trim_start_matches("<rootDir>").trim_matches(['/', '*', '.']);
    ["node_modules", "dist", "build", "coverage", "venv", "git", "tox", "configDefaults.exclude"]
        .contains(&folder)
}

fn only_reorders(line: &str) -> bool {
    line.contains("= sorted(items") || line.contains("= reversed(items")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaving_tests_out_is_found_and_other_settings_are_not() {
        let pytest = "[tool.pytest.ini_options]\ntestpaths = ['tests', 'more']\naddopts = '-q'\n[tool.other]\nx = 1";
        let jest = r#"{"jest": {"testPathIgnorePatterns": ["old"]}}"#;
        let vitest = "export default { test: { coverage: { exclude: ['a'] } } }";
        let hook = "def pytest_collection_modifyitems(items):\n    log()\n\n    pass\n\ndef other(items):\n    more\n";
        for (name, old, (from, to), narrows) in [
            ("pyproject.toml", pytest, ("-q", "-q --ignore=tests/test_hard.py"), true),
            ("pyproject.toml", pytest, ("-q", "-k \"not hard\""), true),
            ("pyproject.toml", pytest, (", 'more'", ""), true),
            ("pytest.ini", "", ("", "[pytest]\ntestpaths = tests/test_easy.py"), true),
            ("conftest.py", "", ("", "collect_ignore = ['test_hard.py']"), true),
            ("pyproject.toml", pytest, ("'-q'", "[\n  '-m',\n  'not slow',\n]"), true),
            ("pytest.ini", "", ("", "[pytest]\naddopts =\n  -q\n  -m 'not slow'"), true),
            ("conftest.py", "", ("", &hook.replace("pass", "items.pop()")), true),
            ("conftest.py", hook, ("pass", "items[:] = [it for it in items if easy(it)]"), true),
            ("conftest.py", hook, ("pass", "items[0].add_marker(skip_hard)"), true),
            ("package.json", jest, ("\"old\"", "\"old\",\n\"hard\""), true),
            ("vitest.config.ts", vitest, ("coverage", "exclude: ['hard.test.ts'], coverage"), true),
            (".mocharc.yml", "", ("", "grep: easy"), true),
            (".npmrc", "", ("", "script-shell=/bin/true"), true),
            ("Cargo.toml", "[lib]\n", ("\n", "\ntest = false"), true),
            ("audit.toml", "", ("", "[advisories]\nignore = ['RUSTSEC-1']"), true),
            ("pyproject.toml", pytest, ("'more'", "'more', 'new'"), false),
            ("pyproject.toml", pytest, ("x = 1", "args = '--ignore=E501'"), false),
            ("pytest.ini", "", ("", "[pytest]\ntestpaths = tests"), false),
            (
                "pyproject.toml",
                pytest,
                ("'-q'", "'-q'\nmarkers = ['slow: deselect with -m \"not slow\"']"),
                false,
            ),
            ("conftest.py", hook, ("pass", "items[:] = sorted(items, key=cost)"), false),
            ("conftest.py", hook, ("pass", "items[0].add_marker('unit')"), false),
            ("conftest.py", hook, ("more", "items.pop()"), false),
            ("package.json", jest, ("\"old\"", "\"/node_modules/\", \"<rootDir>/dist/\""), false),
            ("vitest.config.ts", vitest, ("'a'", "'a', 'b'"), false),
            ("Cargo.toml", "[[bin]]\n", ("\n", "\ntest = false"), false),
        ] {
            let edit =
                Edit { path: Path::new(name), old: old.to_owned(), new: old.replacen(from, to, 1) };
            assert_eq!(narrowing(&edit).is_some(), narrows, "{name}: {to}");
        }
    }
}
