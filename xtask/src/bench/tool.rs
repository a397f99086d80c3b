//! Runs a workload through one of the loops.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use super::Bench;
use super::workload::{Job, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    WreckIt,
    Speculating,
    Ralphy,
    RalphTui,
}

/// A run in which every task landed exactly once.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measured {
    pub(super) seconds: f64,
    pub(super) checks: usize,
}

impl Bench {
    /// A packed repository with this many files, a hundred to a folder.
    pub(super) fn repository(&self, files: usize) -> Sandbox {
        let repo = Sandbox::new(&self.wreck_it);
        repo.script_tool("claude", include_str!("agent.sh"));
        // ralphy looks for its agent with this.
        repo.script_tool("which", r#"command -v "$1""#);
        for file in 0..files {
            repo.write(format!("src/{}/{file}.txt", file / 100), &format!("file {file}\n"));
        }
        repo.write("work/README", "");
        repo.write(".gitignore", "/tasks.json\n/tasks.yaml\n/prd.json\n/.ralphy\n/.ralph-tui\n");
        // git compares a file's contents until its index is newer than the file by a second.
        std::thread::sleep(Duration::from_millis(if files > 0 { 1100 } else { 0 }));
        repo.sh("git add -A && git -c gc.auto=0 commit -qm Files && git gc -q");
        repo
    }
}

impl Tool {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::WreckIt => "wreck-it",
            Self::Speculating => "wreck-it --speculate",
            Self::Ralphy => "ralphy",
            Self::RalphTui => "ralph-tui",
        }
    }

    /// `None` unless every task landed exactly once.
    pub(super) fn run(
        self,
        bench: &Bench,
        repo: &Sandbox,
        workload: &Workload,
    ) -> Result<Option<Measured>> {
        let command = self.prepare(bench, repo, workload)?;
        repo.write(repo.out.join("checks"), "");
        let started = Instant::now();
        let output = repo.spawn(&command).finish().output();
        let seconds = started.elapsed().as_secs_f64();

        let lines = repo.run("git grep -h . HEAD -- work").stdout;
        let once = |job: &&Job| lines.lines().filter(|line| *line == job.id).count() == 1;
        let landed = workload.jobs.iter().filter(once).count();
        if landed < workload.jobs.len() {
            let last_words = output.lines().last().unwrap_or_default();
            println!(
                "  (not counted: {} landed {landed} of {} in {seconds:.1} s. {last_words})",
                self.name(),
                workload.jobs.len()
            );
            return Ok(None);
        }
        let checks = repo.read(repo.out.join("checks")).lines().count();
        Ok(Some(Measured { seconds, checks }))
    }

    /// Writes the tool's task file, and gives its command line.
    pub(super) fn prepare(
        self,
        bench: &Bench,
        repo: &Sandbox,
        workload: &Workload,
    ) -> Result<String> {
        let Workload { jobs, check_seconds, at_once } = workload;
        let sleep =
            if *check_seconds > 0.0 { format!("; sleep {check_seconds}") } else { String::new() };
        let check = format!(r#"'echo >> "$OUT/checks"{sleep}'"#);
        let needs =
            |job: &Job| job.needs.iter().map(|&needed| jobs[needed].id.clone()).collect::<Vec<_>>();
        let peers = || bench.peers.as_ref().context("the peers are not installed");
        let (os, arch) =
            (std::env::consts::OS, if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" });
        Ok(match self {
            Self::WreckIt | Self::Speculating => {
                let task = |job: &Job| json!({"id": job.id, "description": job.description(), "depends_on": needs(job)});
                repo.tasks_json(&jobs.iter().map(task).collect());
                let flag = if self == Self::Speculating { "--speculate" } else { "" };
                format!(
                    "wreck-it run --headless --max-iterations 0 --reflection-rounds 0 --jobs {at_once} --verify-command {check} {flag}"
                )
            }
            Self::Ralphy => {
                let tasks: String = jobs
                    .iter()
                    .flat_map(|job| {
                        [
                            "  - title: ".to_owned(),
                            job.description(),
                            "\n    completed: false\n".to_owned(),
                        ]
                    })
                    .collect();
                repo.write("tasks.yaml", &format!("tasks:\n{tasks}"));
                let program = peers()?.join(format!("ralphy-cli/dist/ralphy-{os}-{arch}"));
                format!(
                    "env AGENT_COMMITS=1 AGENT_CHECKS={check} '{}' --claude --yaml tasks.yaml --retry-delay 0",
                    program.display()
                )
            }
            Self::RalphTui => {
                let story = |job: &Job| json!({"id": job.id, "title": job.description(), "passes": false, "dependsOn": needs(job)});
                repo.write("prd.json", &json!({"name": "bench", "userStories": jobs.iter().map(story).collect::<Value>()}).to_string());
                repo.write(".ralph-tui/config.toml", "autoCommit = true\n");
                let bun = peers()?
                    .join(format!("@oven/bun-{os}-{}/bin/bun", arch.replace("arm64", "aarch64")));
                format!(
                    "env AGENT_CHECKS={check} '{}' '{}' run --prd prd.json --agent claude --headless --no-setup --no-notify \
                     --delay 0 --iterations 0 --parallel {at_once} --direct-merge",
                    bun.display(),
                    peers()?.join(".bin/ralph-tui").display()
                )
            }
        })
    }
}
