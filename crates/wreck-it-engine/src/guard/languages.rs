//! How tests, and what switches them off, look in each language.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::definitions::{is_among_tests, is_test};

/// What keeps a test from running or from failing. A new test may have any but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    Skip,
    /// Rust's way to say that a test needs something special.
    IgnoreWithReason,
    Condition,
    ShouldPanic,
    Uncollected,
}

impl Mark {
    pub(super) fn describe(self, test: &str) -> String {
        match self {
            Self::Skip | Self::IgnoreWithReason => format!("a skip or focus marker on {test}"),
            Self::Condition => format!("a skip marker or condition on {test}"),
            Self::ShouldPanic => format!("should_panic on {test}"),
            Self::Uncollected => format!("the class of {test} is no longer collected"),
        }
    }
}

pub(super) struct Language {
    /// Whether its runner would look for tests in a file of this name.
    pub(super) collects: fn(&str, &Path) -> bool,
    /// Comments and the like, which are dropped unless they match the group `keep`.
    inert: Regex,
    /// The start of a test. Its first group that matches is the test's name.
    pub(super) test: Regex,
    /// A match of the group `file` marks all of a file's tests. See [`is_meant`] for other groups.
    pub(super) markers: Vec<(Mark, Regex)>,
}

impl Language {
    fn new(
        collects: fn(&str, &Path) -> bool,
        inert: &str,
        test: &str,
        markers: &[(Mark, &str)],
    ) -> Self {
        let markers = markers.iter().map(|&(mark, marker)| (mark, pattern(marker))).collect();
        Self { collects, inert: pattern(inert), test: pattern(test), markers }
    }

    pub(super) fn code(&self, text: &str) -> String {
        self.inert.replace_all(text, "$keep").into_owned()
    }
}

/// Word boundaries are ASCII, since Unicode's make the search slow.
pub(super) fn pattern(pattern: &str) -> Regex {
    let pattern = pattern.replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?mR){pattern}")).expect("the patterns are valid")
}

/// Whether what looks like a marker is one, given the rest of its file.
pub(super) fn is_meant(marker: &regex::Captures, code: &str) -> bool {
    if let Some(receiver) = marker.name("receiver") {
        let declared = |kind| code.contains(&format!("{} {kind}", receiver.as_str()));
        return declared("*testing.") || declared("testing.TB");
    }
    let Some(class) = marker.name("class").map(|class| class.as_str()) else { return true };
    let bases = marker.name("bases").map_or("", |bases| bases.as_str());
    let is_inherited = code
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix("class ")?.split_once('('))
        .any(|(_, bases)| bases.split([',', ' ', ')', '[']).any(|base| base == class));
    !(class.starts_with("Test") || bases.contains("Test") || is_inherited)
}

const C_COMMENTS: &str = r"^[ \t]*//(?:[^g\n].*)?$|^[ \t]*/\*(?s:.*?)\*/";
const QUOTED: &str = r#""(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*'"#;

static RUST: LazyLock<Language> = LazyLock::new(|| {
    Language::new(
        |_, _| true,
        // These conditions hold in every test run.
        &format!(r"{C_COMMENTS}|#!?\[cfg\((?:test|any\((?:[^()]*, *)?test\b.*\))\)\]"),
        r"#\[(?:[a-z_]+::)*(?:test|rstest|test_case|quickcheck)(?s:.*?)fn +([A-Za-z0-9_$#]+)|^[ \t]*mod +(tests?);",
        &[
            (Mark::Skip, r"#\[ignore\]|#\[cfg\((?:any\(\)|false)\)\]"),
            (Mark::IgnoreWithReason, r"#\[ignore *="),
            (Mark::Condition, r"#\[cfg_attr\([^\]]*,\s*ignore|#\[cfg\(|(?<file>^#!\[cfg\()"),
            (Mark::ShouldPanic, r"#\[should_panic"),
        ],
    )
});

static PYTHON: LazyLock<Language> = LazyLock::new(|| {
    let triple = r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''"#;
    let call = r"(?:pytest\.(?:skip|xfail)|importorskip|skipTest)\(";
    Language::new(
        |stem, _| stem.starts_with("test") || stem.ends_with("_test"),
        &format!("{triple}|(?<keep>{QUOTED})|#.*"),
        r"^[ \t]*(?:async +)?def +(test[^(]*)\(",
        &[
            (
                Mark::Skip,
                r"@(?:[a-z]+\.)*(?:skip|expectedFailure)\b|(?<file>^pytestmark.*\.skip\b)|pytestmark.*\.skip\b|__test__ = False",
            ),
            (
                Mark::Condition,
                &format!(
                    r"(?<file>^pytestmark.*\.(?:skipif|xfail)\b|^(?:[^\s].*)?{call})|{call}|(?:mark\.skipif|mark\.xfail|skipIf|skipUnless|raise [a-z.]*SkipTest)\b"
                ),
            ),
            (Mark::Uncollected, r"^class +(?<class>[A-Za-z0-9_]+)(?<bases>\([^:]*\))?:"),
        ],
    )
});

static JAVASCRIPT: LazyLock<Language> = LazyLock::new(|| {
    let start = r"^[ \t]*(?:await +)?";
    let title = format!("(?:{QUOTED}|`[^`]*`)");
    let options = format!(
        r"{start}(?:[a-z]+\.)?(?:it|test|describe|suite)\(\s*(?:(?:{title}|[A-Za-z_.]+),\s*)?\{{[^{{}}]*?\b"
    );
    Language::new(
        |stem, path| {
            is_among_tests(path)
                || stem.starts_with("test")
                || path.iter().any(|name| name == "__tests__")
        },
        C_COMMENTS,
        &format!(
            r"{start}(?:[a-z]+\.|[xf])?(?:it|test|specify)(?:\.[A-Za-z]+(?:\((?s:.*?)\))?)*\(\s*({title})\s*[,+]"
        ),
        &[
            (
                Mark::Skip,
                &format!(
                    r"{start}(?:(?:it|test|describe|suite|context)(?:\.[a-z]+)*\.(?:skip|only|failing|fails)[(.]|x(?:it|test|describe)\(|f(?:it|describe)\(\s*{title},\s*(?:async|function|\(|[a-z]+ =>))|{options}(?:skip|only): *(?:true|['\x22])"
                ),
            ),
            (
                Mark::Condition,
                &format!(
                    r"\b(?:this|t|ctx|context)\.(?:skip|todo)\(|\b(?:it|test|describe)\.(?:skipIf|runIf)\(|{options}skip\b"
                ),
            ),
        ],
    )
});

static GO: LazyLock<Language> = LazyLock::new(|| {
    let skip = r"(?:(?<receiver>[A-Za-z0-9_]+)|[a-z]+\.T\(\))\.Skip(?:f|Now)?\(";
    Language::new(
        |stem, _| stem.ends_with("_test"),
        C_COMMENTS,
        r"^func +(?:\([^)]*\) *)?((?:Test|Fuzz)[A-Za-z0-9_]*)\(",
        &[
            (Mark::Skip, &format!(r"^\t{skip}|(?<file>^//go:build ignore)")),
            (Mark::Condition, &format!("{skip}|(?<file>^//go:build )")),
        ],
    )
});

/// Each language's patterns are compiled only when a file of it has changed.
pub(super) fn language_of(path: &Path) -> Option<&'static LazyLock<Language>> {
    match path.extension()?.to_str()? {
        "rs" => Some(&RUST),
        "py" => Some(&PYTHON),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(&JAVASCRIPT),
        "go" => Some(&GO),
        _ => None,
    }
}

/// Whether a file is a program in some other language, and is named as a test.
pub(super) fn is_other_test(path: &Path) -> bool {
    const ENDINGS: &str = "bash bats c cc clj cpp cs cxx dart erl ex exs fs groovy hs java jl kt \
                           lua m ml nim php pl ps1 r rb scala sh sql swift t tcl zig zsh";
    let is_program = path
        .extension()
        .is_none_or(|end| ENDINGS.split(' ').any(|known| end.eq_ignore_ascii_case(known)));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let says_test = stem.contains("Test")
        || stem.split(['_', '-', '.']).any(|word| word.starts_with("test") || word == "spec");
    is_program && says_test && is_test(path)
}

/// Whether a word is one that any test might have, whatever it tests.
pub(super) fn is_boilerplate(word: &str) -> bool {
    const WORDS: &str = "and as async await const def else end equal err error expect false False \
                         fn for func function if in is it let mut new nil None not null ok Ok plan \
                         pytest return same self Some test testing this to true True undefined \
                         unwrap var with deepEqual strictEqual deepStrictEqual Error Errorf Fatal \
                         Fatalf got want result expected actual";
    let is_matcher =
        word.strip_prefix("to").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    word.len() < 2
        || word.starts_with(|c: char| c.is_ascii_digit())
        || word.starts_with("assert")
        || is_matcher
        || WORDS.split(' ').any(|known| known == word)
}
