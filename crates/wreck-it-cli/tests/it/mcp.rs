//! The MCP server.

use serde_json::{Value, json};
use wreck_it_testkit::{ModelServer, Turn, is_alive, wait_until};

use crate::{RUN, WRITES_ITS_FILE, built_in_project, cast, kept, project, set_check, was_told};

const SERVER: &str = r#"wreck-it mcp -t tasks.json -w "$REPO""#;

fn ids(tasks: &Value) -> Vec<&str> {
    tasks.as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect()
}

#[test]
fn tools_have_schemas_and_say_whether_they_only_read() {
    let repo = project("a", "");
    let mut client = repo.mcp(SERVER);
    let id = client.request("tools/list", &json!({}));
    let describe = |tool: &Value| {
        assert_eq!([&tool["inputSchema"]["type"], &tool["outputSchema"]["type"]], ["object"; 2]);
        format!(
            "{}{}",
            tool["name"].as_str().unwrap(),
            if tool["annotations"]["readOnlyHint"] == true { "" } else { "!" }
        )
    };
    let tools: Vec<_> =
        client.reply(id)["tools"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(
        tools.join(" "),
        "add_task! answer_question! get_status get_task list_artefacts list_tasks read_artefact trigger_iteration! update_task_status!"
    );
    assert_eq!(client.hang_up(), 0);
}

#[test]
fn tasks_are_listed_in_pages_added_and_marked_but_never_as_verified() {
    let repo = project("a b c", "");
    let mut client = repo.mcp(SERVER);
    client.call("add_task", json!({"id": "d", "description": "Do d", "role": "ideas", "depends_on": ["a"], "priority": 2, "acceptance_criteria": "It works"}));
    client.call("update_task_status", json!({"id": "a", "status": "completed"}));
    client.call("update_task_status", json!({"id": "b", "status": "in-progress"}));
    assert_eq!(repo.statuses(), "a:completed b:inprogress c:pending d:pending");

    let first = client.call("list_tasks", json!({"status": "pending", "limit": 1}));
    let second =
        client.call("list_tasks", json!({"status": "pending", "offset": first["next_offset"]}));
    assert_eq!(
        (ids(&first["tasks"]), ids(&second["tasks"]), second.get("next_offset")),
        (vec!["c"], vec!["d"], None)
    );
    assert_eq!(first["counts"]["in-progress"], 1);
    assert_eq!(
        client.call("get_task", json!({"id": "a"}))["standing"],
        "marked so by hand, not verified here"
    );
    let added = client.call("get_task", json!({"id": "d"}));
    assert_eq!(
        [&added["role"], &added["depends_on"][0], &added["acceptance_criteria"][0]],
        ["ideas", "a", "It works"]
    );

    for (tool, arguments, why) in [
        (
            "add_task",
            json!({"id": "e", "description": "E", "verify": "true"}),
            "unknown field `verify`",
        ),
        (
            "add_task",
            json!({"id": "e", "description": "E", "may_edit": ["*"]}),
            "unknown field `may_edit`",
        ),
        (
            "add_task",
            json!({"id": "e", "description": "E", "role": "critic"}),
            "cannot have the role",
        ),
        ("add_task", json!({"id": "e", "description": " "}), "is empty"),
        ("add_task", json!({"id": "a", "description": "E"}), "already a task"),
        ("get_task", json!({"id": "cc"}), "The nearest id is \"c\""),
        ("update_task_status", json!({"id": "a", "status": "nearly"}), "Use one of"),
        ("trigger_iteration", json!({"headless": false}), "no terminal"),
    ] {
        client.is_refused(tool, arguments, why);
    }
    repo.write("tasks.json", "[{");
    client.is_refused("list_tasks", json!({}), "tasks.json:1");
    repo.tasks("z");
    assert_eq!(ids(&client.call("list_tasks", json!({}))["tasks"]), ["z"]);
}

#[test]
fn each_trigger_makes_one_real_attempt_with_progress() {
    let output = json!([{"kind": "summary", "name": "notes", "path": "notes.md"}]);
    let tasks = json!([{"id": "a", "description": "A", "outputs": output}, {"id": "b", "description": "B"}, {"id": "c", "description": "C"}]);
    let agent = "case $ID:$K in a:1) echo > bad;; a:2) rm bad;; b:1) echo '<question>Why?</question>';; b:2|c:1) echo > $ID;; esac; yes é | head -n 20000 > notes.md";
    let mut repo = cast(&tasks, agent);
    set_check(&mut repo, "[ ! -e bad ] || { echo it is bad; exit 1; }");
    let mut client = repo.mcp(SERVER);
    assert_eq!(
        client.call("trigger_iteration", json!({"headless": true}))["tasks"][0]["status"],
        "pending"
    );
    assert_eq!(client.call("get_task", json!({"id": "a"}))["last_error"], "it is bad");
    assert!(client.unread.iter().any(|note| {
        note["params"]["message"].as_str().unwrap().ends_with("checking: sh check.sh")
    }));
    client.is_refused("read_artefact", json!({"key": "a/notes"}), "has been stored");
    assert_eq!(client.call("trigger_iteration", json!({}))["counts"]["completed"], 1);
    assert_eq!((repo.starts().as_str(), repo.landed().as_str()), ("a a", "a"));

    assert_eq!(client.call("list_artefacts", json!({}))["keys"], json!(["a/notes"]));
    assert_eq!(client.call("list_artefacts", json!({"task_id": "b"}))["keys"], json!([]));
    let first = client.call("read_artefact", json!({"key": "a/notes"}));
    let second =
        client.call("read_artefact", json!({"key": "a/notes", "offset": first["next_offset"]}));
    assert!(
        [&first, &second].map(|part| part["content"].as_str().unwrap()).concat()
            == repo.read("notes.md")
    );

    client.call("trigger_iteration", json!({}));
    assert_eq!(client.call("get_status", json!({}))["questions"][0]["question"], "Why?");
    assert_eq!(repo.starts(), "a a b");
    client.call("answer_question", json!({"id": "b", "answer": "Because"}));
    client.call("trigger_iteration", json!({}));
    was_told(&repo, "b:implementer:2", &["Because"]);
    client.call("trigger_iteration", json!({}));
    assert_eq!(client.call("trigger_iteration", json!({}))["tasks"], json!([]));
}

#[test]
fn cancelling_or_hanging_up_ends_the_agent_and_keeps_its_work() {
    let repo = project("a", r#"echo > a; echo $$ > "$OUT/pid"; touch "$OUT/working"; await never"#);
    let mut client = repo.mcp(SERVER);
    let id = client.begin("trigger_iteration", &json!({}));
    repo.wait_for("working");
    client.is_refused("trigger_iteration", json!({}), "a run is already going");
    client.notify("notifications/cancelled", &json!({"requestId": id}));
    wait_until("the run ends", || client.call("get_status", json!({}))["run"] == "idle");
    assert!(!is_alive(&repo.read(repo.out.join("pid"))));
    assert_eq!(client.hang_up(), 0);

    repo.sh(r#"rm "$OUT/working""#);
    let mut client = repo.mcp(SERVER);
    client.begin("trigger_iteration", &json!({}));
    repo.wait_for("working");
    assert_eq!(client.hang_up(), 0);
    assert!(!is_alive(&repo.read(repo.out.join("pid"))));
    assert_eq!((kept(&repo, "a").len(), repo.statuses().as_str()), (2, "a:pending"));
}

#[test]
fn twenty_tasks_added_at_once_during_a_run_are_all_kept_and_run() {
    let repo = project("first", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    let (run, mut client) = (repo.spawn(RUN), repo.mcp(SERVER));
    repo.wait_for("working");
    client.is_refused("trigger_iteration", json!({}), "a run is already going");
    let calls: Vec<_> = (0..20)
        .map(|n| client.begin("add_task", &json!({"id": format!("t{n}"), "description": "More"})))
        .collect();
    calls.into_iter().for_each(|id| assert_eq!(client.reply(id)["isError"], false));
    assert_eq!(ids(&client.call("get_status", json!({}))["running"]), ["first"]);
    repo.signal("go");
    run.finish().exits(0);
    assert_eq!(
        (repo.landed().split(' ').count(), repo.statuses().matches(":completed").count()),
        (21, 21)
    );
}

#[test]
fn all_of_a_servers_attempts_share_one_budget() {
    let model = ModelServer::start(|_| Turn::say("<question>Why?</question>"));
    let repo = built_in_project("a b c", "anthropic", &model);
    let mut client = repo.mcp(&format!("{SERVER} --max-tokens 2000"));
    client.call("trigger_iteration", json!({}));
    client.call("trigger_iteration", json!({}));
    client.is_refused("trigger_iteration", json!({}), "2000 tokens (--max-tokens) was reached");
    assert_eq!(model.requests().len(), 2);
}
