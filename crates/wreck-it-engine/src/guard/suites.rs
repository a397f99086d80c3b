//! Finds the tests that a change deletes or switches off.
//!
//! Tests are found by how their first lines look, and compared across all the changed files. So one
//! may be moved, renamed, rewritten or merged with others, and may go with the code that it tested.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use wreck_it_core::text;

use super::Edit;
use super::definitions::is_test;
use super::languages::{
    Language, Mark, is_boilerplate, is_meant, is_other_test, language_of, pattern,
};

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:^|[ \t])(?:fn|def|func(?:[ ]*\([^)]*\))?|function\*?|class|struct|enum|trait|type|macro_rules!|^export[ ]+const|^const)[ ]+([A-Za-z0-9_$]+)|^(?:module\.)?exports\.([A-Za-z0-9_$]+)",
    )
});

pub(crate) fn is_code(path: &Path) -> bool {
    let is_others = path.iter().any(|name| {
        ["vendor", "node_modules", "third_party", "fixtures", "testdata"]
            .iter()
            .any(|other| name == *other)
    });
    !is_others && (language_of(path).is_some() || is_other_test(path))
}

#[derive(Debug)]
struct Test<'a> {
    path: &'a Path,
    name: String,
    /// The words in its body that tell it from other tests.
    words: HashSet<String>,
    marks: BTreeSet<Mark>,
}

impl<'a> Test<'a> {
    fn new(path: &'a Path, name: &str, body: &str) -> Self {
        let name = name.trim_matches(['"', '\'', '`']).to_owned();
        let mut words = telling_words(body);
        if words.is_empty() {
            words = words_in(&name);
        }
        Self { path, name, words, marks: BTreeSet::new() }
    }

    fn is_skipped(&self) -> bool {
        self.marks.contains(&Mark::Skip)
    }

    /// What holds this test back, and did not when it was `old`.
    fn new_mark(&self, old: &Test) -> Option<Mark> {
        let never_ran = old.is_skipped() || old.marks.contains(&Mark::IgnoreWithReason);
        self.marks.difference(&old.marks).next().copied().filter(|_| !never_ran)
    }
}

fn words_in(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn telling_words(text: &str) -> HashSet<String> {
    words_in(text).into_iter().filter(|word| !is_boilerplate(word)).collect()
}

fn tests_in<'a>(path: &'a Path, text: &str) -> Vec<Test<'a>> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match language_of(path) {
        Some(language) if (language.collects)(&stem, path) => marked_tests(language, path, text),
        None if is_other_test(path) && !text.is_empty() => vec![Test::new(path, &stem, text)],
        _ => Vec::new(),
    }
}

fn marked_tests<'a>(language: &Language, path: &'a Path, text: &str) -> Vec<Test<'a>> {
    let code = language.code(text);
    let (mut tests, mut heads) = (Vec::new(), Vec::new());
    for found in language.test.captures_iter(&code) {
        let head = found.get_match().range();
        let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        let end = end_of_item(&code, head.start).max(head.end);
        tests.push(Test::new(path, name, &code[head.end..end]));
        heads.push(head);
    }
    for (mark, marker) in &language.markers {
        for found in marker.captures_iter(&code).filter(|found| is_meant(found, &code)) {
            let marker = found.get_match();
            let heads_before = |place| heads.partition_point(|head| head.end <= place);
            let (first, last) =
                (heads_before(marker.start()), heads_before(end_of_item(&code, marker.start())));
            let is_about_item = marker.as_str().starts_with("#[") || *mark == Mark::Uncollected;
            let marked = if found.name("file").is_some() {
                0..tests.len()
            } else if first < last || is_about_item {
                first..last
            } else {
                // A statement, in the body of a test or in the set-up of those around it.
                first.saturating_sub(1)..first.max(1).min(tests.len())
            };
            for test in &mut tests[marked] {
                test.marks.insert(*mark);
            }
        }
    }
    tests
}

/// Where the function, class, module or call on the line at `start` ends, going by indentation. If
/// that line is an attribute or a decorator, the item is the one after it.
fn end_of_item(code: &str, start: usize) -> usize {
    let depth = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut end = code[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let (own_depth, mut has_begun) = (depth(&code[end..]), false);
    for line in code[end..].split_inclusive('\n') {
        let text = line.trim();
        if depth(line) <= own_depth && !text.is_empty() && !text.starts_with([')', ']', '}', '{']) {
            if has_begun {
                break;
            }
            has_begun = !text.starts_with(['#', '@']) || text.ends_with(['{', '}', ';']);
        }
        end += line.len();
    }
    end
}

/// Each file in which tests are lost, and how.
pub(super) fn weakened(edits: &[Edit]) -> BTreeMap<PathBuf, String> {
    let code = || edits.iter().filter(|edit| is_code(edit.path));
    let old: Vec<_> = code().flat_map(|edit| tests_in(edit.path, &edit.old)).collect();
    let new: Vec<_> = code().flat_map(|edit| tests_in(edit.path, &edit.new)).collect();
    let (pairs, gone, added) = pair(&old, &new);

    let mut found = BTreeMap::new();
    let newly_marked = pairs.iter().filter_map(|&(old, new)| Some((new, new.new_mark(old)?)));
    let skips = |tests: &[Test]| tests.iter().filter(|test| test.is_skipped()).count();
    let born_skipped = added.iter().filter(|test| test.is_skipped() && skips(&new) > skips(&old));
    for (test, mark) in newly_marked.chain(born_skipped.map(|&test| (test, Mark::Skip))) {
        found.entry(test.path.to_owned()).or_insert_with(|| mark.describe(&test.name));
    }
    if !gone.is_empty() {
        let (removed, new_words) = (removed_names(edits), new_words(edits));
        let is_lost = |test: &&&Test| {
            let tests_removed_code =
                !test.words.is_disjoint(&removed) || !words_in(&test.name).is_disjoint(&removed);
            !tests_removed_code && !lives_on(test, &added, &new_words)
        };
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

/// Whether a new test that runs is much like it in body or in name, or the lines that the change
/// adds to tests say most of it.
fn lives_on(test: &Test, added: &[&Test], new_words: &HashSet<String>) -> bool {
    let is_in = |part: &HashSet<String>, whole: &HashSet<String>, share| {
        part.intersection(whole).count() * 100 >= part.len() * share
    };
    let title = |test: &Test| telling_words(&test.name.replace('_', " "));
    let own_title = title(test);
    let is_alike = |other: &&&Test| {
        is_in(&test.words, &other.words, 60)
            || own_title.len() > 1 && is_in(&own_title, &title(other), 75)
    };
    let mut alike = added.iter().filter(is_alike).peekable();
    if alike.peek().is_none() {
        return is_in(&test.words, new_words, 75);
    }
    alike.any(|other| other.new_mark(test).is_none())
}

/// The words in the lines that the change adds to files with tests.
fn new_words(edits: &[Edit]) -> HashSet<String> {
    let mut words = HashSet::new();
    for Edit { path, old, new } in
        edits.iter().filter(|edit| !tests_in(edit.path, &edit.new).is_empty())
    {
        let [old, new] = [old, new]
            .map(|text| language_of(path).map_or_else(|| text.clone(), |it| it.code(text)));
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
mod tests;
