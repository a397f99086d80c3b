//! The re-planner.

use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use crate::{RUN, calls, cast, configure, set_check, was_told};

/// `a` breaks the check until its prompt says "gently" or a file `ready` is there.
fn failing(first: Value, replies: &[Value]) -> Sandbox {
    let agent = r#"case $ROLE:$ID in
        replanner:*) cat "$OUT/reply$K" ;;
        *:a) if [ -e ready ] || grep -q gently "$OUT/a:$ROLE:$K"; then rm -f broken; echo > a; else echo > broken; fi ;;
        *) echo > $ID ;;
    esac"#;
    let mut repo = cast(&json!([first, {"id": "b", "description": "Do b"}]), agent);
    (1..).zip(replies).for_each(|(number, reply)| {
        repo.write(repo.out.join(format!("reply{number}")), &format!("I suggest:\n{reply:#}"))
    });
    set_check(&mut repo, "[ ! -e broken ] || { echo it is broken; exit 1; }");
    configure(&repo, "replan_threshold = 2");
    repo
}

fn task(id: &str) -> Value {
    json!({"id": id, "description": format!("Do {id}")})
}

#[test]
fn a_rewrite_goes_beside_the_original_text_with_fresh_attempts() {
    let rewrite = json!([{"id": "a", "description": "Go gently", "verify": "true"}, {"id": "b", "description": "Skip b"}]);
    let repo = failing(
        json!({"id": "a", "description": "Do a", "verify": "test -e a", "acceptance_criteria": ["It works"]}),
        &[rewrite],
    );
    repo.run(RUN).exits(0).says("rewritten, with fresh attempts").says("4 attempts");
    assert_eq!(calls(&repo), "a:implementer a:implementer a:replanner a:implementer b:implementer");
    was_told(
        &repo,
        "a:replanner:1",
        &["b (pending): Do b", "it is broken", "b/broken", "By the user", "The failed task: a"],
    );
    was_told(
        &repo,
        "a:implementer:3",
        &["Do a", "Go gently", "It works", "test -e a", "it is broken"],
    );
    assert!(
        !repo.read("tasks.json").contains("gently") && !repo.read("tasks.json").contains("Skip b")
    );
}

#[test]
fn a_prerequisite_runs_first_and_a_plain_list_keeps_its_order() {
    let repo = failing(task("a"), &[json!([task("ready"), task("a")])]);
    repo.run(RUN).exits(0).says("put after ready");
    assert_eq!(
        (repo.landed().as_str(), repo.statuses().as_str()),
        ("ready a b", "a:completed b:completed ready:completed")
    );
    repo.run("wreck-it run --dry-run").says("jobs     1");
}

#[test]
fn a_split_task_is_done_when_its_pieces_have_landed_and_its_own_verify_passes() {
    let split = json!([task("one"), {"id": "two", "description": "Do two", "may_edit": ["*"], "max_retries": 99}]);
    let whole = |verify| json!({"id": "a", "description": "Do a", "verify": verify, "acceptance_criteria": ["It works"]});
    let repo = failing(whole("test -e two"), std::slice::from_ref(&split));
    repo.run(&format!("{RUN} --only a"))
        .exits(0)
        .says("split into one, two")
        .says("and `test -e two`");
    assert_eq!(
        calls(&repo),
        "a:implementer a:implementer a:replanner one:implementer two:implementer"
    );
    was_told(&repo, "two:implementer:1", &["Do a\n- It works"]);
    let written = repo.read("tasks.json");
    assert!(
        written.contains(r#""generated_by": "replanner""#)
            && !written.contains("may_edit")
            && !written.contains("99"),
        "{written}"
    );

    let repo = failing(whole("test -e a"), &[split]);
    repo.run(RUN).exits(1);
    assert_eq!(repo.statuses(), "a:failed b:completed one:completed two:completed");
}

#[test]
fn it_cannot_drop_the_task_and_has_one_turn() {
    let cycle = json!([{"id": "x", "description": "X", "depends_on": ["y"]}, {"id": "y", "description": "Y", "depends_on": ["x"]}]);
    let repo = failing(task("a"), &[json!([task("b")]), cycle, json!([])]);
    repo.run(RUN)
        .exits(1)
        .says("the replanner gave no usable reply")
        .says("after 3 attempts: `sh check.sh` failed");
    assert_eq!(
        calls(&repo),
        "a:implementer a:implementer a:replanner a:replanner a:replanner a:implementer b:implementer"
    );
    was_told(&repo, "a:replanner:2", &["It cannot be dropped"]);
    was_told(&repo, "a:replanner:3", &["x -> y"]);
}

#[test]
fn it_acts_before_a_task_is_given_up_on_and_across_runs() {
    let repo = failing(
        json!({"id": "a", "description": "Do a", "max_retries": 0}),
        &[json!([{"id": "a", "description": "Go gently"}])],
    );
    repo.run(&format!("{RUN} --max-iterations 1")).exits(3);
    repo.run(RUN).exits(0);
    was_told(&repo, "a:replanner:1", &["it is broken"]);
}

#[test]
fn splitting_is_bounded() {
    let agent = r#"[ $ROLE = replanner ] || exit 1
        echo "[{\"id\": \"${ID}1\", \"description\": \"Do ${ID}1\"}, {\"id\": \"${ID}2\", \"description\": \"Do ${ID}2\"}]""#;
    let repo = cast(&json!([task("a")]), agent);
    repo.run(&format!("{RUN} --replan-threshold 1")).exits(1);
    assert_eq!(repo.statuses(), "a:pending a1:pending a2:pending a11:failed a12:pending");
}

#[test]
fn one_piece_does_not_complete_a_task_that_no_agent_then_works_on() {
    let agent = r#"case $ROLE:$ID in replanner:*) echo '[{"id": "b", "description": "B"}]';; *:b) echo > b;; esac"#;
    let repo = cast(&json!([task("a")]), agent);
    repo.run(&format!("{RUN} --replan-threshold 1")).exits(1);
    assert_eq!(repo.statuses(), "a:failed b:completed");
}

#[test]
fn pieces_are_put_aside_with_a_task_that_is_skipped_or_removed() {
    let piece = json!({"id": "b", "description": "B", "prerequisite_of": ["a"], "generated_by": "replanner"});
    let skipped = json!({"id": "a", "description": "A", "status": "skipped"});
    for tasks in [json!([skipped, piece]), json!([piece])] {
        cast(&tasks, "echo > $ID").run(RUN).exits(0).says("0 attempts");
    }
}
