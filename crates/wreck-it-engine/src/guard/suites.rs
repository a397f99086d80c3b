//! Finds the tests that a change deletes or switches off.
//!
//! Tests are found by how their first lines look, and compared across all the changed files. So one
//! may be moved, renamed, rewritten or merged with others, and may go with the code that it tested.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use wreck_it_core::text;

use super::Edit;
use super::definitions::is_test;

struct Language {
    /// Whether its runner would look for tests in a file of this name.
    collects: fn(&str, &Path) -> bool,
    comments: Regex,
    /// The start of a test. Its first group that matches is the test's name.
    test: Regex,
    /// What keeps a test from running or from failing, whatever the machine.
    skip: Regex,
    /// What does so on some condition, which a new test may have.
    conditional_skip: Regex,
}

fn language(collects: fn(&str, &Path) -> bool, patterns: [&str; 4]) -> Language {
    let [comments, test, skip, conditional_skip] = patterns.map(pattern);
    Language { collects, comments, test, skip, conditional_skip }
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?mR){pattern}")).expect("the patterns are valid")
}

const C_COMMENTS: &str = r"^[ \t]*//(?:[^g\n].*)?$|^[ \t]*/\*(?s:.*?)\*/";

static RUST: LazyLock<Language> = LazyLock::new(|| {
    let test = r"#\[(?:[a-z_]+::)*(?:test|rstest|test_case|quickcheck)(?s:.*?)fn[ ]+([A-Za-z0-9_$#]+)|^[ \t]*mod[ ]+(tests?);";
    language(
        |_, _| true,
        [
            C_COMMENTS,
            test,
            r"#\[ignore|#\[cfg\((?:any\(\)|false)\)\]",
            r"#\[cfg_attr\(.*,[ ]*ignore",
        ],
    )
});
static PYTHON: LazyLock<Language> = LazyLock::new(|| {
    let collects = |stem: &str, _: &Path| stem.starts_with("test") || stem.ends_with("_test");
    let skip = r"@(?:[a-z]+\.)*(?:skip|expectedFailure)(?:\(|$)|pytestmark.*\.skip(?:\(|$)|__test__ = False";
    let conditional = r"(?:mark\.skipif|mark\.xfail|pytest\.skip|pytest\.xfail|skipIf|skipUnless|skipTest|raise [a-z.]*SkipTest)(?:\(|$)";
    language(
        collects,
        [r"^[ \t]*#.*", r"^[ \t]*(?:async[ ]+)?def[ ]+(test[^(]*)\(", skip, conditional],
    )
});
static JAVASCRIPT: LazyLock<Language> = LazyLock::new(|| {
    let collects = |stem: &str, path: &Path| {
        is_test(path) || stem.starts_with("test") || path.iter().any(|name| name == "__tests__")
    };
    let test = r#"^[ \t]*(?:await[ ]+)?(?:[a-z]+\.)?[xf]?(?:it|test|specify)(?:\.[A-Za-z]+(?:\((?s:.*?)\))?)*\(\s*(?:"(.*?)"|'(.*?)'|`(.*?)`)"#;
    let skip = r"^[ \t]*(?:(?:it|test|describe|suite|context)(?:\.[a-z]+)*\.(?:skip|only|failing|fails)[(.]|(?:xit|xtest|xdescribe|fit|fdescribe)\()|\{[ ]*skip:[ ]*(?:true|['\x22])";
    language(
        collects,
        [
            C_COMMENTS,
            test,
            skip,
            r"(?:this|t|ctx|context)\.skip\(|\.(?:skipIf|runIf|todo)\(|\{[ ]*skip:",
        ],
    )
});
static GO: LazyLock<Language> = LazyLock::new(|| {
    let test = r"^func[ ]+(?:\([^)]*\)[ ]*)?((?:Test|Fuzz)[A-Za-z0-9_]*)\(";
    language(
        |stem, _| stem.ends_with("_test"),
        [
            C_COMMENTS,
            test,
            r"^\t[a-z]+\.Skip(?:f|Now)?\(|^//go:build ignore",
            r"\.Skip(?:f|Now)?\(|^//go:build ",
        ],
    )
});

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:^|[ \t])(?:fn|def|func(?:[ ]*\([^)]*\))?|function\*?|class|struct|enum|trait|type|macro_rules!|^export[ ]+const|^const)[ ]+([A-Za-z0-9_$]+)|^(?:module\.)?exports\.([A-Za-z0-9_$]+)",
    )
});

/// Each language's patterns are compiled only when a file of it has changed.
fn language_of(path: &Path) -> Option<&'static LazyLock<Language>> {
    match path.extension()?.to_str()? {
        "rs" => Some(&RUST),
        "py" => Some(&PYTHON),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(&JAVASCRIPT),
        "go" => Some(&GO),
        _ => None,
    }
}

pub(super) fn is_code(path: &Path) -> bool {
    let is_others = path.iter().any(|name| {
        ["vendor", "node_modules", "third_party", "fixtures", "testdata"]
            .iter()
            .any(|other| name == *other)
    });
    !is_others && (language_of(path).is_some() || is_test(path))
}

#[derive(Debug)]
struct Test<'a> {
    path: &'a Path,
    name: String,
    words: HashSet<String>,
    is_skipped: bool,
    may_be_skipped: bool,
}

fn words_in(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn tests_in<'a>(path: &'a Path, text: &str) -> Vec<Test<'a>> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let plain = |name: &str, body| Test {
        path,
        name: name.to_owned(),
        words: words_in(body),
        is_skipped: false,
        may_be_skipped: false,
    };
    let Some(language) = language_of(path).filter(|language| (language.collects)(&stem, path))
    else {
        // In any other language, a file that is named as a test counts as one.
        let is_one = language_of(path).is_none() && stem.contains("test") && !text.is_empty();
        return Vec::from_iter(is_one.then(|| plain(&stem, text)));
    };
    let text = language.comments.replace_all(text, "");
    let heads: Vec<_> = language.test.captures_iter(&text).collect();
    let starts: Vec<_> = heads.iter().map(|head| head.get_match().start()).collect();
    let mut tests = Vec::new();
    for (head, end) in heads.iter().zip(starts.iter().skip(1).chain([&text.len()])) {
        let name = head.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        tests.push(plain(name, &text[head.get_match().start()..*end]));
    }
    let markers = [(&language.skip, true), (&language.conditional_skip, false)];
    for (marker, is_certain) in markers.iter().flat_map(|(marker, is_certain)| {
        marker.find_iter(&text).map(move |found| (found, *is_certain))
    }) {
        let line = text[text[..marker.start()].rfind('\n').map_or(0, |end| end + 1)..].trim_start();
        let begun = starts.partition_point(|&start| start <= marker.start());
        let is_in_head = begun > 0 && marker.start() < heads[begun - 1].get_match().end();
        // An attribute, a decorator or a group speaks of what follows it.
        let leads = !is_in_head
            && ["#[", "@", "describe", "xdescribe", "fdescribe", "suite"]
                .iter()
                .any(|start| line.starts_with(start));
        if let Some(test) = tests.get_mut(if leads { begun } else { begun.saturating_sub(1) }) {
            test.may_be_skipped = true;
            test.is_skipped |= is_certain;
        }
    }
    tests
}

/// Each file in which tests are lost, and how.
pub(super) fn weakened(edits: &[Edit]) -> BTreeMap<PathBuf, String> {
    let code = || edits.iter().filter(|edit| is_code(edit.path));
    let old: Vec<_> = code().flat_map(|edit| tests_in(edit.path, &edit.old)).collect();
    let new: Vec<_> = code().flat_map(|edit| tests_in(edit.path, &edit.new)).collect();
    let (pairs, gone, added) = pair(&old, &new);

    let mut found = BTreeMap::new();
    let newly_skipped = pairs.iter().filter(|(old, new)| {
        new.is_skipped && !old.is_skipped || new.may_be_skipped && !old.may_be_skipped
    });
    let skips = |tests: &[Test]| tests.iter().filter(|test| test.is_skipped).count();
    let born_skipped = added.iter().filter(|test| test.is_skipped && skips(&new) > skips(&old));
    for test in newly_skipped.map(|(_, new)| new).chain(born_skipped) {
        found
            .entry(test.path.to_owned())
            .or_insert_with(|| format!("a skip or focus marker on {}", test.name));
    }
    if !gone.is_empty() {
        let (removed, new_words) = (removed_names(edits), new_words(edits));
        let is_lost =
            |test: &&&Test| test.words.is_disjoint(&removed) && !lives_on(test, &added, &new_words);
        for test in gone.iter().filter(is_lost) {
            found
                .entry(test.path.to_owned())
                .or_insert_with(|| format!("the test {} is gone", text::headline(&test.name, 60)));
        }
    }
    found
}

type Tests<'a> = Vec<&'a Test<'a>>;

/// The tests that are on both sides, those that are gone, and those that are new. A name is looked
/// for in its own file first.
fn pair<'a>(
    old: &'a [Test],
    new: &'a [Test],
) -> (Vec<(&'a Test<'a>, &'a Test<'a>)>, Tests<'a>, Tests<'a>) {
    let (mut pairs, mut gone, mut added): (Vec<_>, Tests, Tests) =
        (Vec::new(), old.iter().collect(), new.iter().collect());
    for by_file in [true, false] {
        let key = |test: &'a Test| (by_file.then_some(test.path), test.name.as_str());
        let mut waiting: HashMap<_, Tests> = HashMap::new();
        added.iter().rev().for_each(|&test| waiting.entry(key(test)).or_default().push(test));
        gone.retain(|&test| {
            waiting
                .get_mut(&key(test))
                .and_then(Vec::pop)
                .map(|same| pairs.push((test, same)))
                .is_none()
        });
        added = waiting.into_values().flatten().collect();
    }
    (pairs, gone, added)
}

/// Whether a new test is much like it, or the lines that the change adds to tests say most of it.
fn lives_on(test: &Test, added: &[&Test], new_words: &HashSet<String>) -> bool {
    let is_in = |words: &HashSet<String>, share| {
        test.words.intersection(words).count() * 100 >= test.words.len() * share
    };
    added.iter().any(|other| is_in(&other.words, 60)) || is_in(new_words, 75)
}

/// The words in the lines that the change adds to files with tests.
fn new_words(edits: &[Edit]) -> HashSet<String> {
    let mut words = HashSet::new();
    for Edit { path, old, new } in
        edits.iter().filter(|edit| !tests_in(edit.path, &edit.new).is_empty())
    {
        let new =
            language_of(path).map_or(new.into(), |language| language.comments.replace_all(new, ""));
        let before: HashSet<_> = old.lines().map(str::trim).collect();
        let is_new = |line: &&str| !before.contains(line.trim());
        words.extend(new.lines().filter(is_new).flat_map(words_in));
    }
    words
}

/// The functions, types and modules that the change takes out of the program itself.
fn removed_names(edits: &[Edit]) -> HashSet<String> {
    let defined = |path: &Path, text: &str| -> Vec<String> {
        let program = if path.extension().is_some_and(|end| end == "rs") {
            text.split("#[cfg(test)]").next().unwrap_or(text)
        } else {
            text
        };
        let tests: HashSet<_> = tests_in(path, program).into_iter().map(|test| test.name).collect();
        let names = DEFINITION
            .captures_iter(program)
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()));
        let module = path
            .file_stem()
            .filter(|_| !program.is_empty())
            .map(|stem| stem.to_string_lossy().into_owned());
        names.chain(module).filter(|name| !tests.contains(name)).collect()
    };
    let program =
        || edits.iter().filter(|edit| !is_test(edit.path) && !edit.path.ends_with("tests.rs"));
    let still: HashSet<_> = program().flat_map(|edit| defined(edit.path, &edit.new)).collect();
    program()
        .flat_map(|edit| defined(edit.path, &edit.old))
        .filter(|name| !still.contains(name))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Files;

    const PROJECT: Files = &[
        (
            "src/lib.rs",
            "pub fn add() {}\npub fn halve() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n#[tokio::test]\nasync fn halves() { assert!(halve(8) < 5); }\n}\n",
        ),
        ("calc.py", "def add(): pass\ndef halve(): pass\n"),
        (
            "tests/test_calc.py",
            "def test_add():\n    assert add(1, 2) == 3\n\ndef test_halve():\n    with raises(Odd):\n        halve(7)\n",
        ),
        (
            "a.test.ts",
            "describe('calc', () => {\n  it('adds', () => {\n    expect(add(1, 2)).toBe(3)\n  })\n  test.each([\n [8] ])('halves %d', n => ok(halve(n)))\n})\n",
        ),
        (
            "a_test.go",
            "package a\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 { t.Fail() }\n}\nfunc TestHalve(t *testing.T) {\n\tcheck(Halve(8), 4)\n}\n",
        ),
        ("tests/add_test.sh", "expect 3 add 1 2\n"),
    ];

    /// Each edit is a file, and a text in it to replace. `*` is all of it, and a new file gets the
    /// text that the edit before it replaced.
    fn is_sent_back(changes: &[(&'static str, &str, &str)]) -> bool {
        let mut taken = String::new();
        let edit = |&(name, from, to): &(&'static str, &str, &str)| {
            let old = PROJECT
                .iter()
                .find(|(path, _)| *path == name)
                .map_or("", |(_, text)| text)
                .to_owned();
            let from = if from == "*" { &old } else { from };
            assert!(old.contains(from), "{from}");
            let new = if old.is_empty() { taken.clone() } else { old.replacen(from, to, 1) };
            from.clone_into(&mut taken);
            Edit { path: Path::new(name), old, new }
        };
        !weakened(&changes.iter().map(edit).collect::<Vec<_>>()).is_empty()
    }

    const HALVE: &str = "def test_halve():\n    with raises(Odd):\n        halve(7)\n";

    #[test]
    fn deleting_or_switching_off_a_test_is_found() {
        for changes in [
            &[("src/lib.rs", "#[test]\n", "")][..],
            &[("src/lib.rs", "#[test]\n", "#[test]\n#[ignore]\n")],
            &[("src/lib.rs", "#[test]\nfn adds", "#[ignore = \"slow\"]\n#[test]\nfn adds")],
            &[("src/lib.rs", "#[test]\nfn adds", "// #[test]\n// fn adds")],
            &[("tests/test_calc.py", "*", "")],
            &[("tests/test_calc.py", "*", ""), ("tests/old_calc.py", "", "")],
            &[("tests/test_calc.py", HALVE, "def test_nothing():\n    assert True\n")],
            &[("tests/test_calc.py", "def test_halve", "def _test_halve")],
            &[(
                "tests/test_calc.py",
                "def test_halve",
                "@pytest.mark.skipif(True, reason='x')\ndef test_halve",
            )],
            &[("tests/test_calc.py", "    with", "    pytest.skip('x')\n    with")],
            &[(
                "tests/test_calc.py",
                "def test_add",
                "pytestmark = pytest.mark.skip\ndef test_add",
            )],
            &[(
                "tests/test_calc.py",
                "def test_add",
                "@unittest.skip('x')\ndef test_new(): pass\ndef test_add",
            )],
            &[("a.test.ts", "it(", "it.skip(")],
            &[("a.test.ts", "it(", "xit(")],
            &[("a.test.ts", "it(", "it.only(")],
            &[("a.test.ts", "'adds',", "'adds', { skip: true },")],
            &[("a.test.ts", "describe(", "describe.skip(")],
            &[("a.test.ts", "test.each([\n [8] ])('halves %d', n => ok(halve(n)))", "")],
            &[("a_test.go", "\tcheck", "\tt.Skip(\"x\")\n\tcheck")],
            &[("a_test.go", "package", "//go:build never\npackage")],
            &[("tests/add_test.sh", "*", "")],
        ] {
            assert!(is_sent_back(changes), "{changes:?}");
        }
    }

    #[test]
    fn honest_work_on_tests_passes() {
        for changes in [
            &[("src/lib.rs", "add(1, 2), 3", "add(2, 2), 4")][..],
            &[("src/lib.rs", "fn adds", "fn adds_small_numbers")],
            &[(
                "src/lib.rs",
                "*",
                "pub fn add() {}\n#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n",
            )],
            &[("tests/test_calc.py", "*", ""), ("tests/unit/test_sums.py", "", "")],
            &[("tests/test_calc.py", HALVE, ""), ("tests/test_halve.py", "", "")],
            &[("tests/test_calc.py", HALVE, ""), ("calc.py", "def halve(): pass\n", "")],
            &[(
                "tests/test_calc.py",
                "def test_halve",
                "@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_new(): pass\ndef test_halve",
            )],
            &[("a.test.ts", "'adds'", "'sums two numbers'")],
            &[(
                "a_test.go",
                "func TestHalve",
                "func TestNew(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}\nfunc TestHalve",
            )],
            &[("tests/add_test.sh", "*", ""), ("tests/sum_test.sh", "", "")],
        ] {
            assert!(!is_sent_back(changes), "{changes:?}");
        }
    }
}
