//! The commands around a run.

use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, WRITES_ITS_FILE, project, set_check};

#[test]
fn the_demo_needs_no_identity_or_agent_and_catches_the_wrong_try() {
    let machine = Sandbox::without_repository(BINARY);
    machine.write(machine.home.join(".gitconfig"), "[commit]\ngpgSign = true\n");
    let demo = machine.run("wreck-it demo").exits(0).says("The agent is scripted");
    demo.says("FAIL  fahrenheit 100 gave 132, expected 212")
        .says("All done.")
        .says("with your own agent");
    let log = machine.sh(r#"cd "$OUT"/wreck-it-demo-*/temperatures && sh check.sh > /dev/null && git log --format=%s"#);
    assert_eq!(log.lines().count(), 5, "{log}");
    assert_eq!(
        machine.sh(r#"ls -A . "$HOME" | grep -c '^\.[a-z]'"#),
        "1",
        "it wrote outside its folder"
    );
}

#[test]
fn init_writes_tasks_that_run() {
    let mut repo = Sandbox::new(BINARY);
    repo.agent(WRITES_ITS_FILE);
    repo.run("wreck-it init --output plans/next.json")
        .exits(0)
        .says("wreck-it run -t plans/next.json");
    repo.run(&format!("wreck-it init && {RUN}")).exits(0);
    assert_eq!(repo.statuses(), "1:completed 2:completed 3:completed");
    assert_eq!(repo.sh("git log -1 --format=%s"), "Suggest the next improvements");
}

#[test]
fn a_dry_run_shows_the_order_and_changes_nothing() {
    let repo = project("last<first first", WRITES_ITS_FILE);
    repo.commit(&[("Cargo.toml", "[package]")]);
    repo.script_tool("cargo", "false");
    let snapshot = r#"ls -AR . "$HOME"; cat tasks.json"#;
    let before = repo.sh(snapshot);
    let expected = r#"2 tasks to do from tasks.json, landing on main
  runtime  local
  agent    `sh "$OUT/agent.sh"`, with your rights and no sandbox
  check    cargo test
  jobs     4
  limits   100 attempts; 1h for each agent, 30m for each check

Order:
   1. [first] Do first
   2. [last] Do last
        after first
This was a dry run. Nothing was changed."#;
    assert_eq!(repo.sh("wreck-it run --dry-run"), expected);
    assert_eq!((repo.sh(snapshot), repo.starts()), (before, String::new()));
}

#[test]
fn the_ending_says_what_landed_what_did_not_and_what_to_type() {
    let mut repo = project("good bad<good later<bad", WRITES_ITS_FILE);
    set_check(&mut repo, "test ! -f bad.txt");
    let output =
        repo.run(RUN).exits(1).stdout.replace(&repo.sh("git rev-parse --short=7 HEAD"), "1234567");
    let expected = "
Finished what it could. The rest needs you.
3 tasks: 1 pending, 1 completed, 1 failed. This run: 4 attempts.

Done on main:
  good  completed   landed as 1234567, verified by `sh check.sh`

Not done:
  bad    failed      after 3 attempts: `sh check.sh` failed with exit status: 1
  later  pending     waits for bad

Next:
  wreck-it show bad   # see each attempt's prompt, diff and output
  wreck-it retry bad  # grant fresh attempts, then run again
";
    assert!(output.ends_with(expected), "{output}");
}

#[test]
fn the_json_log_is_one_event_a_line() {
    let repo = project("a", WRITES_ITS_FILE);
    let run = repo.run("wreck-it run --log-format json --verify-command true").exits(0);
    let events: Vec<Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let types = events
        .iter()
        .map(|event| event["type"].as_str().unwrap())
        .filter(|kind| !kind.starts_with("source_"));
    assert_eq!(
        types.collect::<Vec<_>>().join(" "),
        "run_started attempt_started agent_finished candidate_ready check_started check_finished landing_started task_completed run_ended"
    );
    let completed = events.iter().find(|event| event["type"] == "task_completed").unwrap();
    let expected = json!({"commit": repo.sh("git rev-parse HEAD"), "proof": {"kind": "verified", "commands": ["true"]}});
    assert_eq!(completed["completion"], expected);
    assert!(run.stderr.contains("All done."));
}

#[test]
fn stop_lets_the_attempt_in_flight_land() {
    let repo = project("a b", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    repo.run("wreck-it stop").exits(0).says("No run is working on tasks.json.");
    let run = repo.spawn(RUN);
    repo.wait_for("working");
    repo.run("wreck-it stop").exits(0).says("starts nothing new");
    repo.signal("go");
    run.finish().exits(130).says("Stopped, as asked.");
    assert_eq!(repo.statuses(), "a:completed b:pending");
    repo.run(RUN).exits(0);
}

#[test]
fn show_has_each_attempt_and_a_command_that_takes_it_over() {
    let mut repo = project("a", "echo 'I wrote it'; echo draft $N > a.txt");
    set_check(&mut repo, "[ ! -f a.txt ] || { echo 'not good enough'; false; }");
    repo.run(RUN).exits(1);
    let shown = repo
        .run("wreck-it show a")
        .exits(0)
        .says("=== Attempt 3")
        .says("## Your task: a")
        .says("| I wrote it");
    let shown = shown.says("| +draft 2").says("| not good enough").stdout;
    repo.sh(shown.rsplit("as a branch: ").next().unwrap());
    assert_eq!(repo.sh("git log -2 --format=%s; cat a.txt"), "Do a\nBy the user\ndraft 3");
}

#[test]
fn retry_grants_fresh_attempts_and_keeps_the_memory() {
    let repo =
        project("a b", &format!(r#"echo 'no luck'; [ -e "$OUT/mended" ] && {WRITES_ITS_FILE}"#));
    repo.run(RUN).exits(1).says("wreck-it retry --failed");
    repo.run("wreck-it retry --failed").exits(0).says("a, b");
    assert_eq!(repo.statuses(), "a:pending b:pending");
    repo.signal("mended");
    repo.run(RUN).exits(0);
    assert!(repo.prompt("a", 1).contains("no luck"));
}

#[test]
fn tasks_can_be_added_marked_and_listed_outside_a_repository() {
    let folder = Sandbox::without_repository(BINARY);
    folder.write(
        "tasks.json",
        "[\n  // The first\n  {\n    \"id\": 7,\n    \"description\": \"Seven\"\n  }\n]\n",
    );
    folder.sh("wreck-it tasks add 'Say \"eight\"' --depends-on 7 --priority -1 --verify true && wreck-it tasks set-status 7 failed");
    let expected = r#"[
  // The first
  {
    "id": 7,
    "description": "Seven",
    "status": "failed"
  },
  {
    "id": "8",
    "description": "Say \"eight\"",
    "status": "pending",
    "depends_on": ["7"],
    "priority": -1,
    "verify": "true"
  }
]
"#;
    assert_eq!(folder.read("tasks.json"), expected);
    assert_eq!(
        folder.sh("wreck-it tasks list"),
        "  7  failed      Seven\n  8  pending     Say \"eight\"\n2 tasks: 1 pending, 1 failed"
    );
    let listed: Value = serde_json::from_str(
        &folder.sh("wreck-it tasks list --json --status pending -t tasks.json"),
    )
    .unwrap();
    let fields = ["id", "status", "depends_on", "parent_id"].map(|field| listed[0][field].clone());
    assert_eq!(json!(fields), json!(["8", "pending", ["7"], null]));
}
