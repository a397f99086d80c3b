//! Bad input gets one message with the place and the fix, and changes nothing.

use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, WRITES_ITS_FILE, configure, project};

#[track_caller]
fn assert_refused(repo: &Sandbox, command: &str, code: i32, message: &str, fix: &str) {
    let snapshot = r#"ls -AR . "$HOME"; cat tasks.json || true"#;
    let before = repo.sh(snapshot);
    let refusal = repo.run(command).exits(code).says(message).says(fix);
    assert_eq!(
        (refusal.stdout.as_str(), refusal.stderr.matches("error:").count()),
        ("", 1),
        "{}",
        refusal.stderr
    );
    assert_eq!(repo.sh(snapshot), before, "{command}");
}

#[test]
fn a_broken_task_file() {
    let repo = project("", WRITES_ITS_FILE);
    let task = |fields: &str| {
        format!(
            "[\n{{\"id\": \"setup\", \"description\": \"x\"}},\n{{\"id\": \"b\", \"description\": \"x\",\n{fields}}}]"
        )
    };
    for (file, message, fix) in [
        (" \n".to_owned(), "tasks.json:1: the file is empty", "write []"),
        (
            task(r#""phase": 1 "kind": "recurring""#),
            "tasks.json:4: this is not valid JSON",
            "missing comma",
        ),
        (
            format!("[\n{}]", task("")),
            "tasks.json:2: expected a task, found a list inside the list",
            "Remove the inner",
        ),
        (
            r#"{"things": []}"#.to_owned(),
            "tasks.json:1: expected a list, found an object",
            "A task file is a list",
        ),
        (
            r#"[{"id": "a"}]"#.to_owned(),
            r#"tasks.json:1: this task has no "description""#,
            "Every task needs",
        ),
        (
            task(r#""status": "finito""#),
            r#"tasks.json:4: "finito" is not a known status"#,
            "pending, inprogress",
        ),
        (
            task(r#""priority": "high""#),
            r#"tasks.json:4: "priority" cannot be "high""#,
            "whole number",
        ),
        (
            task(r#""depend_on": ["setup"]"#),
            r#"tasks.json:4: "depend_on" is not a task field"#,
            r#"Write "depends_on""#,
        ),
        (
            task(r#""depends_on": ["setpu"]"#),
            r#"tasks.json:3: task "b" depends on "setpu""#,
            r#"nearest id is "setup""#,
        ),
        (
            task(r#""depends_on": ["b"]"#),
            "tasks.json:3: these tasks wait for each other: b -> b",
            "Remove one",
        ),
        (
            task("").replace("setup", "b"),
            r#"tasks.json:3: tasks 1 and 2 both have the id "b""#,
            "id of its own",
        ),
        (
            task(r#""outputs": [{"name": "x", "path": "../x"}]"#),
            r#"tasks.json:4: "path" cannot be "../x""#,
            "inside the work",
        ),
        (task(r#""may_edit": "[a""#), "tasks.json:4: error parsing glob", ".gitignore"),
    ] {
        repo.write("tasks.json", &file);
        for command in [RUN, "wreck-it tasks validate", "wreck-it tasks add more"] {
            assert_refused(&repo, command, 2, message, fix);
        }
    }
    repo.sh(r#"printf '[\n{"id": "\377"}]' > tasks.json"#);
    assert_refused(
        &repo,
        RUN,
        2,
        "tasks.json:2: this line is not valid UTF-8",
        "Save the file as UTF-8",
    );
    repo.sh("rm tasks.json");
    assert_refused(&repo, RUN, 2, "there is no task file at", "wreck-it init");
}

#[test]
fn a_task_that_asks_for_what_cannot_be_done() {
    let repo = project("", WRITES_ITS_FILE);
    for (field, named) in [
        (r#""role": "critic""#, r#"the role "critic""#),
        (r#""precondition_prompt": "Is it time?""#, r#"the field "precondition_prompt""#),
    ] {
        repo.write("tasks.json", &format!(r#"[{{"id": "a", "description": "x", {field}}}]"#));
        assert_refused(&repo, RUN, 2, &format!(r#"tasks.json:1: task "a" has {named}"#), "skipped");
        repo.run("wreck-it tasks list").exits(0).says("1 task: 1 pending");
    }
}

#[test]
fn a_broken_config() {
    let repo = project("a", WRITES_ITS_FILE);
    for (config, message, fix) in [
        (
            "jobs = 2\nverify_comand = 'x'",
            r#".wreck-it/config.toml:2: "verify_comand" is not a setting"#,
            r#"Did you mean "verify_command"?"#,
        ),
        (
            "[[ralphs]]\nname = 'docs'\nbrute_mode = true",
            r#"config.toml:3: this version of wreck-it does not support "brute_mode""#,
            "Remove it",
        ),
        ("jobs = 0", "config.toml:1: invalid value", "jobs = 0"),
        (
            "model_provider = 'gpt'",
            r#"config.toml:1: "gpt" is not a known model provider"#,
            "claude, codex",
        ),
        ("verify_command = cargo test", "config.toml:1:", "Correct this line"),
        ("slots_dir = 'slots'", "is inside the repository", "outside the repository"),
    ] {
        configure(&repo, config);
        assert_refused(&repo, RUN, 2, message, fix);
    }
}

#[test]
fn bad_arguments() {
    let repo = project("setup", WRITES_ITS_FILE);
    repo.write("check.sh", "true");
    for (arguments, message, fix) in [
        ("run --model-provider gpt", r#""gpt" is not a known model provider"#, "claude, codex"),
        ("run --log-format xml", "invalid value 'xml'", "text, json"),
        ("run --jobs 0", "invalid value '0'", "--jobs"),
        ("run --goal Build --only a", "cannot be used with", "--help"),
        ("run --only setpu", r#"there is no task "setpu""#, r#""setup""#),
        ("run -w nowhere", "nowhere is not a folder", "--work-dir"),
        ("run --verify-command ' '", "command is empty", "leave it out"),
        ("run --verify-command 'sh check.sh'", "check.sh, which is not committed", "Commit it"),
        ("run --model opus", "has no use for it", "Leave it out"),
        ("retry setpu", r#"there is no task "setpu""#, r#""setup""#),
        ("tasks add --id setup again", r#"there is already a task "setup""#, "another id"),
        ("tasks add more --depends-on setpu", "which does not exist", r#""setup""#),
        ("init", "tasks.json already exists", "--output"),
    ] {
        assert_refused(&repo, &format!("wreck-it {arguments}"), 2, message, fix);
    }
}

#[test]
fn no_repository_no_agent_or_no_git() {
    let repo = Sandbox::without_repository(BINARY);
    repo.tasks("a");
    assert_refused(&repo, RUN, 2, "is not in a git repository", "git init");
    repo.sh("git init -q");
    assert_refused(&repo, RUN, 4, "no agent found", "--agent-command");
    assert_refused(
        &repo,
        &format!("GITHUB_TOKEN=x {RUN}"),
        4,
        "GitHub Models was retired",
        "--agent-command",
    );
    assert_refused(
        &repo,
        &format!("{RUN} --model-provider command"),
        2,
        "has no command to run",
        "--agent-command",
    );
    repo.sh(r#"rm "$(command -v git)""#);
    for command in [RUN, "wreck-it demo"] {
        assert_refused(&repo, command, 2, "git is not on PATH", "Install git 2.39 or later");
    }
}

#[test]
fn what_would_waste_every_attempt_is_refused_first() {
    let repo = project("a", WRITES_ITS_FILE);
    let mistyped = format!("{RUN} --verify-command 'pytset -q'");
    assert_refused(&repo, &mistyped, 2, "needs pytset", "--verify-command");

    repo.sh("mkdir docs");
    assert_refused(&repo, "wreck-it status -w docs", 2, "no task file", "Run from there");

    repo.sh("echo mine > README.md; git stash -q; echo theirs > README.md; git commit -qam Other");
    repo.run("git stash pop").exits(1);
    assert_refused(&repo, RUN, 2, "unresolved conflicts in README.md", "git add");

    repo.sh(
        "git reset -q --hard; git checkout -q --orphan new; git rm -qr --cached .; echo > app.py",
    );
    assert_refused(&repo, RUN, 2, "nothing is committed yet", "Commit the project's files");
}
