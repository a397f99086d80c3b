//! `plan` and `run --goal`.

use serde_json::{Value, json};
use wreck_it_host::process::Confinement;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use crate::{RUN, built_in_project, calls, cast, configure, set_check, was_told};

/// No task file, and a planner that gives these replies in turn.
fn planned(replies: &[Value], actor: &str) -> Sandbox {
    let agent = format!(
        r#"case $ROLE in planner) echo > litter; cat "$OUT/reply$K";; critic) approve;; *) {actor};; esac"#
    );
    let repo = cast(&json!([]), &agent);
    repo.sh("rm tasks.json");
    (1..).zip(replies).for_each(|(number, reply)| {
        repo.write(repo.out.join(format!("reply{number}")), &format!("```json\n{reply:#}\n```"))
    });
    repo
}

fn two_tasks() -> Value {
    json!([{"id": "a", "description": "Do a", "status": "completed"}, {"id": "b", "description": "Do b", "depends_on": ["a"]}])
}

#[test]
fn an_invalid_plan_goes_back_with_its_errors_and_nothing_is_overwritten() {
    let repo = planned(
        &[json!([{"id": "a", "description": "A", "depends_on": ["nope"]}]), two_tasks()],
        "",
    );
    repo.commit(&[(
        "plans/t.json",
        "[\n  // mine\n  {\"id\": \"a\", \"description\": \"Mine\"}\n]\n",
    )]);
    repo.write("goal.md", "\u{feff}Build it\r\n");
    let plan = "wreck-it plan --goal-file goal.md --output plans/t.json";
    repo.run(plan).exits(0).says("Added 2 tasks").says("[b] Do b").says("after a-2");
    was_told(&repo, "(goal):planner:1", &["a (pending): Mine", "## The goal\n\nBuild it\n"]);
    was_told(&repo, "(goal):planner:2", &["\"nope\", which does not exist"]);
    assert!(
        repo.read("plans/t.json")
            .starts_with("[\n  // mine\n  {\"id\": \"a\", \"description\": \"Mine\"},\n")
    );
    repo.run("wreck-it tasks list -t plans/t.json")
        .says("3 tasks: 3 pending")
        .says("(by the planner) Do a");
    assert_eq!(repo.sh("git status --porcelain"), " M plans/t.json\n?? goal.md");
    repo.run(plan).exits(0).says("planned before");
}

#[test]
fn a_planner_that_never_gives_a_plan_leaves_nothing_behind() {
    let repo = planned(&[json!([]), json!("no"), json!([{"id": "a"}])], "");
    repo.run("wreck-it plan --goal Build").exits(1).says("the planner gave no usable reply");
    repo.run("wreck-it run --dry-run --goal Build").exits(0).says("A goal to plan");
    repo.run("wreck-it plan --goal ' '").exits(2);
    assert_eq!(
        (calls(&repo).split(' ').count(), repo.sh("git status --porcelain").as_str()),
        (3, "")
    );
}

#[test]
fn a_goal_works_in_an_empty_repository_and_the_same_one_resumes() {
    let repo = planned(&[two_tasks()], "echo > $ID");
    repo.sh("rm -rf .git README.md; git init -q -b main");
    repo.run(&format!("{RUN} --goal 'Build it' --max-iterations 1")).exits(3);
    repo.run(&format!("{RUN} --goal 'Build  it'")).exits(0);
    // As in a fresh clone.
    repo.sh("rm -r .git/wreck-it/sources");
    repo.run(&format!("{RUN} --goal 'Build it'")).exits(0).says("Nothing is due");
    assert_eq!(calls(&repo), "(goal):planner a:implementer a:critic b:implementer b:critic");
    assert_eq!(
        (repo.committed().as_str(), repo.statuses().as_str()),
        ("a b", "a:completed b:completed")
    );
    was_told(&repo, "b:implementer:1", &["Build it"]);
}

#[test]
fn a_tracked_task_file_gets_the_new_tasks_in_the_closing_commit_even_after_a_crash() {
    let repo = planned(
        &[two_tasks()],
        "[ $ID$K = b1 ] && { touch \"$OUT/waiting\"; sleep 1000; }; echo > $ID",
    );
    repo.commit(&[("tasks.json", "[]\n")]);
    let run = repo.spawn(&format!("{RUN} --goal Build"));
    repo.wait_for("waiting");
    assert_eq!(repo.sh("git status --porcelain"), "");
    run.kill(true);
    run.finish();
    repo.run("wreck-it status").says("2 tasks: 1 inprogress, 1 completed");
    repo.run(RUN).exits(0);
    assert_eq!(
        (repo.statuses().as_str(), repo.sh("git status --porcelain").as_str()),
        ("a:completed b:completed", "")
    );
    // Once they are in the file, they are the user's to remove.
    repo.write("tasks.json", "[]");
    repo.run("wreck-it status").says("0 tasks");
}

const NO_HELPERS: &str = "reflection_rounds = 0\nreplan_threshold = 0\nmax_retries = 0";

#[test]
fn may_edit_counts_only_in_a_plan_that_the_user_chose_to_run() {
    for (command, exit) in
        [("wreck-it run --goal Build", 1), ("wreck-it plan --goal Build && wreck-it run", 0)]
    {
        let plan = json!([{"id": "a", "description": "Do a", "may_edit": ["check.sh"]}]);
        let mut repo = planned(&[plan], "echo true >> check.sh");
        set_check(&mut repo, "true");
        configure(&repo, NO_HELPERS);
        repo.run(command).exits(exit).says(if exit == 0 {
            "may change the checks in check.sh"
        } else {
            "sent back"
        });
    }
}

#[test]
fn a_models_verify_proves_no_more_than_it_should() {
    for (verify, actor, check, exit, message) in [
        ("true", "true", Some("true"), 1, "the agent changed nothing"),
        ("true", "echo > a", Some("false"), 1, "was already failing"),
        ("test -e a", "echo > a", Some("false"), 0, "passed only its own"),
        ("test -z $MY_API_KEY", "echo > a", None, 0, "which a model wrote"),
        (
            r#"echo > "$REPO/escaped""#,
            "echo > a",
            None,
            i32::from(Confinement::is_enforced()),
            "checking",
        ),
    ] {
        let mut repo =
            planned(&[json!([{"id": "a", "description": "Do a", "verify": verify}])], actor);
        check.into_iter().for_each(|check| set_check(&mut repo, check));
        configure(&repo, NO_HELPERS);
        repo.run(&format!("MY_API_KEY=the-users-key {RUN} --goal Build")).exits(exit).says(message);
    }
}

#[test]
fn from_a_goal_through_rejection_failure_split_artefact_and_evaluation_to_a_green_branch() {
    let plan = json!([
        {"id": "design", "description": "Write the spec", "outputs": [{"kind": "summary", "name": "spec", "path": ".wreck-it/spec.md"}]},
        {"id": "build", "description": "Build the greeter", "inputs": ["design/spec"], "acceptance_criteria": ["It greets"], "verify": "test -e greet.sh"},
        {"id": "review", "description": "Review the greeter", "role": "evaluator", "depends_on": ["build"]},
    ]);
    let split = json!([{"id": "words", "description": "Add the words"}, {"id": "script", "description": "Add the script"}]);
    let verdict = |issue: Option<&str>| {
        Turn::Say(
            json!({"score": 0.5, "issues": Vec::from_iter(issue), "approved": issue.is_none()})
                .to_string(),
        )
    };
    let model = ModelServer::start(move |request| {
        let has = |text: &str| request.prompt.contains(text);
        let work = |command: &str| {
            if request.results.is_empty() {
                Turn::shell(command)
            } else {
                Turn::say("I chose English.")
            }
        };
        match () {
            () if has("## The goal") => Turn::Say(format!("Here it is: {plan}")),
            () if has("The failed task: build") => Turn::Say(split.to_string()),
            () if has("The task: design") => verdict((!has("+notes")).then_some("Add notes too")),
            () if has("The task: ") => verdict(None),
            () if has("Your task: design") && has("Add notes too") => work("echo notes > NOTES.md"),
            () if has("Your task: design") => {
                work("mkdir .wreck-it; echo Say hello > .wreck-it/spec.md")
            }
            () if has("Your task: build") => work("echo 'exit 1' >> greet.sh"),
            () if has("Your task: words") => work("cp .wreck-it/spec.md words.txt"),
            () if has("Your task: script") => work("echo 'cat words.txt' > greet.sh"),
            () if has("Your task: review-fix") => work("echo 'echo please' >> greet.sh"),
            () => verdict((!has("+echo please")).then_some("It is not polite")),
        }
    });
    let mut repo = built_in_project("", "anthropic", &model);
    repo.sh("rm tasks.json");
    set_check(&mut repo, "[ ! -e greet.sh ] || sh greet.sh || { echo the greeter dies; exit 1; }");
    repo.run(&format!("{RUN} --goal 'Make a greeter' --reflection-rounds 2 --replan-threshold 2"))
        .exits(0)
        .says("All done");

    assert_eq!(repo.landed(), "design words script review-fix-1");
    assert_eq!(repo.sh("sh check.sh"), "Say hello\nplease");
    let prompts: Vec<_> = model.requests().into_iter().map(|request| request.prompt).collect();
    for parts in [
        &["## The goal\n\nMake a greeter", "sh check.sh"][..],
        &["Your task: design", "- Add notes too"],
        &[
            "Your task: build",
            "design/spec, in .wreck-it/spec.md:\n```\nSay hello",
            "design:\n```\nI chose English.",
            "Make a greeter",
        ],
        &["Your task: build", "the greeter dies"],
        &["The failed task: build", "the greeter dies", "+exit 1", "review (pending, after build)"],
        &["Your task: words", "Build the greeter\n- It greets"],
        &["The task: build", "It greets", "There is no change"],
        &["Your task: review\n", "script (commit ", "+cat words.txt"],
        &["Your task: review-fix-1", "- It is not polite"],
        &["Your task: review\n", "review-fix-1 (commit ", "It is not polite"],
    ] {
        assert!(
            prompts.iter().any(|prompt| parts.iter().all(|part| prompt.contains(part))),
            "no prompt has {parts:?}"
        );
    }
}
