//! The questions that come before a run, each asked by itself so that one fault hides no other.

use std::collections::BTreeSet;
use std::path::Path;

use wreck_it_core::{Config, DEFAULT_AGENT, Problem, Refusal, Task, Team, text};
use wreck_it_host::git::{Committer, Repo, Settings};
use wreck_it_host::is_ci;
use wreck_it_store::{Choice, config};

use crate::Project;
use crate::round::Round;
use crate::run::{preflight, runtimes, staffing};
use crate::workshop::Workshop;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub subject: String,
    /// What was found, or what is wrong with it.
    pub result: Result<String, Refusal>,
    /// Whether a fault here would keep a run from starting, or from landing anything.
    pub is_vital: bool,
}

impl Finding {
    fn of(subject: &str, result: Result<String, Problem>) -> Self {
        Self { subject: subject.to_owned(), result: result.map_err(Refusal::Input), is_vital: true }
    }
}

/// Looks at all that a run needs, and changes nothing. No model is called and no check is run.
/// `staff` lays the caller's settings over the file's, and gives the agents.
pub async fn examine(
    work_dir: &Path,
    choice: Choice,
    staff: impl FnOnce(&mut Project) -> Team,
) -> Result<Vec<Finding>, Problem> {
    let mut settings = Ok(format!("no {}, so the defaults apply", config::PATH));
    let load = |dir: &Path| {
        let loaded = config::load(dir).map_err(Problem::from);
        if loaded.is_err() || dir.join(config::PATH).exists() {
            settings = loaded.clone().map(|_| config::PATH.to_owned());
        }
        Ok(loaded.unwrap_or_default())
    };
    let mut project = Project::open_with(work_dir, choice, load).await?;
    let team = staff(&mut project);

    let mut findings = vec![Finding::of("git", branch(&project).await)];
    if let Ok((repo, _)) = project.git() {
        findings.push(Finding::of("identity", identity(repo).await));
    }
    let has_git = findings.iter().all(|finding| finding.result.is_ok());
    let settings = settings
        .and_then(|found| staffing::check_names(&team, &project.config, &[]).map(|()| found));
    findings.push(Finding::of("config", settings));
    let due = due_tasks(&project, &team);
    let in_source = |due: &Vec<Task>| {
        format!("{} to do in {}", text::count(due.len(), "task"), project.source_name())
    };
    findings.push(Finding::of("tasks", due.as_ref().map(in_source).map_err(Problem::clone)));
    let due = due.unwrap_or_default();
    let elsewhere = runtimes::elsewhere(&project.config, &due, []);
    for &runtime in &elsewhere {
        let found =
            async { team.executor(runtime)?.profile().await.map(|profile| profile.description) };
        findings.push(Finding {
            subject: runtime.to_string(),
            result: found.await,
            is_vital: true,
        });
    }

    let needed = staffing::needed(&project.config, &due);
    let meter = staffing::meter_for(&team, &project.config, &needed).await;
    let named =
        project.config.agents.keys().map(String::as_str).filter(|&name| name != DEFAULT_AGENT);
    let others: BTreeSet<_> =
        named.chain(needed.iter().copied().filter(|&name| name != DEFAULT_AGENT)).collect();
    let mut agent_commands = Vec::new();
    for name in [DEFAULT_AGENT].into_iter().chain(others) {
        let profile = staffing::admit(&team, &meter, name).await;
        agent_commands.extend(profile.iter().filter_map(|it| it.command.clone()));
        findings.push(Finding {
            subject: if name == DEFAULT_AGENT {
                "agent".to_owned()
            } else {
                format!("agent {name}")
            },
            result: profile.map(|profile| profile.description),
            is_vital: needed.contains(name)
                || due.is_empty() && elsewhere.is_empty() && name == DEFAULT_AGENT,
        });
    }
    if has_git {
        findings.push(match preflight::equip(&project, team, meter, None).await {
            Ok((shop, _)) => check(&shop, &due, &agent_commands)
                .await
                .unwrap_or_else(|problem| Finding::of("check", Err(problem))),
            Err(problem) => Finding::of("settings", Err(problem)),
        });
    }
    Ok(findings)
}

async fn branch(project: &Project) -> Result<String, Problem> {
    let (repo, _) = project.git()?;
    Repo::require_recent_git(&repo.root).await?;
    let branch = preflight::branch_to_land_on(repo, repo.current_branch().await?).await?;
    Ok(format!("work lands on {branch} in {}", repo.root.display()))
}

async fn identity(repo: &Repo) -> Result<String, Problem> {
    Ok(Committer::prove(repo, &Settings::read(repo).await?, is_ci()).await?.to_string())
}

fn due_tasks(project: &Project, team: &Team) -> Result<Vec<Task>, Problem> {
    let due = preflight::order_of(&mut project.peek()?, &Round::default())?;
    staffing::check_names(
        team,
        &Config { runtime: project.config.runtime, ..Config::default() },
        &due,
    )?;
    Ok(due)
}

async fn check(
    shop: &Workshop,
    due: &[Task],
    agent_commands: &[String],
) -> Result<Finding, Problem> {
    let base = shop.target.base().await?;
    let check = shop.project_check(&base)?;
    let own = due.iter().filter_map(Task::users_verify);
    for command in check
        .iter()
        .chain(&shop.config.setup_command)
        .chain(own)
        .chain(agent_commands)
        .collect::<BTreeSet<_>>()
    {
        preflight::vet_command(shop, &base, command)?;
    }
    let Some(check) = check else {
        let problem = Problem::new(
            "none found, so work lands unverified",
            "Name one with --verify-command, or verify_command in .wreck-it/config.toml.",
        );
        return Ok(Finding { is_vital: false, ..Finding::of("check", Err(problem)) });
    };
    let found =
        preflight::require_program(shop, &check).await.map(|()| shop.secrets.redact(&check));
    Ok(Finding { is_vital: shop.config.setup_command.is_none(), ..Finding::of("check", found) })
}
