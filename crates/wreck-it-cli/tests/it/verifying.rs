//! Done means proven.

use serde_json::json;

use crate::{RUN, WRITES_ITS_FILE, configure, kept, project, set_check};

const NO_BAD_FILES: &str =
    r#"if grep -s wrong *.txt; then echo "expected right, got wrong"; exit 1; fi"#;

#[test]
fn each_task_lands_as_one_verified_commit() {
    let mut repo = project("a b", WRITES_ITS_FILE);
    set_check(&mut repo, r#"git rev-parse HEAD >> "$OUT/checked""#);
    repo.run(RUN).exits(0).says("All done.").says("verified by `sh check.sh`");

    assert_eq!(repo.sh("git log -2 --reverse --format=%H"), repo.sh(r#"cat "$OUT/checked""#));
    assert_eq!(repo.sh("git log -1 --format='%an: %B'"), "Tester: Do b\n\nWreck-It-Task: b");
    assert_eq!(repo.statuses(), "a:completed b:completed");
    assert_eq!(repo.sh("git status --porcelain"), "?? tasks.json");
    assert!(repo.read(".wreck-it-memory/a.md").contains("### Attempt 1 - Success"));
    repo.run(RUN).exits(0).says("Nothing is due.");
    assert_eq!(repo.starts(), "a b");
}

#[test]
fn a_false_claim_lands_nothing_and_the_retry_sees_the_real_output() {
    let mut repo =
        project("a", r#"ls > "$OUT/saw-$N"; echo wrong > a.txt; echo 'All tests pass.'"#);
    set_check(&mut repo, NO_BAD_FILES);
    repo.run(RUN).exits(1).says("wreck-it show a").says("wreck-it retry a");

    assert_eq!((repo.landed().as_str(), repo.statuses().as_str()), ("", "a:failed"));
    assert!(!repo.prompt("a", 1).contains("expected right, got wrong"));
    assert!(repo.prompt("a", 2).contains("expected right, got wrong"));
    assert!(repo.sh(r#"cat "$OUT/saw-2""#).contains("a.txt"), "the retry has the same files");
    assert_eq!(kept(&repo, "a").len(), 3);
}

#[test]
fn changing_nothing_completes_nothing() {
    let mut repo = project("a", "echo '<promise>DONE</promise>'");
    set_check(&mut repo, "true");
    repo.run(RUN).exits(1).says("the agent changed nothing");
    assert_eq!((repo.starts().as_str(), repo.statuses().as_str()), ("a a a", "a:failed"));
}

#[test]
fn changing_nothing_is_enough_if_the_tasks_own_check_passes() {
    let repo = project("", "true");
    repo.tasks_json(&json!([
        {"id": "there", "description": "Have a README", "verify": "test -f README.md"},
        {"id": "absent", "description": "Have a licence", "verify": "test -f LICENSE", "max_retries": 0},
    ]));
    repo.run(RUN).exits(1).says("done with no commit, verified by `test -f README.md`");
    assert_eq!(repo.statuses(), "there:completed absent:failed");
    assert_eq!(repo.sh("git rev-list --count main"), "1");
}

#[test]
fn a_failed_tasks_files_are_not_in_the_next_commit() {
    let mut repo = project(
        "a b",
        r#"case $ID in a) echo wrong > a.txt; mkdir -p d; echo > d/x; rm -f README.md;; b) echo > b.txt;; esac"#,
    );
    set_check(&mut repo, NO_BAD_FILES);
    repo.run(RUN).exits(1);
    assert_eq!(repo.committed(), "README.md b.txt check.sh");
    assert!(repo.prompt("b", 1).contains("a: Do a (`sh check.sh` failed"), "b is told what failed");
}

#[test]
fn an_agent_that_exits_badly_fails_its_attempt_and_its_work_is_kept() {
    let repo =
        project("a", r#"[ $N = 2 ] || { echo half > a.txt; echo 'out of ideas' >&2; exit 3; }"#);
    repo.run(RUN).exits(0).says("the agent ended with exit status: 3");
    assert!(repo.prompt("a", 2).contains("out of ideas"));
    assert_eq!(repo.sh("git show main:a.txt"), "half");
}

#[test]
fn work_with_no_check_is_labelled_unverified_everywhere() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.commit(&[(
        "package.json",
        r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
    )]);
    for command in [
        RUN,
        "wreck-it status",
        "wreck-it tasks list",
        "wreck-it tasks list --json",
        "wreck-it show a",
    ] {
        repo.run(command).exits(0).says("unverified");
    }
}

#[test]
fn the_first_check_of_a_project_is_taken_from_the_result() {
    let repo =
        project("a", r#"echo '{"scripts": {"test": "node t.js"}}' > package.json; echo $N > n"#);
    repo.script_tool("npm", r#"[ "$*" = test ] && grep -q 2 n"#);
    repo.run(RUN).exits(0).says("verified by `npm test`").never_says("already failing");
    assert_eq!(repo.starts(), "a a");
}

#[test]
fn pytest_finding_no_tests_is_no_check_unless_it_found_some_before() {
    let repo = project("a", "echo > a.py");
    repo.commit(&[("test_app.py", "")]);
    repo.script_tool("pytest", "grep -qs def test_app.py || exit 5");
    repo.run(RUN).exits(0).says("unverified");

    let mut repo = repo;
    repo.commit(&[("test_app.py", "def test(): pass\n")]);
    repo.tasks_json(&json!([{"id": "b", "description": "B", "may_edit": ["test_app.py"]}]));
    repo.agent("echo > test_app.py");
    repo.run(RUN).exits(1).says("`pytest` failed");
}

#[test]
fn a_check_that_cannot_start_is_a_failure() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --verify-command 'true && no-such-program'"))
        .exits(1)
        .says("not found");
    assert_eq!(repo.landed(), "");
}

#[test]
fn on_a_failing_base_only_a_mend_or_a_tasks_own_check_lands() {
    let mut repo = project("", r#"echo > $ID.txt; [ $ID != mend ] || rm broken.txt"#);
    repo.commit(&[("broken.txt", "wrong\n")]);
    set_check(&mut repo, NO_BAD_FILES);
    repo.tasks_json(&json!([
        {"id": "plain", "description": "No check of its own", "max_retries": 0},
        {"id": "own", "description": "With one", "verify": "test -f own.txt"},
        {"id": "mend", "description": "Mend the check"},
    ]));
    let run = repo.run(RUN).exits(1).says("was already failing before this task");
    run.says("passed only its own `test -f own.txt`; the project's check was already failing");
    assert_eq!(repo.landed(), "own mend");
}

#[test]
fn three_failed_tasks_in_a_row_stop_the_run_and_a_failing_base_is_explained() {
    let mut repo = project("a b c d", WRITES_ITS_FILE);
    set_check(&mut repo, r#"echo >> "$OUT/checks"; false"#);
    configure(&repo, "max_retries = 0");
    repo.run(RUN)
        .exits(1)
        .says("three tasks failed in a row")
        .says("The check was already failing on main");
    assert_eq!(repo.statuses(), "a:failed b:failed c:failed d:pending");
    assert_eq!(repo.sh(r#"wc -l < "$OUT/checks""#).trim(), "4", "the base is checked once");
}

#[test]
fn what_is_not_in_the_commit_cannot_make_the_check_pass() {
    for (agent, check) in [
        ("echo > needed.local", "test -f needed.local"),
        ("mkdir -p empty", "test -d empty"),
        ("echo > node_modules/dep/patch", "test -f node_modules/dep/patch"),
        ("mkdir -p src/build; touch src/a src/build/b", "test -f src/build/b"),
    ] {
        let mut repo = project("a", &format!("echo > a.txt; {agent}"));
        repo.commit(&[(".gitignore", "*.local\nbuild/\n")]);
        repo.write("node_modules/dep/index.js", "");
        repo.write(".git/hooks/pre-commit", "#!/bin/sh\ntest -f node_modules/dep/index.js\n");
        set_check(&mut repo, &format!("[ ! -f a.txt ] || {check}"));
        repo.run(RUN).exits(1);
        assert_eq!(repo.landed(), "");
        assert!(
            repo.prompt("a", 2)
                .contains("Removed before the check, because it is not in the commit")
        );
    }
}

#[test]
fn what_a_check_writes_is_in_no_commit_and_no_later_check() {
    let mut repo = project("", WRITES_ITS_FILE);
    repo.tasks_json(&json!([
        {"id": "a", "description": "Do a", "verify": "test ! -e build && ! grep -q more README.md"},
        {"id": "b", "description": "Do b"},
    ]));
    set_check(&mut repo, "mkdir build; echo > build/x; echo more >> README.md; git add -A");
    repo.run(RUN).exits(0);
    assert_eq!(repo.committed(), "README.md a.txt b.txt check.sh");
    assert_eq!(repo.read("README.md"), "# Sample\n");
}

#[test]
fn attempts_are_counted_across_runs_and_memory_is_bounded_in_the_prompt() {
    let mut repo = project("", "echo wrong > a.txt");
    repo.tasks_json(&json!([{"id": "a", "description": "Do a", "max_retries": 5}]));
    set_check(
        &mut repo,
        "[ ! -f a.txt ] || { yes 'a long complaint' | head -n 5000; echo the verdict; false; }",
    );
    repo.run(&format!("{RUN} --max-iterations 2")).exits(3).says("--max-iterations");
    repo.run(RUN).exits(1);
    assert_eq!(repo.starts(), "a a a a a a");
    assert!(repo.prompt("a", 3).contains("the verdict"));
    assert!(
        repo.read(".wreck-it-memory/a.md").len() > 50_000 && repo.prompt("a", 6).len() < 25_000
    );
}

#[test]
fn a_bundle_from_before_the_last_edit_passes_no_check() {
    let mut repo = project("a", "mkdir -p dist; echo good > dist/a.js; echo broken > a.js");
    repo.commit(&[("package.json", "{}"), (".gitignore", "dist"), ("a.js", "good")]);
    set_check(&mut repo, "[ -d dist ] || { mkdir dist; cp a.js dist; }; grep good dist/a.js");
    repo.run(RUN).exits(1);
    assert_eq!(repo.landed(), "");
}
