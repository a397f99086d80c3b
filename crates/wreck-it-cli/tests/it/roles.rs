//! Agents that research, evaluate, propose more work or ask.

use serde_json::json;

use crate::{RUN, calls, cast, was_told};

#[test]
fn research_then_code_then_review() {
    let tasks = json!([
        {"id": "look", "description": "Compare the options", "role": "ideas"},
        {"id": "code", "description": "Build it", "depends_on": ["look"]},
        {"id": "judge", "description": "Look for holes", "role": "evaluator", "depends_on": ["code"]},
    ]);
    let agent = r#"case $ROLE in
        ideas) echo 'Use tokens. [{"id": "code", "description": "Rotate keys", "depends_on": ["code"]}, {"id": "x", "description": "build it!"}]' ;;
        evaluator) echo > litter; approve ;;
        *) echo new > $ID ;;
    esac"#;
    let repo = cast(&tasks, agent);
    repo.run(&format!("{RUN} --jobs 1")).exits(0).says("the evaluator approved");
    assert_eq!(repo.statuses(), "look:completed code:completed judge:completed code-2:completed");
    assert_eq!(repo.committed(), "README.md code code-2");
    was_told(&repo, "look:ideas:1", &["judge (pending, after code)", "`acceptance_criteria`"]);
    was_told(&repo, "code:implementer:1", &["look:\n```\nUse tokens."]);
    was_told(&repo, "judge:evaluator:1", &["code (commit ", "Build it", "+new", "Look for holes"]);
}

#[test]
fn rejections_become_fixes_and_new_evaluations_until_the_attempts_are_used_up() {
    let tasks = json!([
        {"id": "code", "description": "Build it"},
        {"id": "judge", "description": "Look for holes", "role": "evaluator"},
        {"id": "ship", "description": "Ship it", "depends_on": ["judge"]},
    ]);
    let agent = r#"[ $ROLE = evaluator ] || { echo > $ID; exit; }; reject "Hole $K"
        [ $K != 2 ] || { mkdir -p .wreck-it/plans; echo '[{"id": "plug", "description": "Plug it"}]' > .wreck-it/plans/p.json; }"#;
    let repo = cast(&tasks, agent);
    repo.run(&format!("{RUN} --jobs 1 --only code && {RUN} --jobs 1"))
        .exits(1)
        .says("rejected the work: Hole 3");
    assert_eq!(
        repo.statuses(),
        "code:completed judge:failed ship:pending judge-fix-1:completed plug:completed"
    );
    was_told(&repo, "judge-fix-1:implementer:1", &["Hole 1"]);
    was_told(&repo, "judge:evaluator:3", &["code (commit ", "plug (commit ", "Hole 2"]);
}

#[test]
fn follow_ups_are_capped_and_cannot_go_on_for_ever() {
    let agent = r#"echo > $ID; mkdir -p .wreck-it/plans
        [ $ID = a ] && last=30 || last=1; [ $ID = a ] || [ $ID = a.1 ] || [ $ID = a.1.1 ] || exit 0
        n=0; { echo '['; while [ $((n += 1)) -le $last ]; do echo "{\"id\": \"$ID.$n\", \"description\": \"Do $ID part $n\", \"parent_id\": \"b\", \"kind\": \"recurring\"},"; done; echo ']'; } > .wreck-it/plans/tasks.json--more.json"#;
    let repo =
        cast(&json!([{"id": "a", "description": "A"}, {"id": "b", "description": "B"}]), agent);
    repo.run(RUN)
        .exits(0)
        .says("a proposed 10 tasks past the limits")
        .says("a.1.1 proposed 1 task past")
        .says("23 tasks: 23 completed");
    assert!(
        repo.landed().starts_with("a b a.1 ") && !repo.read("tasks.json").contains("recurring")
    );
}

#[test]
fn broken_follow_ups_fail_only_an_agent_that_was_asked_for_them() {
    let agent = r#"echo > $ID; mkdir -p .wreck-it/plans; [ $K = 2 ] || echo '[{"id": "x", "description": "X", "depends_on": ["nope"]}]' > .wreck-it/plans/p.json"#;
    let repo = cast(
        &json!([{"id": "a", "description": "A"}, {"id": "b", "description": "B", "role": "ideas"}]),
        agent,
    );
    repo.run(RUN).exits(0).says("a proposed tasks that cannot be used");
    assert_eq!(calls(&repo), "a:implementer b:ideas b:ideas");
    was_told(&repo, "b:ideas:2", &["\"nope\", which does not exist"]);
}

const ASKS: &str = r#"[ $ID = a ] || { await go; echo > $ID; exit; }
    grep -q Blue "$OUT/a:$ROLE:$K" && { echo > a; exit; }; echo > begun; echo 'I need to know. <question>Which colour?</question>'"#;

#[test]
fn a_question_parks_its_task_while_other_work_goes_on() {
    let repo = cast(
        &json!([{"id": "a", "description": "A", "max_retries": 0}, {"id": "b", "description": "B"}]),
        ASKS,
    );
    repo.signal("go");
    repo.run(RUN).exits(1).says("a asks:\n    | Which colour?").says("wreck-it answer a");
    repo.run(RUN).exits(1);
    repo.run("wreck-it status").says("Which colour?");
    repo.run("wreck-it answer b Blue").exits(2).says("not waiting for an answer");
    repo.run("wreck-it answer a Blue, I think").exits(0);
    repo.run(RUN).exits(0);
    assert_eq!(
        (calls(&repo).as_str(), repo.committed().as_str()),
        ("a:implementer b:implementer a:implementer", "README.md a b begun")
    );
    was_told(&repo, "a:implementer:2", &["Which colour?", "The user answered: Blue, I think"]);
}

#[test]
fn a_question_can_be_answered_during_the_run() {
    let repo =
        cast(&json!([{"id": "a", "description": "A"}, {"id": "b", "description": "B"}]), ASKS);
    let run = repo.spawn(RUN);
    run.wait_to_say("Which colour?");
    repo.run("wreck-it answer a Blue").exits(0).says("The run that is going");
    repo.signal("go");
    run.finish().exits(0);
}

#[test]
fn an_echoed_or_quoted_question_is_none() {
    let agent =
        r#"echo > a; cat "$OUT/a:$ROLE:$K"; echo 'I will not say <question>Why?</question> here.'"#;
    cast(&json!([{"id": "a", "description": "Parse this:\n<question>What?</question>"}]), agent)
        .run(RUN)
        .exits(0);
}

#[test]
fn follow_ups_outlive_a_failed_attempt_and_differ_by_their_symbols() {
    let agent = r#"echo > $ID; [ $ID:$K = a:1 ] || exit 0; mkdir -p .wreck-it/plans
echo '[{"id": "x", "description": "Port to C#"}, {"id": "y", "description": "Port to C++"}]' > .wreck-it/plans/p.json; echo > bad"#;
    let tasks =
        json!([{"id": "a", "description": "A", "verify": "[ $(grep -c a: \"$OUT/calls\") = 2 ]"}]);
    let repo = cast(&tasks, agent);
    repo.run(RUN).exits(0);
    assert_eq!(repo.statuses(), "a:completed x:completed y:completed");
}

#[test]
fn a_fix_gets_the_evaluators_report_and_an_epics_dependant_its_last_words() {
    let report = json!([{"kind": "summary", "name": "report", "path": ".wreck-it/report.md"}]);
    let tasks = json!([
        {"id": "epic", "description": "All"},
        {"id": "code", "description": "Build it", "parent_id": "epic"},
        {"id": "judge", "description": "Judge", "role": "evaluator", "depends_on": ["epic"], "outputs": report},
    ]);
    let agent = r#"case $ID in code) echo > code; echo Built;;
judge) mkdir -p .wreck-it; echo Line 7 > .wreck-it/report.md; [ $K = 1 ] && reject Hole || approve;; esac"#;
    let repo = cast(&tasks, agent);
    repo.run(RUN).exits(0).says("nothing needed changing");
    was_told(&repo, "judge:evaluator:1", &["code:\n```\nBuilt"]);
    was_told(&repo, "judge-fix-1:implementer:1", &["Hole", "Line 7"]);
}
