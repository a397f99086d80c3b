//! Webhooks, Telegram and `notify_command`.

use std::net::TcpListener;

use serde_json::{Value, json};
use wreck_it_testkit::{Sandbox, Webhook, is_alive};

use crate::{RUN, WRITES_ITS_FILE, cast, configure, project};

/// One task lands at its second attempt, one fails, and one asks.
fn mixed() -> Sandbox {
    let tasks = json!([
        {"id": "a", "description": "Do a with hunter22"},
        {"id": "b", "description": "Do b", "max_retries": 0},
        {"id": "c", "description": "Do c"},
    ]);
    let mut repo = cast(
        &tasks,
        "case $ID:$K in a:2) echo > a;; c:*) echo '<question>*Why*?</question>';; esac",
    );
    repo.set_env("DB_PASSWORD", "hunter22");
    repo
}

#[test]
fn every_webhook_gets_every_change_of_status_in_order() {
    let (hook, repo) = (Webhook::answering(&[503, 429]), mixed());
    configure(&repo, &format!("notify_webhooks = ['{}/one']", hook.url()));
    repo.run(&format!("{RUN} --notify-webhook {0}/one --notify-webhook {0}/two", hook.url()))
        .exits(1)
        .never_says("warning");
    let bodies = hook.bodies("/one");
    let changes: Vec<_> = bodies
        .iter()
        .map(|body| format!("{}:{}", body["task_id"], body["status"]).replace('"', ""))
        .collect();
    assert_eq!(
        changes.join(" "),
        "a:in_progress a:pending a:in_progress a:completed b:in_progress b:failed c:in_progress c:pending"
    );
    let timestamp =
        bodies[3]["timestamp"].as_i64().filter(|&seconds| seconds > 1_700_000_000).unwrap();
    assert_eq!(
        bodies[3],
        json!({"task_id": "a", "status": "completed", "timestamp": timestamp, "description": "Do a with [redacted]"})
    );
    assert_eq!(hook.bodies("/two"), bodies);
    repo.sh("wreck-it retry b && wreck-it tasks set-status c skipped");
    assert_eq!(
        Vec::from_iter(hook.bodies("/one")[8..].iter().map(|body| &body["status"])),
        ["pending", "skipped"]
    );
}

#[test]
fn telegram_and_the_command_hear_of_the_start_the_end_and_each_task() {
    let (hook, mut repo) = (Webhook::answering(&[]), mixed());
    [("TG_API_URL", hook.url().as_str()), ("TG_BOT_TOKEN", "12:abcdef"), ("TG_CHAT_ID", "-5")]
        .iter()
        .for_each(|(name, value)| repo.set_env(name, value));
    configure(&repo, r#"notify_command = 'cat >> "$OUT/events"'"#);
    repo.run(RUN).exits(1);
    let events: Vec<Value> = repo
        .read(repo.out.join("events"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| &event["event"])),
        ["start", "done", "stuck", "question", "end"]
    );
    let messages = hook.bodies("/bot12:abcdef/sendMessage");
    assert!(
        messages
            .iter()
            .map(|message| &message["text"])
            .eq(events.iter().map(|event| &event["text"]))
    );
    assert!(
        messages
            .iter()
            .all(|message| message["chat_id"] == "-5" && message.get("parse_mode").is_none())
    );
    assert_eq!(
        [&events[3]["text"], &events[4]["text"]],
        ["c asks: *Why*?", "Finished. 3 tasks: 1 pending, 1 completed, 1 failed."]
    );
}

#[test]
fn silent_dead_or_failing_receivers_stop_nothing_and_their_addresses_stay_secret() {
    let (silent, refusing) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Webhook::answering(&[404; 9]));
    let repo = project("a b", &format!(r#"cat "$REPO/.wreck-it/config.toml"; {WRITES_ITS_FILE}"#));
    let urls = [
        format!("http://{}", silent.local_addr().unwrap()),
        "http://127.0.0.1:0".to_owned(),
        refusing.url(),
    ]
    .map(|url| url + "/s3cret");
    configure(
        &repo,
        &format!(
            "notify_webhooks = {urls:?}\nnotify_command = 'echo $$ > \"$OUT/pid\"; exec sleep 1000'"
        ),
    );
    repo.run(RUN)
        .exits(0)
        .says("webhook 1 at 127.0.0.1 missed 4 notifications")
        .says("webhook 2 at 127.0.0.1 could not be told")
        .says("it answered 404")
        .never_says("s3cret");
    assert!(!is_alive(&repo.read(repo.out.join("pid"))));
    repo.run("grep -r s3cret .git/wreck-it .wreck-it-provenance .wreck-it-memory").exits(1);
    repo.run(&format!("{RUN} --notify-webhook hooks.example/s3cret"))
        .exits(2)
        .says("webhook 4 is not an http")
        .never_says("s3cret");
}
