//! The ordinary mistakes by which a secret would leave the checkout.

use serde_json::json;

use crate::{RUN, WRITES_ITS_FILE, configure, project};

const KEY: &str = "a1B2c3D4e5F6g7H8i9";

#[test]
fn a_copy_of_any_file_with_secrets_is_sent_back() {
    for (name, text, is_ignored) in [
        (".dev.vars", format!("MAIL=SG.{KEY}.x"), true),
        (".npmrc", format!("//npm.example/:_authToken={KEY}"), true),
        ("prod.tfvars", format!("api_key = \"{KEY}\""), true),
        (".env", "DB_PASSWORD=short4one".to_owned(), true),
        (".env", format!("RPC=https://node.example/{KEY}"), false),
    ] {
        let repo = project("a", &format!(r#"cp "$REPO/{name}" example"#));
        repo.commit(&[(".gitignore", if is_ignored { name } else { "" })]);
        repo.write(name, &text);
        repo.run(&format!("{RUN} --max-iterations 1")).says("would commit a secret: example");
        assert_eq!(repo.landed(), "", "{text}");
    }
}

#[test]
fn git_goes_on_ignoring_a_file_with_secrets() {
    let repo = project("a", &format!("[ $N = 2 ] || echo dist > .gitignore; {WRITES_ITS_FILE}"));
    repo.commit(&[(".gitignore", ".env\n")]);
    repo.write(".env", &format!("API_KEY={KEY}\n"));
    repo.run(RUN).exits(0).says("it no longer covers .env");
    assert_eq!(repo.read(".gitignore"), ".env\n");
}

#[test]
fn a_commits_subject_has_no_start_of_a_secret() {
    let mut repo = project("", WRITES_ITS_FILE);
    let key = KEY.repeat(5);
    repo.set_env("API_KEY", &key);
    repo.tasks_json(&json!([{"id": "a", "description": format!("Revoke {key}")}]));
    repo.run(RUN).exits(0);
    assert_eq!(repo.sh("git log -1 --format=%s"), "Revoke [redacted]");
}

#[test]
fn an_output_for_another_task_is_not_passed_on_with_a_hole_in_it() {
    let mut repo = project("", r#"mkdir -p .wreck-it; echo "$API_KEY" > .wreck-it/out.txt"#);
    repo.set_env("API_KEY", KEY);
    let output = json!({"kind": "file", "name": "out", "path": ".wreck-it/out.txt"});
    repo.tasks_json(&json!([{"id": "a", "description": "x", "outputs": [output]}]));
    repo.run(RUN).exits(1).says("holds the value of API_KEY");
}

#[test]
fn neither_a_push_hook_nor_a_notify_command_sees_the_github_token() {
    let mut repo = project("a", WRITES_ITS_FILE);
    repo.set_env("GITHUB_TOKEN", KEY);
    configure(&repo, r#"notify_command = 'env > "$OUT/notified"'"#);
    // As Git LFS does, the hook can still have git sign in for it.
    let hook = r#"env > "$OUT/hooked"
        echo url=https://github.com/a/b | git credential fill > "$OUT/signed-in""#;
    repo.write(".git/hooks/pre-push", &format!("#!/bin/sh\n{hook}\n"));
    repo.sh(r#"chmod +x .git/hooks/pre-push; git init -q --bare "$OUT/r"; git remote add origin "$OUT/r""#);
    repo.run(&format!("{RUN} --push")).exits(0);
    let has_key = |name| repo.read(repo.out.join(name)).contains(KEY);
    assert_eq!(["hooked", "notified", "signed-in"].map(has_key), [false, false, true]);
}
