//! The time that each command, MCP tool and view takes, on a small and a large backlog of which half is done.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use wreck_it_testkit::Sandbox;

use super::Bench;
use super::tool::Tool;
use super::workload::Workload;

const STREAMING: &str = "wreck-it run --jobs 8 --verify-command true \
                         --agent-command 'while :; do yes \"$WRECK_IT_TASK_ID at work\" | head -n 200; sleep 0.1; done'";

pub(super) fn views(bench: &Bench) -> Result<()> {
    println!(
        "\nCommands and views on a random graph that is half done: median ms at 100 and at 10,000 tasks, with ten events a task"
    );
    let (small, large) = (times(&half_done(bench, 100)?)?, times(&half_done(bench, 10_000)?)?);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        println!("  {name:34}{small:.1} and {large:.1}");
    }
    Ok(())
}

/// One task is really run, and its events and provenance are copied for the others, as often as it takes.
fn half_done(bench: &Bench, tasks: usize) -> Result<Sandbox> {
    let (repo, workload) =
        (bench.repository(0), Workload::random_graph(bench.seed, tasks).instant());
    repo.sh(&(Tool::WreckIt.prepare(bench, &repo, &workload)? + " --only t00000"));
    let path = repo.sh("ls .git/wreck-it/sources/*/journal.jsonl");
    let mut journal = repo.read(&path);
    let events: String =
        journal.split_inclusive('\n').filter(|line| line.contains(r#""attempt":1,"#)).collect();
    let name = repo.sh("ls .wreck-it-provenance/*.json");
    let provenance = repo.read(&name);
    let copies =
        workload.jobs[1..tasks / 2].iter().cycle().take(10 * tasks / events.lines().count());
    for (number, job) in (2..).zip(copies) {
        journal += &events
            .replace("t00000", &job.id)
            .replace(r#""attempt":1,"#, &format!(r#""attempt":{number},"#));
        let name = name.replace("t00000", &job.id).replace("-1.", &format!("-{number}."));
        repo.write(name, &provenance);
    }
    repo.write(path, &journal);
    repo.run("wreck-it status").says(&format!("{} completed", tasks / 2));
    Ok(repo)
}

fn median(mut once: impl FnMut(usize)) -> f64 {
    let time = |round| {
        let started = Instant::now();
        once(round);
        started.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<_> = (0..11).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn times(repo: &Sandbox) -> Result<Vec<(String, f64)>> {
    let mut times = Vec::new();
    let dry_run = "run --dry-run --agent-command true";
    for command in [
        "status",
        "tasks list",
        "tasks validate",
        "show t00000",
        "provenance --task t00000",
        dry_run,
        "doctor --agent-command true",
        "report",
        "graph",
        "export-openclaw",
        "export-gastown",
        "retry t00099",
        "tasks add More",
    ] {
        times.push((
            command.split(" --agent").next().unwrap_or(command).to_owned(),
            median(|_| drop(repo.sh(&format!("wreck-it {command} > /dev/null")))),
        ));
    }
    let mut client = repo.mcp(r#"wreck-it mcp -w "$REPO""#);
    for (tool, arguments) in [
        ("get_status", json!({})),
        ("list_tasks", json!({})),
        ("get_task", json!({"id": "t00001"})),
        ("list_artefacts", json!({})),
        ("update_task_status", json!({"id": "t00099", "status": "pending"})),
    ] {
        times.push((format!("MCP {tool}"), median(|_| drop(client.call(tool, arguments.clone())))));
    }
    let add = |round| {
        drop(client.call("add_task", json!({"id": format!("new{round}"), "description": "More"})))
    };
    times.push(("MCP add_task".to_owned(), median(add)));

    times.push((
        "screen: first frame".to_owned(),
        median(|_| {
            repo.on_terminal("wreck-it attach").shows("t000");
        }),
    ));
    let idle = repo.on_terminal("wreck-it attach");
    times.push((
        "screen: CPU a second, idle".to_owned(),
        cpu_in_a_second(idle.shows("t000").pid())?,
    ));
    drop(idle);

    let pty = repo.on_terminal(STREAMING);
    pty.shows("iteration 8 ").shows("at work").press("g");
    let step = |round: usize| {
        pty.press("j").shows(&format!("─ {} of ", round + 2));
    };
    times.push(("screen: key to frame, 8 streaming".to_owned(), median(step)));
    times.push((
        "run: CPU a second, 8 streaming".to_owned(),
        cpu_in_a_second(pty.press("\x1b").shows("at work").pid())?,
    ));
    Ok(times)
}

/// In milliseconds, over five seconds, for all of a process's threads.
fn cpu_in_a_second(pid: u32) -> Result<f64> {
    let so_far = || -> Result<f64> {
        let nanoseconds = |thread: std::fs::DirEntry| -> Option<f64> {
            std::fs::read_to_string(thread.path().join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse()
                .ok()
        };
        std::fs::read_dir(format!("/proc/{pid}/task"))?
            .flatten()
            .filter_map(nanoseconds)
            .reduce(|sum, next| sum + next)
            .context("no schedstat")
    };
    let before = so_far()?;
    std::thread::sleep(Duration::from_secs(5));
    Ok((so_far()? - before) / 5e6)
}
