//! The state branch, local work in CI, and ralphs.

use super::{Hosted, WRITES_ITS_FILE};
use crate::{RUN, configure, project};

const TWO_RALPHS: &str = "[[ralphs]]\nname = 'x'\ntask_file = 'x.json'\nstate_file = '.x.json'\n\n[[ralphs]]\nname = 'y'\ntask_file = 'y.json'\n";

fn clone_as(name: &str) -> String {
    format!(
        r#"git clone -q --depth 1 "file://$OUT/origin" "$OUT/{name}"; cd "$OUT/{name}"; export GITHUB_ACTIONS=true"#
    )
}

fn with_two_ralphs(repo: &wreck_it_testkit::Sandbox) {
    configure(repo, &format!("verify_command = 'true'\n{TWO_RALPHS}"));
    for name in ["x", "y"] {
        repo.write(format!("{name}.json"), &format!(r#"[{{"id": "{name}1", "description": "One"}}, {{"id": "{name}2", "description": "Two"}}]"#));
    }
}

#[test]
fn two_ralphs_that_push_at_once_both_survive() {
    let hosted = Hosted::prepared(with_two_ralphs);
    let job = |name| {
        format!("({}; {RUN} --jobs 2 --ralph {name} || echo $? > ../failed) &", clone_as(name))
    };
    hosted.repo.sh(&format!(r#"{} {} wait; [ ! -e "$OUT/failed" ]"#, job("x"), job("y")));
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.run("--ralph all").exits(0);
    assert_eq!((hosted.merged().as_str(), hosted.board().len()), ("x1 x2 y1 y2", 8));
    assert!(hosted.origin("git show wreck-it-state:.x.json").contains(r#""x2": "completed""#));
}

#[test]
fn overlapping_runs_of_one_ralph_start_each_task_once() {
    let hosted = Hosted::with("a b c");
    let job = |name| format!("({}; {RUN} --jobs 3) &", clone_as(name));
    hosted.repo.sh(&format!("{} {} {} wait", job("one"), job("two"), job("three")));
    hosted.run("--jobs 3").exits(0);
    assert_eq!(hosted.board(), "III");
    assert!(hosted.github.world().issues.iter().all(|issue| issue.sessions == 1));
}

#[test]
fn local_work_in_ci_is_complete_only_once_it_is_pushed() {
    let mut hosted = Hosted::with("a b");
    hosted.repo.agent(r#"echo "a transcript, with $API_KEY"; [ $ID$N != a1 ] || exit 1; touch "$OUT/at-$ID"; [ $ID = a ] || await go; echo > $ID.txt"#);
    hosted.repo.set_env("API_KEY", "a-secret-value");
    hosted.run("").exits(2).says("--push");
    assert_eq!(hosted.repo.starts(), "");
    let first = hosted.repo.spawn(&format!("sh -c '{}; exec {RUN} --push'", clone_as("first")));
    hosted.repo.wait_for("at-b");
    hosted.run("--push").exits(2).says("another machine is working on task \"b\"");
    hosted.github.world().push("main", "echo > meanwhile");
    hosted.repo.signal("go");
    first.finish().exits(0);
    hosted.run("--push").exits(0).says("Nothing is due");
    assert_eq!((hosted.merged().as_str(), hosted.repo.starts().as_str()), ("a b", "a a b"));
    let state = hosted.origin("git log -p wreck-it-state");
    assert!(
        !state.contains("a-secret-value")
            && !state.contains("Your task")
            && state.contains("prompt_hash"),
        "{state}"
    );
}

#[test]
fn a_push_that_is_refused_completes_nothing() {
    let mut hosted = Hosted::with("a");
    hosted.repo.agent(WRITES_ITS_FILE);
    hosted
        .repo
        .write(hosted.repo.out.join("origin/hooks/update"), "#!/bin/sh\n[ $1 != refs/heads/main ]");
    hosted.run("--push").exits(1).says("hook declined");
    hosted.job("wreck-it status --state-branch wreck-it-state").says("1 inprogress");
    hosted.origin("rm hooks/update");
    hosted.run("--push").exits(0);
    assert_eq!(hosted.merged(), "a");
}

#[test]
fn the_earlier_tools_branch_is_carried_on_with_and_a_branch_of_code_is_refused() {
    let hosted = Hosted::prepared(|_| {});
    let earlier = r#"git rm -qr .; echo '[{"id": "a", "description": "A"}, {"id": "b", "description": "B"}]' > tasks.json
echo '{"phase": "needs_trigger", "task_statuses": {"a": "completed"}}' > .wreck-it-state.json"#;
    hosted.github.world().push("state", earlier);
    hosted.github.world().push("code", "echo > more");
    hosted.run("--state-branch code").exits(2).says("something other than");
    hosted.run("--state-branch state").exits(0);
    assert_eq!(
        (hosted.board().as_str(), hosted.github.world().issue(1).title.as_str()),
        ("I", "[wreck-it] b: B")
    );
}

#[test]
fn ralphs_run_locally_too_and_feed_each_other() {
    let agent = r#"mkdir -p .wreck-it/plans; echo '[{"id": "fed", "description": "Fed"}]' > .wreck-it/plans/y.json--x.json; echo > $ID.txt"#;
    let repo = project("", &format!("case $ID in x*) {agent} ;; *) {WRITES_ITS_FILE} ;; esac"));
    with_two_ralphs(&repo);
    repo.run(&format!("{RUN} --ralph z")).exits(2).says("x, y");
    for _ in 0..2 {
        repo.run(&format!("{RUN} --ralph all")).exits(0);
    }
    assert_eq!(repo.landed(), "x1 x2 y1 y2 fed");
    assert!(repo.read(".wreck-it/state/.x.json").contains("completed"));
    repo.run("wreck-it template apply engineering-team").exits(0);
    repo.run(&format!("{RUN} --ralph docs")).exits(0);
    assert!(
        repo.landed().ends_with("docs-review")
            && !repo.sh("git status --porcelain").contains("state")
    );
}

#[test]
fn neither_another_branch_nor_an_old_checkout_can_undo_the_state() {
    let hosted = Hosted::with("a b");
    hosted.github.world().push("main", "sed -i 's/Do b/Do better/' tasks.json");
    hosted.run("--jobs 2").exits(0);
    hosted.job(&format!("git switch -qc topic; {RUN}")).exits(2).says("that of the branch main");
    hosted.repo.run("git fetch -q; wreck-it retry a").exits(2).says("Pull, or commit and push");
    hosted.run("--jobs 2").exits(0);
    assert_eq!(hosted.board(), "II");
}
