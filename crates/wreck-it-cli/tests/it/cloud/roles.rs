//! Results that are no code: plans, verdicts and outputs. And the path from `install` to an issue.

use serde_json::json;

use super::{Hosted, WRITES_ITS_FILE};

#[test]
fn outputs_and_follow_ups_are_collected_and_a_result_that_is_no_code_is_not_merged() {
    let hosted = Hosted::with_json(&json!([
        {"id": "study", "description": "Study", "role": "ideas", "outputs": [{"kind": "summary", "name": "notes", "path": ".wreck-it/notes.md"}]},
        {"id": "build", "description": "Build", "inputs": ["study/notes"]},
        {"id": "tidy", "description": "Tidy", "kind": "recurring", "cooldown_seconds": 999, "depends_on": ["build"]},
    ]));
    let agent = r#"mkdir -p .wreck-it/plans; case $ID in
study) echo 'Use pence.' > .wreck-it/notes.md ;;
build) echo > built; echo '[{"id": "more", "description": "More"}]' > .wreck-it/plans/build.json ;;
more) echo > more ;;
esac"#;
    hosted.run("").exits(0);
    hosted.turn(agent).exits(0);
    assert!(hosted.github.world().issue(3).body.contains("Use pence."));
    hosted.turn(agent).exits(0).says("1 task added");
    hosted.turn(agent).exits(0).says("nothing needed changing");
    assert_eq!((hosted.merged().as_str(), hosted.board().as_str()), ("build more", "ipipiipp"));
}

#[test]
fn an_empty_pull_request_does_not_complete_an_implementers_task() {
    let hosted = Hosted::with("a");
    hosted.run("").exits(0);
    hosted.turn("true").exits(0).says("changed nothing");
    assert_eq!(hosted.comments_on(2).len(), 1);
}

#[test]
fn an_evaluator_answers_in_a_file_and_a_rejection_becomes_a_task() {
    let hosted =
        Hosted::with_json(&json!([{"id": "look", "description": "Look", "role": "evaluator"}]));
    let agent = r#"echo > $ID.txt; [ $ID = look ] || exit 0; [ -e look-fix-1.txt ] && ok=true || ok=false
echo "{\"score\": 0.5, \"issues\": [\"No tax\"], \"approved\": $ok}" > .wreck-it/verdict.json"#;
    hosted.run("").exits(0);
    hosted.turn(agent).exits(0).says("No tax");
    hosted.turn(agent).exits(0);
    hosted.turn(agent).exits(0).says("the evaluator approved");
    assert_eq!((hosted.merged().as_str(), hosted.board().as_str()), ("look-fix-1", "ipipip"));
}

#[test]
fn a_critic_here_reviews_the_cloud_agents_work() {
    let hosted = Hosted::with("a");
    let flags = r#"--runtime cloud --reflection-rounds 1 --agent-command 'echo "{\"issues\": [\"Too short\"], \"approved\": false}"'"#;
    hosted.run(flags).exits(0);
    hosted.github.world().agent_works(WRITES_ITS_FILE);
    hosted.run(flags).exits(0);
    assert!(hosted.merged().is_empty() && hosted.comments_on(2)[0].contains("Too short"));
}

#[test]
fn from_install_to_features_that_are_proposed_capped_and_built() {
    let hosted = Hosted::prepared(|repo| {
        repo.write(".wreck-it/config.toml", "# Mine\nverify_command = 'sh check.sh' # too")
    });
    hosted
        .repo
        .run("wreck-it install")
        .exits(0)
        .says("Every 30 minutes")
        .says("WRECK_IT_REPOSITORY")
        .says("approves them");
    hosted.repo.sh("git add -A; git commit -qm Install; git push -q origin main");
    hosted
        .repo
        .run("wreck-it install; wreck-it template apply engineering-team")
        .exits(0)
        .says("already");
    assert_eq!(hosted.repo.sh("git status --porcelain"), "");
    assert!(
        hosted
            .repo
            .read(".wreck-it/config.toml")
            .starts_with("# Mine\nverify_command = 'sh check.sh' # too\n\n[[ralphs]]")
    );
    hosted.run("--ralph all").exits(0);
    assert_eq!(hosted.board(), "III");

    let ideas = json!(Vec::from_iter(
        (0..7).map(|n| json!({"id": format!("f{n}"), "description": format!("Feature {n}")}))
    ));
    let agent = format!(
        "case $ID in feature-review) echo '{ideas}' > .wreck-it/plans/feature-dev-tasks.json--features.json ;; f?) {WRITES_ITS_FILE} ;; esac"
    );
    for _ in 0..4 {
        hosted.github.world().agent_works(&agent);
        hosted.run("--ralph all").exits(0);
    }
    assert_eq!(hosted.merged(), "f0 f1 f2 f3 f4");
    assert_eq!(
        hosted
            .origin("git show wreck-it-state:feature-dev-tasks.json")
            .matches("completed")
            .count(),
        5
    );
}

#[test]
fn a_goal_is_planned_by_the_cloud_agent_even_if_the_state_branch_was_never_pushed() {
    let hosted =
        Hosted::prepared(|repo| drop(repo.run("wreck-it install").exits(0).says("not pushed")));
    hosted.origin("git branch -D wreck-it-state");
    for _ in 0..2 {
        hosted.run("--ralph feature-dev --goal 'Sell hats'").exits(0);
    }
    assert!(
        hosted.board() == "I"
            && hosted.github.world().issue(1).body.contains("Plan this goal: Sell hats")
    );
    hosted.github.world().agent_works(
        r#"echo '[{"id": "hats", "description": "Add hats"}]' > .wreck-it/plans/$ID.json"#,
    );
    hosted.run("--ralph feature-dev").exits(0);
    assert_eq!(hosted.github.world().issue(3).title, "[wreck-it] hats: Add hats");
}
