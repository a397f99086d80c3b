//! The user's uncommitted work is neither committed nor touched.

use wreck_it_testkit::Sandbox;

use crate::{RUN, WRITES_ITS_FILE, project};

/// Runs the commands under "Next:", as a user would.
fn follow_advice(repo: &Sandbox, output: &str) {
    output.split("Next:\n").nth(1).unwrap().lines().for_each(|command| drop(repo.sh(command)));
}

#[test]
fn staged_unstaged_and_untracked_work_is_left_as_it_is() {
    let repo = project("a", "ls > a.txt");
    repo.commit(&[("staged", "1\n"), ("unstaged", "1\n")]);
    repo.sh(
        "echo 2 > staged; git add staged; echo 3 > staged; echo 2 > unstaged; echo 1 > untracked",
    );
    let snapshot = "git status --porcelain; git diff; git diff --cached; cat untracked";
    let before = repo.sh(snapshot);
    repo.run(RUN)
        .exits(0)
        .says("Agents will not see your uncommitted work in staged, unstaged, untracked.");
    assert_eq!(repo.sh(snapshot), before);
    assert_eq!(repo.sh("git diff --name-only HEAD~ HEAD"), "a.txt");
    assert!(!repo.read("a.txt").contains("untracked"));
}

#[test]
fn an_edit_in_the_way_sends_work_to_a_side_branch_until_it_is_merged() {
    let repo = project("a b<a", &format!("{WRITES_ITS_FILE}; echo $ID >> list"));
    repo.commit(&[("list", "1\n2\n3\n4\n")]);
    repo.write("list", "mine\n1\n2\n3\n4\n");
    repo.write("b.txt", "my own b\n");
    repo.run(RUN).exits(1).says("your uncommitted work in list is in the way");
    assert_eq!((repo.landed().as_str(), repo.read("list").as_str()), ("", "mine\n1\n2\n3\n4\n"));

    repo.sh("wreck-it tasks add --id c 'Do c'");
    let second = repo.run(RUN).exits(1).says("main-wreck-it is not merged into main yet");
    follow_advice(&repo, &second.stdout);
    assert_eq!((repo.landed().as_str(), repo.starts().as_str()), ("a b c", "a b c"));
    assert_eq!(repo.read("list"), "mine\n1\n2\n3\n4\na\nb\nc\n");
    assert_eq!(repo.read("b.txt.yours"), "my own b\n");
    repo.run(RUN).exits(0);
    assert_eq!(repo.sh("git branch --format='%(refname:short)'"), "main");
}

#[test]
fn a_deleted_or_ignored_file_is_in_the_way_too() {
    for (users, agents) in [
        ("rm README.md", "echo new > README.md"),
        ("echo mine > a.log", "rm .gitignore; echo new > a.log"),
    ] {
        let repo = project("a", agents);
        repo.commit(&[(".gitignore", "*.log\n")]);
        let before = repo.sh(&format!(
            "{users}; git status --porcelain --ignored -- README.md a.log; cat a.log || true"
        ));
        repo.run(RUN).exits(1).says("main-wreck-it");
        assert_eq!(
            repo.sh("git status --porcelain --ignored -- README.md a.log; cat a.log || true"),
            before
        );
    }
}

#[test]
fn a_commit_by_the_user_during_a_run_is_built_on() {
    let mut repo = project("a", WRITES_ITS_FILE);
    crate::set_check(
        &mut repo,
        r#"ls >> "$OUT/checked"; touch "$OUT/checking"; until [ -e "$OUT/go" ]; do sleep 0.01; done"#,
    );
    let run = repo.spawn(RUN);
    repo.wait_for("checking");
    repo.commit(&[("mine", "")]);
    repo.signal("go");
    run.finish().exits(0);
    assert_eq!(repo.sh("git log -2 --format='%s %an'"), "Do a Tester\nBy the user Tester");
    assert_eq!(
        (repo.starts().as_str(), repo.sh(r#"grep -c mine "$OUT/checked""#).as_str()),
        ("a", "1")
    );
}

#[test]
fn work_lands_on_the_first_branch_after_the_user_switches() {
    let repo = project("a b", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    repo.sh("git branch other; git add tasks.json; git commit -qm Plan");
    let run = repo.spawn(RUN);
    repo.wait_for("working");
    repo.sh("git switch -q other");
    repo.signal("go");
    run.finish().exits(0).says("The next run on main writes the statuses");
    assert_eq!(
        (repo.landed().as_str(), repo.sh("ls; git status --porcelain").as_str()),
        ("a b", "README.md")
    );
    repo.run(&format!("git switch -q main && {RUN}")).exits(0);
    assert_eq!(
        (repo.starts().as_str(), repo.statuses().as_str()),
        ("a b", "a:completed b:completed")
    );
}

#[test]
fn a_linked_worktree_has_its_own_backlog() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.sh(r#"git worktree add -q -b side "$OUT/linked"; cp tasks.json "$OUT/linked""#);
    repo.run(&format!(r#"{RUN} -w "$OUT/linked""#)).exits(0).says("landing on side");
    assert_eq!(
        (repo.landed().as_str(), repo.read(repo.out.join("linked/a.txt")).as_str()),
        ("", "a\n")
    );
    repo.run(RUN).exits(0);
    assert_eq!(repo.landed(), "a");
}

#[test]
fn a_landing_that_git_refuses_undoes_nothing_of_the_users() {
    for (users, agents) in [
        ("echo mine > new; git add new; rm new", "echo theirs > new"),
        ("git update-index --assume-unchanged list; echo 1 > list", "echo 3 >> list"),
        ("touch .git/index.lock", "echo 3 >> list"),
    ] {
        let repo = project("a", agents);
        repo.commit(&[("list", "1\n2\n")]);
        let snapshot = "git ls-files --stage; cat list; ls .git | grep lock || true";
        let before = repo.sh(&format!("{users}; {snapshot}"));
        repo.run(RUN).exits(1).says("The work is on main-wreck-it");
        assert_eq!(repo.sh(snapshot), before, "{users}");
    }
}

#[test]
fn a_side_branch_may_be_merged_cherry_picked_or_thrown_away() {
    for (settle, starts) in [
        ("", "a"),
        ("rm docs; git cherry-pick -x main-wreck-it", "a"),
        ("rm docs; git branch -D main-wreck-it", "a a"),
    ] {
        let repo = project("a", "mkdir docs; echo > docs/a");
        repo.sh("git add tasks.json; git commit -qm Plan; echo mine > docs");
        let blocked = repo.run(RUN).exits(1);
        if settle.is_empty() {
            follow_advice(&repo, &blocked.stdout);
        }
        repo.run(&format!("{settle}\n{RUN}")).exits(0);
        assert_eq!(
            (repo.starts().as_str(), repo.statuses().as_str()),
            (starts, "a:completed"),
            "{settle}"
        );
        assert_eq!(repo.committed(), "README.md docs/a tasks.json", "{settle}");
    }
}
