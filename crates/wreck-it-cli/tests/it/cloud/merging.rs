//! What is merged, and what never is.

use wreck_it_testkit::{Ci, Pull};

use super::{Hosted, WRITES_ITS_FILE};

#[test]
fn a_task_goes_from_an_issue_to_a_checked_merge() {
    let hosted = Hosted::with("a b<a");
    hosted.run("").exits(0).says("runtime  cloud").says("Work goes on elsewhere");
    assert_eq!(hosted.board(), "I");
    let issue = hosted.github.world().issue(1).clone();
    assert!(
        issue.title == "[wreck-it] a: Do a"
            && issue.is_assigned
            && issue.body.contains("sh check.sh"),
        "{issue:?}"
    );
    hosted.turn(WRITES_ITS_FILE).exits(0).says("verified by `sh check.sh`");
    assert_eq!((hosted.merged().as_str(), hosted.board().as_str()), ("a", "ipI"));
    hosted.turn(&format!("ls a.txt; {WRITES_ITS_FILE}")).exits(0).says("All done");
    assert_eq!(hosted.origin("git log -1 --format=%s main"), "Do b (#4)");
    assert!(
        hosted
            .origin("git show wreck-it-state:.wreck-it-state.json")
            .contains(r#""phase": "completed""#)
    );
    assert!(!hosted.origin("git show main:tasks.json").contains("completed"));
    hosted.repo.run("git fetch -q; wreck-it status").says("2 completed");
}

#[test]
fn only_the_agents_own_finished_pull_request_counts() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    let mut world = hosted.github.world();
    world.push("theirs", "echo > theirs");
    for (author, is_fork) in [("copilot", false), ("copilot-swe-agent", true)] {
        let events = vec!["copilot_work_finished"];
        world.open_pull(
            author,
            Pull { branch: "theirs".into(), closes: 1, is_fork, events, ..Pull::default() },
        );
    }
    world.agent_works(WRITES_ITS_FILE);
    world.pull(4).events.extend(["labeled"; 150].into_iter().chain(["copilot_work_started"]));
    drop(world);
    hosted.run("").exits(0).says("the cloud agent is working");
    assert_eq!(hosted.merged(), "");
    hosted.github.world().pull(4).events.push("copilot_work_finished");
    hosted.run("").exits(0);
    assert_eq!(hosted.board(), "iPPp");
}

#[test]
fn red_ci_a_failing_check_and_the_guard_each_go_back_once_with_the_reason() {
    let hosted = Hosted::with_json(
        &serde_json::json!([{"id": "a", "description": "Do a", "max_retries": 9}]),
    );
    hosted.run("").exits(0);
    for (count, (work, told)) in (1..).zip([
        ("echo > red", "the till is 3 short"),
        ("rm red; echo > broken", "the sum is wrong"),
        ("echo true > check.sh", "alters the checks: check.sh"),
        ("git checkout origin/main check.sh; rm broken; echo > a; echo [] > tasks.json", "changes tasks.json"),
        ("git checkout origin/main tasks.json; mkdir -p .github/workflows; echo > .github/workflows/ci.yml", "ci.yml"),
    ]) {
        hosted.turn(work).exits(0);
        hosted.run("").exits(0);
        let comments = hosted.comments_on(2);
        assert!(comments.len() == count && comments[count - 1].starts_with("@copilot") && comments[count - 1].contains(told), "{comments:#?}");
    }
    assert_eq!(hosted.merged(), "");
    hosted.turn("rm -r .github").exits(0).says("All done");
}

#[test]
fn changes_that_pass_alone_are_checked_together_and_a_conflict_goes_back() {
    let hosted = Hosted::prepared(|repo| {
        repo.tasks("a b c");
        repo.write("check.sh", "[ ! -e a.txt ] || [ ! -e b.txt ]");
    });
    hosted.run("--jobs 3").exits(0);
    hosted.turn("echo $ID > $ID.txt; [ $ID = b ] || echo $ID > README.md").exits(0);
    assert_eq!(hosted.merged(), "a");
    assert!(
        hosted.comments_on(5)[0].contains("`sh check.sh` failed")
            && hosted.comments_on(6)[0].contains("conflicts")
    );
    hosted
        .turn("git merge -q origin/main || echo both > README.md; [ $ID = c ] || mv b.txt b2.txt")
        .exits(0);
    assert_eq!(hosted.merged(), "a b c");
}

#[test]
fn a_head_or_a_base_that_moves_at_the_last_moment_is_checked_again() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    let mut merges = 0;
    hosted.github.meddle(move |request, world| {
        merges += usize::from(request.contains("/merge "));
        match (request.contains("/merge "), merges) {
            (true, 1) => world.push("copilot/1-1", "echo > broken"),
            (true, 2) => world.push("main", "echo > other"),
            _ => {}
        }
        None
    });
    hosted.run("").exits(0).says("the sum is wrong");
    assert_eq!(hosted.merged(), "");
    hosted.turn("rm broken").exits(0).says("had just arrived").says("All done");
    assert!(hosted.has_checked(&hosted.origin("git rev-parse 'main^{tree}'")));
}

#[test]
fn no_checks_is_no_pass() {
    let hosted = Hosted::prepared(|repo| {
        repo.tasks("a");
        repo.write(".wreck-it/config.toml", "");
    });
    hosted.github.world().ci = Ci::Absent;
    hosted.run("").exits(0);
    hosted.turn(WRITES_ITS_FILE).exits(1).says("nothing checks it");
    hosted.github.world().ci = Ci::Pending;
    hosted.run("--verify-command true").exits(0).says("its CI is running");
    assert_eq!(hosted.merged(), "");
    hosted.github.world().ci = Ci::Runs;
    hosted.run("").exits(0).says("its CI passed; there was no check to run here");
}

#[test]
fn a_pull_requests_code_is_checked_with_no_secret_in_reach() {
    let hosted = Hosted::prepared(|repo| {
        repo.tasks("a");
        repo.write("check.sh", r#"env; [ -z "$GITHUB_TOKEN$DEPLOY$GITHUB_ENV" ]"#);
    });
    hosted.run("").exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.job("DEPLOY=x GITHUB_ENV=y wreck-it run --headless").exits(0).says("All done");
}

#[test]
fn held_workflows_are_reported_and_released_only_if_that_is_configured() {
    let hosted = Hosted::with("a");
    hosted.github.world().ci = Ci::Held;
    hosted.job("wreck-it doctor").exits(0).says("until a person approves them");
    hosted.run("").exits(0);
    hosted
        .turn(WRITES_ITS_FILE)
        .exits(1)
        .says("approve its workflows at https://github.example/runs/2");
    hosted
        .github
        .world()
        .push("main", "echo 'release_held_workflows = true' >> .wreck-it/config.toml");
    hosted.run("").exits(0).says("released");
    hosted.run("").exits(0).says("All done");
}

#[test]
fn a_required_review_and_a_merge_queue_are_waited_for() {
    let hosted = Hosted::with("a");
    hosted.github.world().wants_reviews = true;
    hosted.run("").exits(0);
    hosted.turn(WRITES_ITS_FILE).exits(1).says("want a review");
    assert!(!hosted.run("").exits(1).stdout.contains("checking"));
    let mut world = hosted.github.world();
    (world.wants_reviews, world.has_merge_queue) = (false, true);
    drop(world);
    hosted.run("").exits(0).says("in the merge queue");
    assert!(hosted.github.world().pull(2).is_queued);
    hosted.github.world().merge(2, "From the queue");
    hosted.run("").exits(0).says("verified by").says("All done");
}
