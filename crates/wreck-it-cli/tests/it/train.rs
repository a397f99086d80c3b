//! Tasks that are worked on side by side.

use crate::{RUN, WRITES_ITS_FILE, configure, project, set_check};

/// Holds the first attempts at `a` and `b` until both have started from the same commit.
const TOGETHER: &str = r#"touch "$OUT/$ID"; await a; await b"#;

#[test]
fn every_commit_on_the_branch_was_checked_as_that_exact_commit_and_only_once() {
    let mut repo = project("a b c d e<a<b f<c g<e<f h", WRITES_ITS_FILE);
    set_check(
        &mut repo,
        r#"git diff --quiet HEAD && git rev-parse HEAD >> "$OUT/checked"; sleep 0.05"#,
    );
    repo.run(RUN).exits(0);
    let sorted =
        |text: String| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    let checked = repo.sh(r#"cat "$OUT/checked""#);
    assert_eq!((checked.lines().count(), repo.sh("git rev-list --merges main").as_str()), (8, ""));
    assert_eq!(sorted(checked), sorted(repo.sh("git rev-list -8 main")));
}

#[test]
fn of_two_changes_that_fail_together_one_lands_and_the_other_goes_back() {
    let mut repo =
        project("a b", &format!("{TOGETHER}; {WRITES_ITS_FILE}; [ $N = 1 ] || mv $ID.txt moved"));
    set_check(&mut repo, "[ ! -f a.txt -o ! -f b.txt ] || { echo 'a and b clash'; false; }");
    repo.run(&format!("{RUN} --jobs 2")).exits(0);
    let second = repo.landed().split_off(2);
    assert!(repo.prompt(&second, 2).contains("a and b clash"));
    assert_eq!(repo.starts().len(), "a b a".len());
}

#[test]
fn a_conflict_goes_back_to_the_agent_and_costs_no_attempt() {
    let repo = project(
        "a b",
        &format!(
            "{TOGETHER}; if grep -q '^<<<' list; then sed -i '/^[<=>]/d' list; else echo $ID >> list; fi"
        ),
    );
    repo.commit(&[("list", "")]);
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --jobs 2 --max-iterations 2"))
        .exits(0)
        .says("it conflicts with work that landed meanwhile, in list");
    assert_eq!(repo.read("list").replace('\n', " ").trim(), repo.landed());
}

#[test]
fn an_agent_that_leaves_conflict_markers_lands_nothing() {
    let repo = project("a b", &format!("{TOGETHER}; echo $ID >> list"));
    repo.commit(&[("list", "")]);
    repo.run(&format!("{RUN} --jobs 2")).exits(1).says("a conflict is unresolved: list");
    assert_eq!(repo.read("list").trim(), repo.landed());
}

#[test]
fn checks_that_cannot_run_side_by_side_blame_no_task() {
    let mut repo = project("a b", &format!("{TOGETHER}; {WRITES_ITS_FILE}"));
    let holds_a_port = r#"mkdir "$OUT/port" || { touch "$OUT/clashed"; exit 1; }
        until [ -e "$OUT/clashed" ]; do sleep 0.01; done; rmdir "$OUT/port""#;
    set_check(&mut repo, holds_a_port);
    repo.run(&format!("{RUN} --jobs 2")).exits(0).says("checks now run one at a time");
    assert_eq!(repo.starts().len(), "a b".len());
}

#[test]
fn runs_of_different_files_share_the_branch() {
    let repo = project("a", &format!("{TOGETHER}; {WRITES_ITS_FILE}"));
    repo.sh("mv tasks.json first.json");
    repo.tasks("b");
    for run in [repo.spawn(&format!("{RUN} -t first.json")), repo.spawn(RUN)] {
        run.finish().exits(0);
    }
    assert_eq!(repo.sh("git rev-list --count main; cat a.txt b.txt"), "3\na\nb");
}
