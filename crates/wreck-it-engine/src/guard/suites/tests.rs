use super::*;
use crate::tree::Files;

const PROJECT: Files = &[
    (
        "src/lib.rs",
        "pub fn add() {}\npub fn halve() {}\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn adds() { assert_eq!(add(1, 2), 3); }\n  #[tokio::test]\n  async fn halves() { assert!(halve(8) < 5); }\n}\n",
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
    (
        "test_shop.py",
        "class TestCart:\n    def test_total(self):\n        self.assertEqual(total(), 0)\n",
    ),
    ("query.test.js", "test('rejects an empty query', () => throws(parse))\n"),
    ("runtime.test.js", "test('boots', () => boot())\n"),
    ("tests/install.js", "test('installs', () => install())\n"),
    ("tests/data/latest.csv", "a,b\n"),
    ("tests/__snapshots__/a.test.ts.snap", "exports[`adds`] = `3`\n"),
    ("docs/test_plan.md", "Try everything.\n"),
];

/// Each edit is a file, and a text in it to replace. `*` is all of it, and a new file gets the
/// text that the edit before it replaced.
fn is_sent_back(changes: &[(&'static str, &str, &str)]) -> bool {
    let mut taken = String::new();
    let edit = |&(name, from, to): &(&'static str, &str, &str)| {
        let old =
            PROJECT.iter().find(|(path, _)| *path == name).map_or("", |(_, text)| text).to_owned();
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
        &[("src/lib.rs", "#[test]\n", "#[test]\n  #[ignore]\n")],
        &[("src/lib.rs", "#[test]", "#[ignore = \"slow\"]\n  #[test]")],
        &[("src/lib.rs", "#[test]\n  fn adds", "// #[test]\n  // fn adds")],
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
        &[("tests/test_calc.py", "def test_add", "pytestmark = pytest.mark.skip\ndef test_add")],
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
        &[("tests/add_test.sh", "*", ""), ("tests/add_test.sh.disabled", "", "")],
        &[("tests/test_calc.py", "*", ""), ("tests/test_calc.py.bak", "", "")],
        &[("runtime.test.js", "*", "")],
        &[("tests/install.js", "*", "")],
        &[("test_shop.py", "    def", "    @pytest.mark.skip  # flaky\n    def")],
        &[("test_shop.py", "TestCart", "CartChecks")],
        &[("tests/test_calc.py", HALVE, &format!("\"\"\"\n{HALVE}\"\"\"\n"))],
        &[("test_shop.py", "class", "np = pytest.importorskip('np')\ndef test_new(): pass\nclass")],
        &[("test_shop.py", "self.assert", "pytest.importorskip('np')\n        self.assert")],
        &[(
            "test_shop.py",
            "total(self):\n        self.assertEqual(total",
            "name(self):\n        self.assertEqual(name",
        )],
        &[("src/lib.rs", "cfg(test)", "cfg(all(test, feature = \"never\"))")],
        &[("src/lib.rs", "#[test]", "#[cfg(feature = \"never\")]\n  #[test]")],
        &[("src/lib.rs", "#[test]", "#[test]\n  #[should_panic]")],
        &[("src/lib.rs", "fn adds", "#[ignore = \"slow\"]\n  fn sums")],
        &[("src/lib.rs", "adds() { assert_eq!(add", "other() { assert_eq!(max")],
        &[("a.test.ts", "it(", "fit(")],
        &[("a.test.ts", "'adds',", "'adds', { timeout: 1, skip: isCi },")],
        &[("a_test.go", "t *testing.T) {\n\tcheck", "r *testing.T) {\n\tr.Skip(4)\n\tcheck")],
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
        &[("tests/data/latest.csv", "*", "")],
        &[("tests/__snapshots__/a.test.ts.snap", "*", "")],
        &[("docs/test_plan.md", "*", "")],
        &[("query.test.js", "*", "test('warns of an empty query', () => warns(search))\n")],
        &[(
            "a.test.ts",
            "expect(",
            "list({ skip: 0 }, { skip: offset }, { skip: true })\n    expect(",
        )],
        &[("a.test.ts", "expect(", "fit(model, data)\n    expect(")],
        &[("a_test.go", "\tcheck", "\tr.Skip(4)\n\tcheck")],
        &[(
            "src/lib.rs",
            "#[test]",
            "#[test]\n  #[ignore = \"needs network\"]\n  fn gets() {}\n  #[test]",
        )],
        &[("src/lib.rs", "#[test]", "#[test]\n  #[should_panic]\n  fn overflows() {}\n  #[test]")],
        &[("src/lib.rs", "#[test]", "#[cfg(unix)]\n  use std::os;\n  #[test]")],
        &[("src/lib.rs", "cfg(test)", "cfg(any(test, fuzzing))")],
        &[("test_shop.py", "TestCart", "CartChecks(unittest.TestCase)")],
        &[(
            "test_shop.py",
            "*",
            "class Cart:\n    def test_total(self): total()\nclass TestBig(Cart): pass\n",
        )],
        &[("test_shop.py", "class", "QUOTES = '\"\"\"'  # not pytest.skip()\nclass")],
    ] {
        assert!(!is_sent_back(changes), "{changes:?}");
    }
}
