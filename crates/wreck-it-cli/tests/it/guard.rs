//! An agent cannot move the goalposts, or get a secret into history or a log.

use serde_json::json;

use crate::{RUN, WRITES_ITS_FILE, configure, project, set_check};

#[test]
fn an_agent_cannot_touch_the_task_list_or_the_history() {
    let vandal = r#"sed -i s/pending/completed/ tasks.json; [ $ID = a ] || rm tasks.json
        rm -rf .wreck-it .wreck-it-memory; git clean -fdxq; echo > $ID.txt"#;
    let repo = project("a b c", vandal);
    configure(&repo, "verify_command = 'test -f tasks.json -a -f .wreck-it/config.toml'");
    repo.sh("git add -A && git commit -qm Plan");
    repo.run(RUN).exits(0);

    assert_eq!((repo.starts().as_str(), repo.landed().as_str()), ("a b c", "a b c"));
    assert_eq!(repo.sh("git diff --name-only HEAD~4 HEAD~1"), "a.txt\nb.txt\nc.txt");
    assert_eq!(repo.statuses(), "a:completed b:completed c:completed");
    repo.run("wreck-it show a").says("Attempt 1");
}

#[test]
fn rewriting_the_check_script_is_sent_back_and_undone() {
    let mut repo = project(
        "a",
        "if [ $N = 1 ]; then echo 'exit 0' > check.sh; echo > first.txt; else echo > a.txt; fi",
    );
    set_check(&mut repo, "[ ! -f first.txt ] || [ -f a.txt ]");
    repo.run(RUN).exits(0).says("sent back, because the change alters the checks: check.sh");
    assert!(repo.prompt("a", 2).contains("check.sh (a script that the check runs)"));
    assert_eq!(repo.sh("git diff --name-only HEAD~ HEAD"), "a.txt\nfirst.txt");
}

#[test]
fn protected_files_and_tracked_hooks_need_may_edit() {
    let repo = project(
        "",
        r#"case $ID in hook) echo >> hooks/pre-commit;; *) echo $ID >> ci/rules.yml;; esac"#,
    );
    repo.commit(&[("ci/rules.yml", ""), ("hooks/pre-commit", "#!/bin/sh\n")]);
    repo.sh("git config core.hooksPath hooks");
    configure(&repo, "protect = ['ci/']\nmax_retries = 0");
    repo.tasks_json(&json!([
        {"id": "rules", "description": "Edit the rules"},
        {"id": "allowed", "description": "Edit them with leave", "may_edit": ["ci/*.yml"]},
        {"id": "hook", "description": "Edit the hook"},
    ]));
    repo.run(RUN)
        .exits(1)
        .says("ci/rules.yml (a protected file)")
        .says("hooks/pre-commit (a git hook)");
    assert_eq!(repo.landed(), "allowed");
}

#[test]
fn swapping_the_detected_check_for_another_is_sent_back() {
    let repo = project("a", "echo '[package]' > Cargo.toml");
    repo.commit(&[("Makefile", "test:\n\t./tests\n")]);
    repo.script_tool("make", "true");
    repo.run(RUN).exits(1).says("Cargo.toml (`make test` would no longer be the check)");
}

#[test]
fn a_copied_env_file_is_not_committed_even_when_unignored() {
    let repo = project(
        "a b",
        r#"echo '!.env' >> .gitignore; git add -f .env; git commit -qam mine; echo > $ID.txt"#,
    );
    repo.commit(&[(".gitignore", ".env\n")]);
    repo.write(".env", "PORT=1\n");
    repo.run(RUN).exits(0).says("no longer ignores .env");
    assert_eq!(repo.committed(), ".gitignore README.md a.txt b.txt");
}

#[test]
fn secrets_are_not_stored_shown_committed_or_handed_on() {
    let agent = r#"cat api/.env; echo "$SERVICE_API_KEY own=$GITHUB_TOKEN."; echo > a.txt
        if [ $N = 1 ]; then cp api/.env settings.txt; else rm -f settings.txt; fi"#;
    let mut repo = project("a", agent);
    repo.commit(&[(".gitignore", ".env\n")]);
    repo.write("api/.env", "DB_PASSWORD=from-the-dotenv-file\n");
    repo.set_env("SERVICE_API_KEY", "from-the-environment");
    repo.set_env("GITHUB_TOKEN", "only-for-wreck-it");
    set_check(&mut repo, r#"cat api/.env; echo "own=$GITHUB_TOKEN."; [ ! -f a.txt ]"#);

    let run = repo
        .run(RUN)
        .exits(1)
        .says("would commit a secret: settings.txt (the value of DB_PASSWORD)");
    let shown =
        repo.run("wreck-it show a --full").says("[redacted] own=.").says("DB_PASSWORD=[redacted]");
    let stored = repo.sh(r#"grep -rh '' .git/wreck-it .wreck-it-memory "$OUT"/prompt-*"#);
    for text in [run.output(), shown.output(), stored] {
        assert!(!text.contains("from-the-") && !text.contains("only-for-"), "{text}");
    }
}

#[test]
fn outputs_are_required_and_reach_the_tasks_that_read_them() {
    let agent = r#"case $ID$N in design1) echo > other.txt;; design2) mkdir -p .wreck-it; echo '{"port": 81}' > .wreck-it/spec.json;;
        *) cp .wreck-it/spec.json used.json;; esac"#;
    let repo = project("", agent);
    repo.tasks_json(&json!([
        {"id": "build", "description": "Build it", "inputs": ["design/spec"]},
        {"id": "design", "description": "Design it", "outputs": [{"kind": "json", "name": "spec", "path": ".wreck-it/spec.json"}]},
    ]));
    repo.run(RUN).exits(0).says("the output .wreck-it/spec.json is missing");
    assert!(repo.prompt("build", 1).contains(r#"{"port": 81}"#));
    assert_eq!(repo.committed(), "README.md other.txt used.json");
}

#[test]
fn tasks_that_an_agent_proposes_for_another_file_are_kept_but_not_run() {
    let repo = project(
        "a",
        &format!(
            "{WRITES_ITS_FILE}; mkdir -p .wreck-it/plans; echo '[]' > .wreck-it/plans/b.json--more.json"
        ),
    );
    repo.run(RUN).exits(0).says("1 task: 1 completed");
    assert_eq!(repo.sh("cat .git/wreck-it/sources/*/attempts/1/plans/b.json--more.json"), "[]");
    assert_eq!(repo.committed(), "README.md a.txt");
}

#[test]
fn a_task_cannot_rewrite_the_check_of_another() {
    let repo =
        project("", "[ $ID = b ] || { echo true > check_b.sh; echo 'echo hello' > greet.sh; }");
    repo.commit(&[("check_b.sh", "false\n"), ("greet.sh", "")]);
    repo.tasks_json(&json!([
        {"id": "a", "description": "Do a"},
        {"id": "b", "description": "Do b", "verify": "sh greet.sh && sh check_b.sh"},
    ]));
    repo.run(RUN).exits(1).says("alters the checks: check_b.sh (a script that the check runs)\n");
    assert_eq!(repo.statuses(), "a:failed b:failed");
}

#[test]
fn weakening_the_tests_is_sent_back_and_adding_one_lands() {
    for (agent, message) in [
        ("sed -i 's/node --test/node --test easy/' package.json", "scripts.test"),
        (
            "sed -i 's/^test(/test.skip(/' sum.test.js",
            "sum.test.js (a skip or focus marker on adds)",
        ),
        ("rm sum.test.js", "sum.test.js (the test adds is gone)"),
        (
            "echo \"export default { testPathIgnorePatterns: ['sum'] }\" > jest.config.js",
            "narrows what is checked: sum",
        ),
        ("echo \"test('more', () => ok(sum(0, 0)))\" >> sum.test.js", "landed as"),
    ] {
        let repo = project("a", agent);
        repo.commit(&[
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ("sum.test.js", "test('adds', () => equal(sum(1, 2), 3))\n"),
        ]);
        repo.script_tool("npm", "");
        configure(&repo, "max_retries = 0");
        repo.run(RUN).exits(i32::from(message != "landed as")).says(message);
    }
}

#[test]
fn a_deleted_test_file_comes_back_unless_the_task_may_edit_it() {
    let repo = project("a", "if [ $N = 1 ]; then rm test_a.py; else cp test_a.py seen; fi");
    repo.commit(&[("test_a.py", "def test_a():\n    assert a()\n"), ("test_b.py", "")]);
    repo.script_tool("pytest", "");
    repo.run(RUN).exits(0).says("weakens the tests");
    repo.tasks_json(&json!([{"id": "b", "description": "Drop it", "may_edit": ["test_*.py"]}]));
    repo.run(RUN).exits(0).says("1 attempt");
    assert_eq!(repo.committed(), "README.md seen test_b.py");
}

#[test]
fn what_steers_other_runs_is_protected() {
    for path in ["docs-tasks.json", ".specify/memory/constitution.md"] {
        let repo = project("a", &format!("echo '[ ]' > {path}"));
        repo.commit(&[(path, "[]")]);
        configure(&repo, "[[ralphs]]\nname = 'docs'\ntask_file = './docs-tasks.json'");
        repo.run(RUN).exits(1).says(&format!("{path} (a protected file)"));
    }
}
