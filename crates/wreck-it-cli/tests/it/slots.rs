//! A slot works like the checkout, and nothing done in it reaches the user's repository.

use crate::{RUN, WRITES_ITS_FILE, configure, project, set_check};

#[test]
fn whatever_an_agent_does_with_git_one_commit_lands_and_the_slot_is_usable_again() {
    let stopped_rebase = "git switch -qc one; echo one > README.md; git commit -qam one
        git switch -qc two main; echo two > README.md; git commit -qam two
        echo > a.txt; git add -A; git commit -qm last; git rebase one || true";
    for (antics, readme) in [
        (
            "echo > a.txt; git add -A; git commit -qm one; git commit -qm two --allow-empty",
            "# Sample",
        ),
        ("git switch -qc other; echo > a.txt; git add -A; git commit -qm one", "# Sample"),
        (
            "git switch -qc other; echo > a.txt; git add -A; git commit -qm one; git switch -q main",
            "# Sample",
        ),
        (stopped_rebase, "two"),
        ("echo > a.txt; rm -rf .git", "# Sample"),
        ("echo > a.txt; echo junk > .git/HEAD; touch .git/index.lock", "# Sample"),
        (
            "echo > a.txt; git update-index --assume-unchanged README.md; echo hidden > README.md",
            "hidden",
        ),
        (
            "echo > a.txt; echo a.txt > .git/info/exclude; git config core.excludesFile .git/info/exclude",
            "# Sample",
        ),
    ] {
        let agent = format!("if [ $ID = a ]; then\n{antics}\nelse git status -sb > b.txt; fi");
        let repo = project("a b", &agent);
        repo.run(RUN).exits(0);
        assert_eq!(repo.sh("git log --all --format=%s"), "Do b\nDo a\nBy the user", "{antics}");
        assert_eq!(repo.committed(), "README.md a.txt b.txt", "{antics}");
        assert_eq!(repo.read("README.md").trim(), readme, "{antics}");
        assert_eq!(repo.read("b.txt"), "## main\n?? b.txt\n", "{antics}");
    }
}

#[test]
fn conflict_markers_from_an_agents_own_merge_do_not_land() {
    let agent = "if [ $N = 2 ]; then echo both > README.md; exit; fi
        git switch -qc one; echo one > README.md; git commit -qam one
        git switch -q main; echo two > README.md; git commit -qam two; git merge one || true";
    let repo = project("a", agent);
    repo.run(RUN).exits(0).says("a conflict is unresolved: README.md");
    assert_eq!(repo.read("README.md"), "both\n");
}

#[test]
fn an_agents_git_cannot_reach_the_users_stash_config_branches_or_remote() {
    let agent = r#"git stash pop; git stash clear; git config user.name Mallory; git config --global user.email m@example.com
        git commit -qm mine --allow-empty; git update-ref refs/heads/feature HEAD; git branch -D old; git tag mine
        git push; git push -f origin HEAD:main; git push -f "$OUT/remote.git" HEAD:main; git push "$REPO" HEAD:feature
        git gc -q --prune=now; echo > a.txt"#;
    let repo = project("a", agent);
    repo.sh(r#"git init -q --bare "$OUT/remote.git"; git remote add origin "$OUT/remote.git"; git push -qu origin main
        git branch feature; git branch old; echo stashed > README.md; git stash -q"#);
    let snapshot = r#"git stash list; cat .git/config "$HOME/.gitconfig"; git show-ref | grep -v heads/main; git ls-remote origin"#;
    let before = repo.sh(snapshot);
    repo.run(RUN).exits(0);
    assert_eq!(repo.sh(snapshot), before);
    assert_eq!(
        repo.sh("git log -1 --format='%an %ae' --name-only"),
        "Tester tester@example.com\n\na.txt"
    );
    repo.sh("git fsck --no-dangling");
}

#[test]
fn ignored_files_that_checks_need_are_copied_and_never_committed() {
    let mut repo = project(
        "a b",
        &format!("{WRITES_ITS_FILE}; echo PORT=9 > .env; echo changed > node_modules/dep/cache"),
    );
    repo.commit(&[(".gitignore", ".env\nnode_modules/\ntarget/\n*.bin\n")]);
    repo.write(".env", "PORT=1\n");
    repo.write("node_modules/dep/cli.js", "#!/bin/sh\n");
    repo.write("target/old", "");
    repo.write("huge.bin", &"x".repeat(2 << 20));
    repo.sh(r#"mkdir node_modules/.bin; ln -s ../dep/cli.js node_modules/.bin/dep; ln -s "$REPO" node_modules/self"#);
    set_check(
        &mut repo,
        "grep -q PORT=1 .env && node_modules/.bin/dep && test -f node_modules/self/a.txt -a ! -e huge.bin -a ! -e target/old",
    );
    repo.run(RUN).exits(0);
    assert_eq!(repo.committed(), ".gitignore README.md a.txt b.txt check.sh");
    assert_eq!(repo.sh("cat .env; ls node_modules/dep"), "PORT=1\ncli.js");
}

#[test]
fn copy_ignored_replaces_the_usual_choice() {
    let mut repo = project("a", WRITES_ITS_FILE);
    repo.commit(&[(".gitignore", ".env\ndata/\n")]);
    repo.write(".env", "");
    repo.write("data/huge.bin", &"x".repeat(2 << 20));
    repo.write("data/other", "");
    configure(&repo, "copy_ignored = ['data/*.bin']");
    set_check(&mut repo, "test -f data/huge.bin -a ! -e data/other -a ! -e .env");
    repo.run(RUN).exits(0);
}

/// The environment is a stand-in with a real one's layout. `cargo xtask real-agents` has a real one.
#[test]
fn an_editable_python_install_is_pointed_at_the_slot() {
    for place in ["$REPO/.venv", "$OUT/venv"] {
        let mut repo =
            project("a", "if [ $N = 1 ]; then echo broken; else echo good again; fi > src/app.py");
        repo.commit(&[("src/app.py", "good\n"), ("pyproject.toml", ""), ("tests/test_app.py", "")]);
        repo.sh(&format!(
            r#"env="{place}"; site="$env/lib/python3.12/site-packages"; mkdir -p "$env/bin" "$site"
            echo '*' > "$env/.gitignore"; touch "$env/pyvenv.cfg"; echo "$REPO/src" > "$site/__editable__.app.pth"
            printf '#!/bin/sh\ngrep good "$(cat "%s")/app.py"\n' "$site/__editable__.app.pth" > "$env/bin/pytest"
            chmod +x "$env/bin/pytest""#
        ));
        if place.starts_with("$OUT") {
            let by_path = format!(r#"{RUN} --verify-command "$OUT/venv/bin/pytest""#);
            repo.run(&by_path).exits(2).says("would run the code in your checkout");
            repo.set_env("VIRTUAL_ENV", repo.out.join("venv"));
        }
        repo.run(RUN).exits(0).says("verified by `pytest`");
        assert_eq!(
            (repo.starts().as_str(), repo.read("src/app.py").as_str()),
            ("a a", "good again\n"),
            "{place}"
        );
        assert_eq!(repo.committed(), "README.md pyproject.toml src/app.py tests/test_app.py");
    }
}

#[test]
fn dependencies_are_installed_when_manifests_change_and_the_user_is_told() {
    let agent = r#"echo > $ID.txt; [ $ID != b ] || echo '{"scripts": {"test": "t"}, "dependencies": {"left-pad": "1"}}' > package.json"#;
    let repo = project("a b c", agent);
    repo.commit(&[
        ("package.json", r#"{"scripts": {"test": "t"}}"#),
        (".gitignore", "node_modules\n"),
    ]);
    repo.script_tool(
        "npm",
        r#"echo $1 >> "$OUT/npm"; if [ $1 = install ]; then mkdir -p node_modules/left-pad
        else ! grep -q left-pad package.json || test -d node_modules/left-pad; fi"#,
    );
    repo.run(RUN).exits(0).says("install them in your checkout too");
    assert_eq!(repo.sh(r#"cat "$OUT/npm""#), "test\ninstall\ntest\ntest");
}

#[test]
fn what_the_setup_command_makes_and_build_output_stay_until_clean() {
    let mut repo = project("a", WRITES_ITS_FILE);
    repo.commit(&[(".gitignore", "generated.h\ntarget\n")]);
    configure(&repo, r#"setup_command = 'echo >> "$OUT/setups"; touch generated.h'"#);
    set_check(
        &mut repo,
        r#"test -f generated.h && mkdir -p target && echo >> target/builds && wc -l < target/builds >> "$OUT/builds""#,
    );
    for (tasks, then) in [("a", "true"), ("b", "wreck-it clean"), ("c", "true")] {
        repo.tasks(tasks);
        repo.run(&format!("{RUN} && {then}")).exits(0);
    }
    assert_eq!(repo.sh(r#"cat "$OUT/builds" | tr -d ' \n'; wc -l < "$OUT/setups""#), "1212");
    repo.run("wreck-it clean").says("Removed 1 slot.");
    assert_eq!(repo.sh(r#"ls -A "$HOME/.cache/wreck-it/slots""#), "");
}

#[test]
fn slots_can_sit_beside_the_checkout() {
    let mut repo = project("a", WRITES_ITS_FILE);
    repo.write("../sibling/lib", "");
    configure(&repo, "slots_dir = '..'");
    set_check(&mut repo, "test -f ../sibling/lib");
    repo.run(RUN).exits(0);
}

#[test]
fn by_products_and_nested_repositories_are_sorted_out_with_no_gitignore() {
    let agent = "mkdir -p __pycache__ node_modules/x target; touch __pycache__/a.pyc node_modules/x/i.js target/CACHEDIR.TAG
        git init -q part; echo > part/lib.rs; rm README.md; mkdir README.md; echo > README.md/inside; ln -s part link";
    let repo = project("a", agent);
    repo.run(RUN).exits(0);
    assert_eq!(repo.committed(), "README.md/inside link part/lib.rs");
}

#[test]
fn started_in_a_subfolder_agents_and_checks_start_there() {
    let repo = project("a", r#"echo "$PWD" > a.txt"#);
    repo.commit(&[("web/app/here", "")]);
    repo.sh("mv tasks.json web/app");
    repo.run(&format!("cd web/app && {RUN} --verify-command 'test -f here -a -f a.txt'")).exits(0);
    assert!(repo.read("web/app/a.txt").ends_with("-1/web/app\n"));
    assert!(repo.repo.join("web/app/.wreck-it-memory/a.md").exists());
}

#[test]
fn a_shallow_clone_works_with_its_tags() {
    let repo = project("a", "git log --format=%s > a.txt && git describe --tags >> a.txt");
    repo.commit(&[("second", "")]);
    repo.sh(r#"git tag v1; git clone -q --depth 1 "file://$REPO" "$OUT/clone"; cp tasks.json "$OUT/clone""#);
    repo.run(&format!(r#"{RUN} -w "$OUT/clone""#)).exits(0);
    assert_eq!(repo.read(repo.out.join("clone/a.txt")), "By the user\nv1\n");
}

#[test]
fn submodules_are_there_and_changes_in_them_are_sent_back() {
    let mut repo =
        project("a", "cat lib/README.md > a.txt; [ $N = 2 ] || echo patched > lib/README.md");
    repo.sh(r#"git clone -q . "$OUT/lib"; git -c protocol.file.allow=always submodule -q add "$OUT/lib" lib; git commit -qm Lib"#);
    set_check(&mut repo, "grep -q Sample lib/README.md");
    repo.run(RUN).exits(0).says("it changes the submodule lib");
    assert_eq!(
        repo.sh("git diff --name-only HEAD~ HEAD; cat a.txt lib/README.md"),
        "a.txt\n# Sample\n# Sample"
    );
}

#[test]
fn filters_and_settings_of_a_conditional_include_apply() {
    let repo = project("a", "cat old.up > a.txt; echo new > new.up");
    repo.write(repo.home.join("work"), "[user]\nemail = work@example.com\n[filter \"up\"]\nclean = tr a-z A-Z\nsmudge = tr A-Z a-z\n");
    repo.sh(r#"git config --global "includeIf.gitdir:$REPO/.path" "$HOME/work""#);
    repo.commit(&[(".gitattributes", "*.up filter=up\n"), ("old.up", "old\n")]);
    repo.run(RUN).exits(0);
    assert_eq!(
        repo.sh("git log -1 --format=%ae; git show main:a.txt main:new.up; cat new.up"),
        "work@example.com\nold\nNEW\nnew"
    );
}

#[test]
fn a_failed_attempts_patches_to_dependencies_do_not_help_the_next_task() {
    let mut repo = project(
        "a b",
        "[ $ID = b ] || { echo patched > node_modules/dep; exit 1; }; cp node_modules/dep b.txt",
    );
    repo.write("node_modules/dep", "original\n");
    set_check(&mut repo, "true");
    repo.run(RUN).exits(1);
    assert_eq!(repo.read("b.txt"), "original\n");
}

#[test]
fn a_file_that_was_once_copied_in_can_be_added_later_and_one_can_be_untracked() {
    let agent = "case $ID in a) echo > a.txt;; b) echo new > local.cfg;; c) git rm -q --cached local.cfg; echo local.cfg > .gitignore;; esac";
    let repo = project("a b c", agent);
    repo.sh(&format!("echo local.cfg > .git/info/exclude; echo old > local.cfg; {RUN} --only a"));
    repo.sh(&format!("rm .git/info/exclude local.cfg; {RUN} --only b"));
    assert_eq!(repo.committed(), "README.md a.txt local.cfg");
    repo.sh(RUN);
    assert_eq!(repo.committed(), ".gitignore README.md a.txt");
}

#[test]
fn line_ends_that_git_would_normalise_are_not_the_agents_change() {
    let repo = project("a", "touch old.txt");
    repo.commit(&[("old.txt", "one\r\n")]);
    repo.commit(&[(".gitattributes", "*.txt text\n")]);
    repo.run(RUN).exits(1).says("the agent changed nothing");
}

/// After its first use, a slot is searched only where something was written.
#[test]
fn no_kind_of_write_escapes_notice_in_a_slot_that_is_in_use() {
    for (write, expected) in [
        ("mkdir -p x/y/z; echo > x/y/z/new", "A x/y/z/new"),
        ("echo more >> made/deep/file", "M made/deep/file"),
        ("chmod +x old/file", "M old/file"),
        ("ln old/file other; echo more >> other", "M old/file A other"),
        ("echo > .yarn/a.patch", "A .yarn/a.patch"),
        ("echo > old/new; echo > old/x.log; echo > tmp; rm tmp", "A old/new"),
        ("rm -r old; echo > old", "A old D old/file"),
        ("echo more >> kept.log", "M kept.log"),
        ("mv old moved; echo more >> moved/file", "A moved/file D old/file"),
        ("rm -r old; ln -s made old", "A old D old/file"),
        ("rm -r made; mkdir -p made/deep; echo other > made/deep/file", "M made/deep/file"),
        ("echo '*.gz' > .gitignore; echo > target/built", "M .gitignore A target/built"),
        (
            "for n in $(yes 1 | head -n 300 | grep -n 1); do echo > old/$n; rm old/$n; done; echo > last",
            "A last",
        ),
    ] {
        let agent = format!(
            "case $ID in a) mkdir -p made/deep target; echo > made/deep/file;; b) {write};; c) echo > c;; esac"
        );
        let mut repo = project("a b c", &agent);
        repo.commit(&[
            ("old/file", "old\n"),
            ("kept.log", ""),
            (".gitignore", "target\n*.log\n*.gz\n"),
        ]);
        repo.write(".yarn/state.gz", "");
        set_check(
            &mut repo,
            "git diff --quiet HEAD && [ ! -e old/x.log -a ! -e made/deep/litter ] && touch made/deep/litter && echo dirt >> README.md",
        );
        repo.run(&format!("{RUN} --max-iterations 3")).exits(0);
        let change = |commit| {
            repo.sh(&format!("git show --format= --no-renames --name-status {commit}"))
                .replace(['\t', '\n'], " ")
        };
        assert_eq!(
            (change("HEAD~").as_str(), change("HEAD").as_str()),
            (expected, "A c"),
            "{write}"
        );
    }
}

#[test]
fn a_check_may_write_in_a_folder_that_was_copied_or_set_up() {
    let mut repo = project("a b", WRITES_ITS_FILE);
    repo.commit(&[(".gitignore", "data\nmade\n")]);
    repo.write("data/db", "");
    configure(
        &repo,
        "copy_ignored = ['data']\nsetup_command = 'mkdir made; touch made/db'\nmax_retries = 0",
    );
    set_check(&mut repo, "cat data/db made/db && touch data/db made/db");
    repo.run(RUN).exits(0);
}
