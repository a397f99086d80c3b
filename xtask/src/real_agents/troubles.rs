//! When the service cannot be used, the real CLI's report of it must cost no attempt.

use anyhow::{Result, ensure};
use wreck_it_testkit::{ModelServer, Turn};

use super::Machine;

pub(super) fn run(machine: &Machine) -> Result<()> {
    let reset = std::time::UNIX_EPOCH.elapsed()?.as_secs() + 7200;
    let limit = [
        ("status", "rejected".to_owned()),
        ("reset", reset.to_string()),
        ("representative-claim", "five_hour".to_owned()),
    ];
    let limit = limit.map(|(name, value)| (format!("anthropic-ratelimit-unified-{name}"), value));
    let refuse = |status, kind, headers| Turn::Refuse { status, kind, headers };
    let cases = [
        (
            "a bad key",
            refuse(401, "authentication_error", Vec::new()),
            "",
            "credentials are refused",
        ),
        ("logged out", Turn::Say(String::new()), "-u ANTHROPIC_API_KEY", "Not logged in"),
        (
            "an unknown model",
            refuse(404, "not_found_error", Vec::new()),
            "",
            "Check the model's name",
        ),
        (
            "a usage limit, in CI",
            refuse(429, "rate_limit_error", limit.into()),
            "-u ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN=scripted CI=true",
            "Run the same command again after",
        ),
    ];
    for (name, turn, env, message) in cases {
        let model = ModelServer::start(move |_| turn.clone());
        let repo = machine.sandbox(&model)?;
        repo.tasks("a");
        repo.run(&format!("env {env} wreck-it run --headless")).exits(4).says(message);
        ensure!(repo.statuses() == "a:pending", "{name} failed the task");
        println!("{name}: exit 4, and the task is still pending");
    }

    let model = ModelServer::start(|_| Turn::Say(String::new()));
    let repo = machine.sandbox(&model)?;
    repo.tasks("a");
    let run = repo.spawn("env ANTHROPIC_BASE_URL=http://127.0.0.1:9 CLAUDE_CODE_MAX_RETRIES=0 wreck-it run --headless");
    run.wait_to_say("[a] attempt ");
    run.signal(15);
    run.finish().exits(143).says("attempt not counted").says("waiting until");
    println!("no connection: the run waits, and no attempt is counted");
    Ok(())
}
