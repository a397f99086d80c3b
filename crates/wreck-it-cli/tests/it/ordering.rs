//! What runs when. The rules themselves are tabled in the scheduler's tests.

use serde_json::json;

use crate::{RUN, WRITES_ITS_FILE, configure, project};

#[test]
fn a_plain_list_runs_in_order_each_task_from_the_last() {
    let repo = project("", r#"seen=$(ls *.txt | tr '\n' ' '); echo $seen > $ID.txt"#);
    repo.tasks_json(&json!([{"id": "a", "description": "a"}, {"id": "b", "description": "b"}, {"id": "c", "description": "c", "priority": 1}]));
    repo.run(&format!("{RUN} --verify-command 'sleep 0.1'")).exits(0).says("jobs     1");
    assert_eq!((repo.landed().as_str(), repo.read("b.txt").as_str()), ("c a b", "a.txt c.txt\n"));
}

#[test]
fn there_are_no_waves() {
    let repo = project(
        "slow quick next<quick",
        &format!(r#"touch "$OUT/$ID"; [ $ID != slow ] || await next; {WRITES_ITS_FILE}"#),
    );
    repo.run(RUN).exits(0).says("jobs     4");
    assert!(repo.landed().starts_with("quick "));
}

#[test]
fn dependants_of_a_failed_task_wait_and_the_rest_goes_on() {
    let repo = project("bad child<bad other", &format!("[ $ID != bad ] && {WRITES_ITS_FILE}"));
    repo.run(RUN).exits(1).says("child  pending     waits for bad");
    assert_eq!(repo.statuses(), "bad:failed child:pending other:completed");
}

#[test]
fn an_epic_is_never_run_and_follows_its_children() {
    let repo = project("", "echo $ID >> log");
    repo.tasks_json(&json!([
        {"id": "after", "description": "Afterwards", "depends_on": "epic"},
        {"id": "epic", "description": "The whole feature", "depends_on": "setup"},
        {"id": "part", "description": "One part", "parent_id": "epic"},
        {"id": "setup", "description": "Beforehand"},
    ]));
    repo.run(&format!("{RUN} --only setup --only epic")).exits(0);
    assert_eq!(repo.statuses(), "after:pending epic:completed part:completed setup:completed");
    assert!(repo.prompt("part", 1).contains("The whole feature"));
    repo.run(&format!("wreck-it retry part; {RUN} --only after")).exits(1).says("waits for epic");
    repo.run(RUN).exits(0);
    assert_eq!(repo.starts(), "setup part part after");
}

#[test]
fn a_recurring_task_runs_once_a_run_and_rests_for_its_cooldown() {
    let repo = project("", "[ $ID != failing ]");
    configure(&repo, "max_retries = 1");
    repo.tasks_json(&json!([
        {"id": "always", "description": "Every run", "kind": "recurring"},
        {"id": "daily", "description": "Once a day", "kind": "recurring", "cooldown_seconds": 86400},
        {"id": "failing", "description": "Once a day too", "kind": "recurring", "cooldown_seconds": 86400},
        {"id": "old", "description": "Ran long ago", "kind": "recurring", "cooldown_seconds": 86400, "status": "completed", "last_attempt_at": 1},
    ]));
    repo.run(RUN).exits(1).says("nothing needed changing");
    repo.run(RUN).exits(0);
    assert_eq!(repo.starts(), "always daily failing failing old always");
}

#[test]
fn the_iteration_limit_holds_across_jobs() {
    let repo = project("a b c d e", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --max-iterations 3 --jobs 4")).exits(3);
    assert_eq!(repo.starts().len(), "a b c".len());
    repo.run(&format!("{RUN} --max-iterations 2")).exits(0);
}

#[test]
fn an_empty_plan_is_valid() {
    project("", "false").run(RUN).exits(0).says("Nothing is due.");
}
