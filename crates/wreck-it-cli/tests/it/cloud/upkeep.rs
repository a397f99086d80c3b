//! `unstuck`, `merge`, the issues integration and `run --pr`.

use wreck_it_testkit::Pull;

use super::{Hosted, WRITES_ITS_FILE};
use crate::{RUN, configure};

/// Opens a pull request for each script, and the last from a fork.
fn with_pulls(scripts: &[&str]) -> Hosted {
    let hosted = Hosted::with("");
    for (number, script) in (1..).zip(scripts) {
        let (mut world, branch) = (hosted.github.world(), format!("topic{number}"));
        world.push(&branch, script);
        world.open_pull(
            "someone",
            Pull { branch, is_fork: number == scripts.len(), ..Pull::default() },
        );
    }
    hosted
}

#[test]
fn unstuck_asks_once_about_each_red_commit_and_leaves_forks_alone() {
    let hosted = with_pulls(&["echo > fine", "echo > also", "echo > red", "echo > red"]);
    hosted.github.world().push("main", "echo > red");
    hosted.job("wreck-it unstuck").exits(0).says("#3 has failing checks. The agent was asked");
    hosted
        .job("wreck-it unstuck")
        .exits(0)
        .says("main (issue #5) has failing checks. The agent has been asked already");
    assert_eq!([1, 2, 3, 4].map(|number| hosted.comments_on(number).len()), [0, 0, 1, 0]);
    let issue = hosted.github.world().issue(5).clone();
    assert!(
        hosted.board() == "PPPPI" && issue.sessions == 1 && issue.body.contains("3 short"),
        "{issue:?}"
    );
}

#[test]
fn conflicts_are_resolved_checked_and_pushed_or_else_left() {
    let mut hosted = with_pulls(&[
        "echo 1 > README.md",
        "echo 2 > README.md; echo > broken",
        "echo 3 > README.md",
    ]);
    hosted.github.world().push("main", "echo main > README.md");
    let tips = |hosted: &Hosted| hosted.origin("git rev-parse topic2 topic3");
    let before = tips(&hosted);
    hosted.job("wreck-it merge --backend cli").exits(1).says("git cannot merge README.md");
    hosted
        .job("wreck-it merge --backend cloud_agent; wreck-it merge --backend cloud_agent")
        .exits(0);
    assert_eq!([1, 2, 3].map(|number| hosted.comments_on(number).len()), [1, 1, 0]);
    hosted.repo.agent("true");
    hosted.job("wreck-it merge").exits(1).says("a conflict is left in README.md");
    hosted.repo.agent("echo both > README.md");
    hosted.job("wreck-it merge").exits(1).says("#1 is resolved").says("the sum is wrong");
    assert_eq!(
        hosted.origin("git merge-base --is-ancestor main topic1; git show topic1:README.md"),
        "both"
    );
    assert_eq!(tips(&hosted), before);
}

#[test]
fn an_issue_is_open_while_its_task_is_worked_on_across_runs() {
    let mut hosted = Hosted::with("a b");
    hosted.repo.agent(&format!("[ $ID = a ] && {WRITES_ITS_FILE}"));
    hosted.github.world().has_an_apps_token = true;
    configure(&hosted.repo, "github_issues_enabled = true\ngithub_repo = 'acme/shop'");
    hosted.repo.run(&format!("{RUN} --max-iterations 2")).exits(3);
    assert_eq!(
        (hosted.board().as_str(), hosted.github.world().issue(2).title.as_str()),
        ("iI", "[wreck-it] b: Do b")
    );
    hosted.repo.run(RUN).exits(1);
    assert_eq!(hosted.board(), "ii");
}

#[test]
fn a_run_for_a_pull_request_leaves_the_branch_alone_and_opens_only_one() {
    for is_in_ci in [false, true] {
        let mut hosted = Hosted::with("a b");
        hosted.repo.agent(WRITES_ITS_FILE);
        let run = |flags| {
            if is_in_ci { hosted.run(flags) } else { hosted.repo.run(&format!("{RUN} {flags}")) }
        };
        run("--pr --max-iterations 1").exits(3).says("The pull request: https://github.example/1");
        hosted.github.world().push("main", "echo > meanwhile");
        run("--pr").exits(0);
        let pull = hosted.github.world().issue(1).clone();
        assert!(
            hosted.board() == "P" && pull.body.contains("a: Do a") && pull.body.contains("b: Do b"),
            "{pull:?}"
        );
        assert_eq!(
            hosted.origin(&format!(
                "git ls-tree --name-only {} | grep txt",
                pull.pull.unwrap().branch
            )),
            "a.txt\nb.txt"
        );
        assert_eq!(
            [hosted.merged(), hosted.repo.landed(), hosted.repo.sh("git status --porcelain")],
            ["", "", ""]
        );
    }
}

#[test]
fn a_pull_request_that_could_not_be_opened_is_opened_by_the_next_job() {
    let mut hosted = Hosted::with("a");
    hosted.repo.agent(WRITES_ITS_FILE);
    hosted.github.meddle(|request, _| {
        request.starts_with("POST").then_some(wreck_it_testkit::Fault::ServerError)
    });
    hosted.run("--pr").exits(4);
    hosted.github.meddle(|_, _| None);
    hosted.github.world().push("main", "echo > meanwhile");
    hosted.run("--pr").exits(0).says("The pull request:");
    assert_eq!((hosted.board().as_str(), hosted.repo.starts().as_str()), ("P", "a"));
}
