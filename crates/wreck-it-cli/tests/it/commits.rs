//! The user's identity, hooks and signing apply, and code is pushed only when asked.

use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, WRITES_ITS_FILE, project, set_check};

fn hook(repo: &Sandbox, name: &str, script: &str) {
    repo.write(format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
}

/// A stand-in for gpg, which signs for as long as `$OUT/locked` is absent.
fn require_signing(repo: &Sandbox) {
    repo.script_tool("gpg", r#"cat > /dev/null; [ ! -e "$OUT/locked" ] || { echo 'the key is locked' >&2; exit 2; }
        printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'"#);
    repo.sh("git config commit.gpgSign true");
}

#[test]
fn a_hooks_refusal_fails_the_attempt_with_its_text() {
    for name in ["pre-commit", "commit-msg"] {
        let repo = project(
            "a",
            r#"echo > a.txt; git config core.hooksPath /dev/null; git commit -qnam mine || true"#,
        );
        hook(&repo, name, "echo 'no tabs, please' >&2; exit 1");
        repo.run(RUN).exits(1).says("the commit was refused: no tabs, please");
        assert!(repo.prompt("a", 2).contains("no tabs, please"));
        assert_eq!(repo.landed(), "");
    }
}

#[test]
fn what_is_checked_is_what_a_reformatting_hook_left_in_the_commit() {
    for (script, committed) in [
        ("echo tidy > a.txt; git add a.txt", "tidy"),
        ("echo tidy > a.txt", "a"),
        ("grep -q tidy a.txt || { echo tidy > a.txt; exit 1; }", "tidy"),
    ] {
        let mut repo = project("a", WRITES_ITS_FILE);
        set_check(&mut repo, r#"cp a.txt "$OUT/checked""#);
        hook(&repo, "pre-commit", script);
        repo.run(RUN).exits(0);
        assert_eq!(
            repo.sh(r#"git show main:a.txt; cat "$OUT/checked""#),
            format!("{committed}\n{committed}"),
            "{script}"
        );
        assert_eq!(repo.starts(), "a");
    }
}

#[test]
fn every_commit_is_signed_restacked_and_closing_ones_too() {
    let repo = project("a b", &format!(r#"touch "$OUT/$ID"; await a; await b; {WRITES_ITS_FILE}"#));
    repo.sh("git add tasks.json; git commit -qm Plan");
    require_signing(&repo);
    repo.run(&format!("{RUN} --jobs 2")).exits(0);
    assert_eq!(repo.sh("git log -3 --format=raw | grep -c '^gpgsig'"), "3");
}

#[test]
fn signing_that_fails_is_found_first_and_is_never_bypassed() {
    let repo = project("a b", &format!(r#"{WRITES_ITS_FILE}; touch "$OUT/locked""#));
    require_signing(&repo);
    repo.signal("locked");
    repo.run(RUN).exits(2).says("commits cannot be signed");
    assert_eq!(repo.starts(), "");

    repo.run(&format!(r#"rm "$OUT/locked"; {RUN}"#)).exits(1).says("commits cannot be signed");
    assert_eq!((repo.landed().as_str(), repo.starts().as_str()), ("", "a"));
    assert_eq!(repo.statuses(), "a:pending b:pending");
}

#[test]
fn with_no_identity_the_run_is_refused_except_in_ci() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.sh("git config --global --unset user.email");
    repo.run(RUN).exits(2).says("git config --global user.email");
    assert_eq!(repo.starts(), "");
    repo.run(&format!("CI=true {RUN}")).exits(0);
    assert_eq!(repo.sh("git log -1 --format='%an %cn'"), "wreck-it[bot] wreck-it[bot]");
}

#[test]
fn a_repository_with_no_commit_gets_its_first_from_a_task() {
    let mut repo = Sandbox::without_repository(BINARY);
    repo.sh("git init -q -b main; echo mine > notes");
    repo.tasks("a b c<a<b");
    repo.agent(WRITES_ITS_FILE);
    repo.run(RUN).exits(0).says("will not see your uncommitted work in notes");
    assert_eq!(
        repo.sh("git rev-list --count main; git status --porcelain"),
        "3\n?? notes\n?? tasks.json"
    );
    assert_eq!(repo.committed(), "a.txt b.txt c.txt");
}

#[test]
fn a_detached_head_or_a_half_done_merge_is_refused_before_an_agent_starts() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.run(&format!("git switch -q --detach; {RUN}"))
        .exits(2)
        .says("HEAD is detached")
        .says("git switch -c");
    repo.commit(&[("other", "")]);
    repo.run(&format!("git switch -q main; git merge -q --no-ff --no-commit HEAD@{{1}}; {RUN}"))
        .exits(2)
        .says("git merge --abort");
    assert_eq!(repo.starts(), "");
}

#[test]
fn code_is_pushed_only_with_push_and_never_by_force() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --push")).exits(2).says("there is no remote");
    repo.sh(r#"git init -q --bare "$OUT/remote.git"; git remote add origin "$OUT/remote.git"; git push -q origin main"#);
    let remote = || repo.sh(r#"git -C "$OUT/remote.git" log -1 --format=%s main"#);
    repo.run(RUN).exits(0);
    assert_eq!(remote(), "By the user");

    repo.tasks("b");
    repo.run(&format!("{RUN} --push")).exits(0);
    assert_eq!(remote(), "Do b");

    repo.sh(
        "git commit -qm Theirs --allow-empty; git push -q origin main; git reset -q --hard HEAD~",
    );
    repo.tasks("c");
    repo.run(&format!("{RUN} --push")).exits(1).says("is not pushed").says("git push origin main");
    assert_eq!((remote().as_str(), repo.landed().as_str()), ("Theirs", "a b c"));
}

#[test]
fn a_hook_that_is_installed_during_a_run_applies() {
    let repo = project("a", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    let run = repo.spawn(RUN);
    repo.wait_for("working");
    hook(&repo, "pre-commit", r#"echo "not from $GIT_AUTHOR_EMAIL"; exit 1"#);
    repo.signal("go");
    run.finish().exits(1).says("the commit was refused: not from tester@example.com");
}
