//! The critic.

use serde_json::json;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use crate::{RUN, built_in_project, calls, cast, configure, kept, set_check, was_told};

fn reviewed(actor: &str, critic: &str) -> Sandbox {
    let task = json!([{"id": "a", "description": "Do a", "acceptance_criteria": ["It is tidy"]}]);
    let repo = cast(&task, &format!("case $ROLE in critic) {critic};; *) {actor};; esac"));
    configure(&repo, "reflection_rounds = 2\nmax_retries = 0");
    repo
}

#[test]
fn its_issues_go_back_to_the_actor_before_any_check_runs() {
    let critic =
        "echo meddling >> a.txt; echo > stray.txt; [ $K = 1 ] && reject 'Say two' || approve";
    let mut repo = reviewed("echo round $K >> a.txt; yes | head -n 9000 > Cargo.lock", critic);
    set_check(&mut repo, r#"echo check >> "$OUT/calls""#);
    repo.run(RUN).exits(0).says("the critic objects").says("| Say two").says("1 attempt");
    assert_eq!(calls(&repo), "a:implementer a:critic a:implementer a:critic check");
    was_told(&repo, "a:critic:1", &["Do a", "It is tidy", "+round 1", "b/Cargo.lock\n[… 900"]);
    was_told(&repo, "a:implementer:2", &["What a reviewer objects to", "- Say two"]);
    assert_eq!(
        (repo.read("a.txt").as_str(), repo.repo.join("stray.txt").exists()),
        ("round 1\nround 2\n", false)
    );
    repo.run("wreck-it show a").says("======== critic");
}

#[test]
fn n_rounds_are_n_verdicts_and_rejected_work_is_kept_but_never_lands() {
    for rounds in [1, 3] {
        let repo = reviewed("echo $K > a.txt", "reject No");
        repo.run(&format!("{RUN} --reflection-rounds {rounds}"))
            .exits(1)
            .says("the critic rejected the change: No");
        assert_eq!(calls(&repo), vec!["a:implementer a:critic"; rounds].join(" "));
        assert_eq!((repo.landed().as_str(), kept(&repo, "a").len()), ("", 1));
    }
}

#[test]
fn an_unreadable_verdict_is_asked_for_again_and_is_never_an_approval() {
    let repo = reviewed("echo > a.txt", "case $K in 1) echo LGTM;; 2) exit 1;; *) approve;; esac");
    repo.run(RUN).exits(0);
    assert_eq!(calls(&repo), "a:implementer a:critic a:critic a:critic");
    was_told(&repo, "a:critic:2", &["LGTM", "there is no verdict in it"]);

    // The change holds an approval, and the critic only echoes its prompt.
    let repo = reviewed("approve > a.json", r#"cat "$OUT/a:critic:$K""#);
    repo.run(RUN).exits(1).says("the critic gave no usable reply");
    assert_eq!(
        (calls(&repo).as_str(), repo.landed().as_str()),
        ("a:implementer a:critic a:critic a:critic", "")
    );
}

#[test]
fn no_change_completes_a_task_only_if_the_critic_finds_it_done() {
    let mut repo = reviewed("echo It was there", "approve");
    set_check(&mut repo, "true");
    repo.run(RUN).exits(0).says("done with no commit, verified by");
    was_told(&repo, "a:critic:1", &["It was there", "There is no change"]);
    reviewed("true", "reject Missing").run(RUN).exits(1).says("changed nothing");
}

#[test]
fn it_is_off_for_a_script_unless_asked_for_and_can_be_another_agent() {
    let repo = reviewed("echo > a.txt", "reject No");
    configure(&repo, "");
    repo.run(RUN).exits(0).never_says("critic");

    let repo = reviewed("echo > a.txt", "reject No");
    configure(&repo, "[agents.judge]\nroles = ['critic']\ncommand = 'cat \"$OUT/verdict\"'");
    repo.write(repo.out.join("verdict"), r#"{"approved": true}"#);
    repo.run(RUN).exits(0).says("critic judge started");
    assert_eq!(calls(&repo), "a:implementer");
}

#[test]
fn a_model_is_reviewed_by_default_with_tools_that_only_read_and_within_the_budget() {
    let write = |path: &str| Turn::call("write", json!({"path": path, "content": "x"}));
    let model = ModelServer::playing([
        write("a.txt"),
        Turn::say("Done."),
        write("b.txt"),
        Turn::say(r#"{"approved": true}"#),
    ]);
    let repo = built_in_project("a", "anthropic", &model);
    let run = format!("unset WRECK_IT_REFLECTION_ROUNDS; {RUN}");
    repo.run(&run).exits(0).says("a critic, for up to 2 rounds").says("4000 tokens in");
    let review = model.requests().pop().unwrap();
    assert_eq!(review.tools, ["read", "list", "search"]);
    assert!(review.results[0].contains("no tool named"));
    repo.run("wreck-it show a").says("4000 tokens in");
}

#[test]
fn a_critic_at_its_limit_holds_the_task_back_at_no_cost_in_attempts() {
    let model = ModelServer::start(|_| {
        Turn::refuse(429, "rate_limit_error").with_header("retry-after", 7200)
    });
    let repo = reviewed("echo > a.txt", "");
    configure(
        &repo,
        &format!(
            "[agents.judge]\nroles = ['critic']\nprovider = 'anthropic'\nendpoint = '{}'",
            model.url()
        ),
    );
    repo.run(&format!("CI=1 {RUN}")).exits(4).says("agent judge is waiting").says("0 attempts");
    assert_eq!(calls(&repo), "a:implementer");
}

#[test]
fn a_project_can_replace_a_roles_text_but_not_the_form_of_its_reply() {
    let repo = reviewed("echo > a.txt", "approve");
    repo.write(".wreck-it/prompts/critc.md", "");
    repo.run(RUN).exits(2).says("critc.md: this is no role's prompt");
    repo.sh("rm .wreck-it/prompts/critc.md");
    repo.write(".wreck-it/prompts/critic.md", "\u{feff}Be a pirate.\r\n");
    repo.run(RUN).exits(0);
    assert!(was_told(&repo, "a:critic:1", &["`approved`"]).starts_with("Be a pirate.\n\n"));
}

#[test]
fn undoing_rejected_work_does_not_complete_a_task_whose_verify_passes_anyway() {
    let task = json!([{"id": "a", "description": "Do a", "verify": "true"}]);
    let repo =
        cast(&task, "case $ROLE:$K in critic:*) reject No;; *:1) echo > a;; *) rm -f a;; esac");
    configure(&repo, "reflection_rounds = 2\nmax_retries = 1");
    repo.run(RUN).exits(1).says("the critic found the task undone");
}
