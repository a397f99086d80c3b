//! The figures in docs/performance.md.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

use super::Bench;
use super::tool::Tool;
use super::workload::Workload;
use crate::shell::link_rust;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Measure {
    /// Wall time over the lower bound, on random graphs
    Graphs,
    /// Time for each task in a chain of instant ones
    Chain,
    /// The same with 20,000 files
    Large,
    /// Time for each task at 400 and at 4,000 tasks
    Scaling,
    /// Time of the reading commands at 1,000 and at 10,000 tasks
    Commands,
    /// Time of the report, MCP calls and the screen at 100 and at 10,000 tasks
    Views,
    /// Peak memory with 1,000 tasks and 8 jobs
    Memory,
    /// What `cargo test` recompiles in a reused slot
    Rebuild,
}

impl Measure {
    pub(super) fn take(self, bench: &Bench) -> Result<()> {
        match self {
            Self::Graphs => graphs(bench),
            Self::Chain => chain(bench, 0, 40),
            Self::Large => chain(bench, 20_000, 20),
            Self::Scaling => scaling(bench),
            Self::Commands => commands(bench),
            Self::Views => super::views::views(bench),
            Self::Memory => memory(bench),
            Self::Rebuild => rebuild(bench),
        }
    }
}

fn graphs(bench: &Bench) -> Result<()> {
    println!(
        "\n40-task random graphs, 8 jobs: wall time over the lower bound (seeds from {})",
        bench.seed
    );
    for tool in [&[Tool::Speculating], &bench.beside(Tool::RalphTui)[..]].concat() {
        let (mut ratios, mut checks) = (Vec::new(), Vec::new());
        for seed in bench.seed..bench.seed + bench.rounds {
            let workload = Workload::random_graph(seed, 40);
            if let Some(run) = tool.run(bench, &bench.repository(0), &workload)? {
                ratios.push(run.seconds / workload.lower_bound());
                checks.push(run.checks as f64 / 40.0);
            }
        }
        println!("  {:22}{}; checks a task {}", tool.name(), spread(ratios, 3), spread(checks, 2));
    }
    Ok(())
}

/// Each round runs two chains in one repository. For wreck-it the first makes the slot.
fn chain(bench: &Bench, files: usize, tasks: usize) -> Result<()> {
    println!(
        "\nA chain of {tasks} instant tasks, with {files} other files: ms a task, start-up included"
    );
    let tools = bench.beside(Tool::Ralphy);
    let mut times = vec![[Vec::new(), Vec::new()]; tools.len()];
    for _ in 0..bench.rounds {
        for (tool, times) in tools.iter().zip(&mut times) {
            let repo = bench.repository(files);
            for (prefix, times) in ["a", "b"].into_iter().zip(times) {
                let run = tool.run(bench, &repo, &Workload::chain(prefix, tasks))?;
                times.extend(run.map(|run| run.seconds * 1000.0 / tasks as f64));
            }
        }
    }
    for (tool, [first, second]) in tools.iter().zip(times) {
        println!(
            "  {:22}first run {}; second run {}",
            tool.name(),
            spread(first, 1),
            spread(second, 1)
        );
    }
    Ok(())
}

fn scaling(bench: &Bench) -> Result<()> {
    println!("\nA chain of instant tasks: ms a task at 400 and at 4,000 tasks");
    for (label, files) in [("editing 100 files", 100), ("each adding a file", usize::MAX)] {
        let time = |tasks| -> Result<f64> {
            let run = Tool::WreckIt.run(
                bench,
                &bench.repository(0),
                &Workload::chain("t", tasks).over_files(files),
            )?;
            Ok(run.context("not every task landed")?.seconds * 1000.0 / tasks as f64)
        };
        let (small, large) = (time(400)?, time(4_000)?);
        println!("  {label:22}{small:.1} and {large:.1}: {:.2} times", large / small);
    }
    Ok(())
}

fn commands(bench: &Bench) -> Result<()> {
    println!("\nCommands on a random graph: ms at 1,000 and at 10,000 tasks");
    let repos = [1_000, 10_000]
        .map(|tasks| (bench.repository(0), Workload::random_graph(bench.seed, tasks)));
    for (repo, workload) in &repos {
        Tool::WreckIt.prepare(bench, repo, workload)?;
        // So that there is a journal, with every task in it, to replay.
        repo.sh("wreck-it tasks set-status t00000 completed");
    }
    for command in ["tasks list", "status", "tasks validate"] {
        let [small, large] = [&repos[0].0, &repos[1].0].map(|repo| {
            let started = Instant::now();
            repo.sh(&format!(
                "for n in 1 2 3 4 5 6 7 8 9 10; do wreck-it {command} > /dev/null || exit; done"
            ));
            started.elapsed().as_secs_f64() * 100.0
        });
        println!("  {command:22}{small:.1} and {large:.1}: {:.1} times", large / small);
    }
    Ok(())
}

fn memory(bench: &Bench) -> Result<()> {
    let repo = bench.repository(0);
    let run = repo.spawn(&Tool::WreckIt.prepare(
        bench,
        &repo,
        &Workload::random_graph(bench.seed, 1_000).instant(),
    )?);
    let peak_so_far = || -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", run.pid())).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))?
            .trim_end_matches("kB")
            .trim()
            .parse()
            .ok()
    };
    let mut kilobytes = 0.0;
    while let Some(peak) = peak_so_far() {
        kilobytes = peak;
        std::thread::sleep(Duration::from_millis(10));
    }
    run.finish().exits(0).says("1000 tasks: 1000 completed");
    println!("\n1,000 instant tasks, 8 jobs: at most {:.1} MB resident", kilobytes / 1024.0);
    Ok(())
}

fn rebuild(bench: &Bench) -> Result<()> {
    println!(
        "\nWhat `cargo test` compiles, in a workspace where `app` uses `base` and `other` stands alone"
    );
    let repo = bench.repository(0);
    link_rust(&repo)?;
    repo.commit(&[
        (".gitignore", "/target\n/tasks.json\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['app', 'base', 'other']\nresolver = '3'\n"),
    ]);
    for (name, uses) in [("base", ""), ("other", ""), ("app", "base.path = '../base'")] {
        let manifest =
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{uses}\n");
        repo.commit(&[
            (&format!("{name}/Cargo.toml"), &manifest),
            (&format!("{name}/src/lib.rs"), ""),
        ]);
    }
    repo.sh("cargo generate-lockfile -q && git add -A && git commit -qm Lock");
    let edits = [("first", "app"), ("second", "app"), ("third", "base")];
    repo.tasks_json(
        &edits
            .map(|(id, name)| json!({"id": id, "description": format!("Edit {name}/src/lib.rs")}))
            .into(),
    );
    let run = r#"wreck-it run --agent-command 'echo "// $WRECK_IT_TASK_ID" >> "$(grep -o "[a-z]*/src/lib.rs")"'"#;
    repo.sh(&format!("{run} --only first --only second && {run}"));
    for (id, name) in edits {
        let shown = repo.sh(&format!("wreck-it show {id}"));
        let compiled: Vec<_> =
            shown.split("Compiling ").skip(1).filter_map(|rest| rest.split(' ').next()).collect();
        println!("  {:22}{}", format!("{id} edits {name}"), compiled.join(", "));
    }
    Ok(())
}

/// The median, the range and the number of values.
fn spread(mut values: Vec<f64>, digits: usize) -> String {
    values.sort_by(f64::total_cmp);
    match (values.first(), values.last()) {
        (Some(least), Some(most)) => {
            let median = f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2]);
            format!("{median:.digits$} ({least:.digits$} to {most:.digits$}, n={})", values.len())
        }
        _ => "no complete run".to_owned(),
    }
}
