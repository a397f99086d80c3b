//! Agents that do not deliver, and people who step in.

use serde_json::json;

use super::{Hosted, WRITES_ITS_FILE};

#[test]
fn an_agent_that_cannot_start_is_assigned_again_on_the_same_issue_and_not_for_ever() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    for code in [0, 0, 1] {
        hosted.github.world().comment(
            1,
            "copilot-swe-agent",
            "I am unable to start working on this issue.",
        );
        hosted.run("").exits(code).says("cannot start");
    }
    let issue = hosted.github.world().issue(1).clone();
    assert!(
        hosted.board() == "i" && issue.sessions == 3 && issue.body.contains("Earlier attempts"),
        "{issue:?}"
    );
}

#[test]
fn an_agent_that_stalls_or_pushes_nothing_gets_one_comment_and_then_a_new_session() {
    let hosted = Hosted::with_json(
        &json!([{"id": "a", "description": "Do a", "timeout_seconds": 1, "max_retries": 9}]),
    );
    hosted.run("").exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.github.world().pull(2).events.pop();
    std::thread::sleep(std::time::Duration::from_secs(1));
    hosted.run("").exits(0).says("did not finish in time");
    hosted.turn("true").exits(0).says("pushed nothing");
    assert_eq!((hosted.board().as_str(), hosted.comments_on(2).len()), ("Ip", 1));
    hosted.turn(WRITES_ITS_FILE).exits(0).says("All done");
}

#[test]
fn a_pull_request_that_a_person_closes_fails_its_task_until_a_retry() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.github.world().issue(2).is_closed = true;
    hosted.run("").exits(1).says("its pull request was closed");
    hosted.run("").exits(1);
    assert_eq!(hosted.board(), "ip");
    hosted.repo.run("git fetch -q; wreck-it retry a").exits(0);
    hosted.run("").exits(0);
    assert_eq!(hosted.board(), "ipI");
}

#[test]
fn a_pull_request_that_a_person_merges_completes_its_task_only_if_the_checks_pass() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.github.world().agent_works("echo > broken");
    hosted.github.world().merge(2, "By hand");
    hosted.run("").exits(0).says("the sum is wrong");
    assert_eq!(hosted.board(), "Ip");
    hosted.github.world().agent_works("rm broken; echo > a");
    hosted.github.world().merge(3, "By hand");
    hosted.run("").exits(0).says("All done");
}

#[test]
fn the_issue_of_a_task_that_is_removed_or_reworded_is_closed() {
    let hosted = Hosted::with("a b");
    hosted.run("--jobs 2").exits(0);
    hosted
        .github
        .world()
        .push("main", r#"echo '[{"id": "b", "description": "Tell @someone"}]' > tasks.json"#);
    hosted.run("").exits(0);
    assert_eq!(hosted.board(), "iiI");
    assert!(hosted.github.world().issue(3).body.contains("````\n"), "its text is all in a fence");
}

#[test]
fn a_token_that_cannot_start_an_agent_stops_the_run_before_any_issue() {
    let hosted = Hosted::with("a");
    hosted.job("GITHUB_TOKEN= wreck-it run --headless").exits(4).says("no GitHub token");
    hosted.run("--max-cost 5").exits(2).says("cannot be kept");
    hosted
        .job("GITHUB_TOKEN=expired-token wreck-it run --headless")
        .exits(4)
        .says("does not accept the token");
    hosted.github.world().has_no_agent = true;
    hosted.run("").exits(4).says("not the workflow's own");
    assert_eq!(hosted.board(), "");
}

#[test]
fn a_watching_run_sees_the_work_through() {
    let hosted = Hosted::with("a b<a");
    hosted.github.world().push("main", "echo 'poll_seconds = 1' >> .wreck-it/config.toml");
    hosted.github.meddle(|_, world| {
        world.agent_works(WRITES_ITS_FILE);
        None
    });
    hosted.run("--watch").exits(0).says("All done");
    assert_eq!(hosted.merged(), "a b");
}

#[test]
fn a_code_review_by_copilot_is_no_session() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.github.world().pull(2).events.extend(["copilot_work_started", "reviewed"]);
    hosted.run("").exits(0).says("All done");
}

#[test]
fn a_check_that_cannot_run_here_or_an_unknown_agent_costs_nothing_and_waits_for_a_person() {
    let hosted = Hosted::with_json(
        &json!([{"id": "odd", "description": "Odd", "agent": "gemini"}, {"id": "a", "description": "A"}]),
    );
    hosted.run("--jobs 2").exits(0).says("no cloud agent named \"gemini\"");
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.run("--verify-command not-installed").exits(1).says("mend it, or the runner");
    assert!(hosted.comments_on(2).is_empty());
    hosted.run("").says("attempt 1 of 3");
    assert_eq!(hosted.merged(), "a");
}

#[test]
fn a_merge_that_is_refused_is_not_checked_again_at_every_poll() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.github.meddle(|request, world| {
        world.has_merge_queue = request.contains("/merge ");
        None
    });
    hosted.turn(WRITES_ITS_FILE).exits(1).says("GitHub refused to merge it");
    let before = hosted.origin("git rev-parse wreck-it-state");
    hosted.run("").exits(1).says("GitHub refused to merge it");
    assert_eq!(hosted.origin("git rev-parse wreck-it-state"), before);
}
