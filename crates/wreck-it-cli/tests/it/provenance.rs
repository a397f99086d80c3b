//! Provenance, and its export.

use serde_json::{Value, json};
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use crate::{RUN, WRITES_ITS_FILE, built_in_project, project, set_check};

fn json_of(repo: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&repo.sh(command)).unwrap()
}

#[test]
fn each_attempt_is_on_record_with_its_tool_calls_and_no_secret() {
    let approve = || Turn::say(r#"{"score": 0.9, "approved": true}"#);
    let model = ModelServer::playing([
        Turn::shell("echo hunter22; echo bad > a.txt"),
        Turn::say("Done."),
        approve(),
        Turn::call("write", json!({"path": "a.txt", "content": "good\n"})),
        Turn::say("Done."),
        approve(),
    ]);
    let mut repo = built_in_project("a", "anthropic", &model);
    let output = json!([{"kind": "file", "name": "text", "path": "a.txt"}]);
    repo.tasks_json(&json!([{"id": "a", "description": "Do a", "outputs": output}, {"id": "a-1", "description": "Later", "depends_on": ["a"], "inputs": ["a/text"]}]));
    repo.set_env("DB_PASSWORD", "hunter22");
    set_check(&mut repo, "echo $DB_PASSWORD; grep good a.txt");
    repo.run(&format!("{RUN} --only a --reflection-rounds 1")).exits(0);

    let records = json_of(&repo, "wreck-it provenance --task a --json");
    let [first, second] = &records.as_array().unwrap()[..] else { panic!("{records}") };
    assert_eq!(
        [&first["outcome"], &first["model"], &first["agent_role"], &second["outcome"]],
        ["failure", "scripted", "implementer", "success"]
    );
    assert_eq!(first["tool_calls"], json!(["shell echo [redacted]; echo bad > a.txt"]));
    assert_eq!(
        (
            &first["checks"][0]["passed"],
            &first["verdicts"][0]["score"],
            &first["usage"]["input_tokens"]
        ),
        (&json!(false), &json!(0.9), &json!(3000))
    );
    assert_eq!(
        [&second["calls"][1]["role"], &second["commit"]],
        ["critic", repo.sh("git rev-parse main").as_str()]
    );
    for (field, part) in [
        ("prompt", "Do a"),
        ("diff", "+good"),
        ("check_output", "[redacted]"),
        ("agent", "built-in"),
    ] {
        assert!(second[field].as_str().unwrap().contains(part), "{field}");
    }
    repo.run("wreck-it provenance --task a")
        .says("a has 2 attempts")
        .says("failed: sh check.sh")
        .says("critic: agent default, model scripted");
    repo.run("wreck-it provenance --task aa").exits(2).says("The nearest id");

    let export =
        json_of(&repo, "wreck-it export-openclaw --output \"$OUT/x.json\" && cat \"$OUT/x.json\"");
    let step = |record: &Value| {
        Value::from_iter(
            ["timestamp", "model", "prompt_hash", "git_diff_hash", "tool_calls", "outcome"]
                .map(|key| (key, record[key].clone())),
        )
    };
    let nodes = json!([
        {"id": "a", "description": "Do a", "status": "completed", "role": "implementer", "provenance": [step(first), step(second)], "artefacts": {"outputs": ["a/text"]}},
        {"id": "a-1", "description": "Later", "status": "pending", "role": "implementer", "depends_on": ["a"], "artefacts": {"inputs": ["a/text"]}},
    ]);
    assert_eq!(
        export,
        json!({"schema_version": "1.0", "exported_at": export["exported_at"].as_i64(), "workflow": {"name": "wreck-it run", "nodes": nodes}})
    );

    assert_eq!(&json_of(&repo, "cat .wreck-it-provenance/a-*-2.*.json"), second);
    assert_eq!(repo.sh("git status --short"), "?? tasks.json");
    repo.run("grep -r hunter22 .wreck-it-provenance").exits(1);
    assert_eq!(
        json_of(&repo, "rm -r .wreck-it-provenance; wreck-it provenance --task a --json"),
        records
    );
}

#[test]
fn the_next_run_writes_the_records_that_a_killed_one_did_not() {
    let repo = project(
        "a b",
        &format!(r#"[ $ID = a ] || {{ touch "$OUT/working"; await go; }}; {WRITES_ITS_FILE}"#),
    );
    let run = repo.spawn(RUN);
    repo.wait_for("working");
    run.kill(true);
    repo.sh("rm -rf .wreck-it-provenance");
    repo.signal("go");
    repo.run(RUN).exits(0);
    assert_eq!(
        repo.sh("grep -h '\"outcome\"' .wreck-it-provenance/*.json | tr -dc 'a-z:'"),
        "outcome:successoutcome:failureoutcome:success"
    );
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_the_copies() {
    let repo = project("a", WRITES_ITS_FILE);
    repo.write(".wreck-it-provenance", "");
    repo.run(RUN).exits(0).says(".wreck-it-provenance is not complete");
    repo.run("wreck-it provenance --task a").says("landed as");
}
