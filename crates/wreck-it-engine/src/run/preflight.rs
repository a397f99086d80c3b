//! Everything that can be known before an agent is paid.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wreck_it_core::{
    CommitId, DEFAULT_AGENT, Problem, Refusal, Role, RunSetup, Runtime, Task, Team, text,
};
use wreck_it_host::git::{Committer, Repo, Settings};
use wreck_it_host::process::{self, Program};
use wreck_it_host::slot::imports_from_checkout;
use wreck_it_host::{files, is_ci};
use wreck_it_scheduler::default_jobs;
use wreck_it_store::Backlog;

use super::{Preview, runtimes, staffing};
use crate::Project;
use crate::check_room::CheckRoom;
use crate::guard::{is_code, shell};
use crate::install::is_manifest;
use crate::meter::Meter;
use crate::prompt::Prompts;
use crate::round::Round;
use crate::target::{Target, Upstream};
use crate::workshop::Workshop;

pub(super) async fn survey(
    project: &mut Project,
    team: Team,
    round: &Round,
) -> Result<(Workshop, Preview), Refusal> {
    let (backlog, order) = due(project, round).await?;
    let runtime = project.config.runtime.filter(|&runtime| runtime != Runtime::Local);
    let goal = round.goal_to_plan(&backlog);
    // Any task stands for those that the planner will write.
    let sample = Task::new("(any)".parse()?, "");
    let mut to_staff = Cow::from(&order);
    if let Some(goal) = &goal {
        to_staff
            .to_mut()
            .extend([goal.clone()].into_iter().chain((!round.only_plans).then(|| sample.clone())));
    }
    runtimes::vet(project, if round.only_plans { &[] } else { &to_staff })?;
    runtimes::refuse_other_branch(project, &backlog).await?;
    let elsewhere = runtimes::needed(project, &backlog, &order);
    let (profiles, meter) = staffing::hire(&team, &project.config, &to_staff, &elsewhere).await?;
    round.earlier.usage.into_iter().for_each(|usage| meter.carry_over(usage));
    let (shop, push) = equip(project, team, meter, round.branch.clone()).await?;
    let base = shop.target.base().await.map_err(Problem::from)?;
    let check = shop.project_check(&base).map_err(Problem::from)?;
    let agents = profiles.values().map(|profile| &profile.command);
    agents
        .chain([&shop.config.setup_command, &check])
        .flatten()
        .chain(order.iter().filter_map(Task::users_verify))
        .try_for_each(|command| vet_command(&shop, &base, command))?;

    let is_checked_here = runtime.is_none() && !round.only_plans && !to_staff.is_empty();
    if let Some(check) =
        check.as_ref().filter(|_| is_checked_here && shop.config.setup_command.is_none())
    {
        require_program(&shop, check).await?;
    }

    let described = profiles
        .into_iter()
        .map(|(name, profile)| (name, shop.secrets.redact(&profile.description)));
    let mut agents: BTreeMap<_, _> = described.collect();
    let setup = RunSetup {
        source: project.source.name.clone(),
        due: order.len(),
        branch: shop.target.name().to_owned(),
        base: Some(shop.target.home.clone()),
        runtime,
        state_branch: shop.sharing.as_ref().map(|sharing| sharing.branch.name.clone()),
        agent: agents
            .remove(runtime.map_or(DEFAULT_AGENT, Runtime::as_str))
            .unwrap_or_else(|| "none of these tasks needs the default one".to_owned()),
        check: check.map(|command| shop.secrets.redact(&command)),
        jobs: shop.config.jobs.map_or_else(|| default_jobs(backlog.plan()), usize::from),
        goal: goal.map(|goal| shop.secrets.redact(&text::headline(&goal.description, 200))),
        reflection_rounds: shop.helper_limit(Role::Critic, &sample, DEFAULT_AGENT),
        replan_threshold: shop.helper_limit(Role::Replanner, &sample, DEFAULT_AGENT),
        max_iterations: shop.config.iteration_limit(),
        max_cost: shop.meter.max_cost(),
        max_tokens: shop.config.max_tokens,
        max_time: shop.config.max_time,
        earlier: round.earlier,
        agent_timeout_seconds: shop.config.agent_time_limit().as_secs(),
        verify_timeout_seconds: shop.config.check_time_limit().as_secs(),
        agents,
        push,
    };
    let notices = [backlog.notes(), &notices(&shop)].concat();
    Ok((shop, Preview { setup, notices, order }))
}

/// The backlog, and its tasks in the order in which they would start.
async fn due(project: &mut Project, round: &Round) -> Result<(Backlog, Vec<Task>), Problem> {
    project.require_repository()?;
    if project.config.runtime.is_some_and(|runtime| runtime != Runtime::Local) {
        project.share().await?;
    }
    loop {
        let mut backlog =
            project.peek().map_err(|problem| project.staleness.clone().unwrap_or(problem))?;
        runtimes::refuse_overlap(project, &backlog)?;
        let order = order_of(&mut backlog, round)?;
        if project.sharing.is_some() || runtimes::needed(project, &backlog, &order).is_empty() {
            return Ok((backlog, order));
        }
        project.share().await?;
    }
}

/// `landing` is the branch to land on, if not the current one. Also gives the remote to push to.
pub(crate) async fn equip(
    project: &Project,
    team: Team,
    meter: Meter,
    landing: Option<String>,
) -> Result<(Workshop, Option<String>), Problem> {
    let ((repo, state), config) = (project.git()?, project.config.clone());
    if [&config.verify_command, &config.setup_command]
        .into_iter()
        .flatten()
        .any(|command| command.trim().is_empty())
    {
        return Err(Problem::new(
            "the verify or setup command is empty",
            "Give it a command, or leave it out.",
        ));
    }

    let ((), settings, branch) = tokio::try_join!(
        Repo::require_recent_git(&repo.root),
        Settings::read(repo),
        repo.current_branch()
    )?;
    let branch = branch_to_land_on(repo, branch).await?;
    let committer = Committer::prove(repo, &settings, is_ci()).await?;
    let push = if config.push == Some(true) {
        Some(repo.push_remote(&settings, &branch).await?)
    } else {
        None
    };
    let pool = project.pool(&settings, branch.clone()).await?;
    let shop = Workshop {
        target: Target::new(
            Arc::clone(repo),
            branch,
            landing,
            project
                .sharing
                .as_ref()
                .map(|it| Upstream { remote: it.remote.clone(), limit: config.check_time_limit() }),
        )
        .await?,
        sharing: project.sharing.clone(),
        state_folder: project.state_branch()?.dir,
        secrets: project.secrets_of(&pool),
        subfolder: project.subfolder()?,
        source: project.source.clone(),
        reserved: project.reserved()?,
        source_file: project.source.path.file_name().unwrap_or_default().to_owned(),
        prompts: Prompts::load(&project.work_dir)?,
        protect: project.protected()?,
        check_room: CheckRoom::new(config.verify_jobs.map_or(usize::MAX, usize::from)),
        repo: Arc::clone(repo),
        state: state.clone(),
        config,
        team,
        meter,
        committer,
        pool,
    };
    require_first_commit(&shop).await?;
    Ok((shop, push))
}

/// Fails if a shell command would not do in a slot what it does in the checkout.
pub(crate) fn vet_command(shop: &Workshop, base: &CommitId, command: &str) -> Result<(), Problem> {
    require_committed_scripts(shop, base, command)?;
    refuse_checkouts_python(shop, command)
}

/// `backlog` is a copy that records nothing.
pub(crate) fn order_of(backlog: &mut Backlog, round: &Round) -> Result<Vec<Task>, Problem> {
    round.only.iter().try_for_each(|id| backlog.plan().find(id).map(drop))?;
    Round::reopen_abandoned(backlog)?;
    let schedule = round.open(backlog)?;
    let tasks = backlog.plan().tasks();
    for (position, task) in tasks.iter().enumerate().filter(|&(task, _)| schedule.is_due(task)) {
        if let Some(feature) = task.unsupported() {
            let message = format!(
                "task \"{}\" has {feature}, which this version of wreck-it cannot run",
                task.id
            );
            let fix = "Take that out of the task, set its status to \"skipped\", or pick others with --only.";
            return Err(Problem::new(message, fix).at(backlog.place_of(position)));
        }
    }
    Ok(schedule.forecast().into_iter().map(|task| tasks[task].clone()).collect())
}

pub(crate) async fn branch_to_land_on(
    repo: &Repo,
    current: Option<String>,
) -> Result<String, Problem> {
    if let Some(operation) = repo.unfinished_operation() {
        let fix = format!(
            "Finish it with `git {operation} --continue`, or drop it with `git {operation} --abort`."
        );
        return Err(Problem::new(format!("a {operation} is in progress in the checkout"), fix));
    }
    let unmerged = text::list(repo.unmerged_files().await?.iter().map(|path| path.display()), 5);
    if !unmerged.is_empty() {
        let message = format!("the checkout has unresolved conflicts in {unmerged}");
        return Err(Problem::new(message, "Resolve them, and `git add` those files."));
    }
    current.ok_or_else(|| {
        Problem::new(
            "HEAD is detached, so there is no branch to land on",
            "Run `git switch -c NAME` first.",
        )
    })
}

/// Agents would otherwise start from nothing, and write the project anew.
async fn require_first_commit(shop: &Workshop) -> Result<(), Problem> {
    let is_the_projects = |path: &&PathBuf| {
        let is_folder =
            shop.repo.root.join(path).is_dir() && !path.to_string_lossy().starts_with('.');
        (is_folder || is_manifest(path) || is_code(path)) && !shop.is_given_to_agents(path)
    };
    match shop.pool.unseen().iter().find(is_the_projects) {
        Some(path) if shop.target.tip().await?.is_none() => Err(Problem::new(
            format!("nothing is committed yet, so agents would not see {}", path.display()),
            "Commit the project's files first.",
        )),
        _ => Ok(()),
    }
}

/// Fails if the first program of a check is missing. Only that one is sure to be needed before
/// anything could have installed it.
pub(crate) async fn require_program(shop: &Workshop, check: &str) -> Result<(), Problem> {
    let first = check.split("&&").map(str::trim).find(|step| !step.starts_with("cd "));
    let program = first.and_then(|step| step.split_whitespace().next()).unwrap_or_default();
    let is_a_name = program.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let is_in = |env| shop.repo.root.join(env).join("bin").join(program).exists();
    if !is_a_name || shop.pool.virtual_env().is_some_and(is_in) || process::find(program).is_some()
    {
        return Ok(());
    }
    // The shell also knows its own words, such as `if`.
    if Program::shell(r#"command -v "$0""#).args([program]).output().await?.status.success() {
        return Ok(());
    }
    Err(Problem::new(
        format!("`{}` needs {program}, which is not on PATH", shop.secrets.redact(check)),
        "Install it, or name another check with --verify-command.",
    ))
}

/// A script that exists only in the checkout would be missing from every slot.
fn require_committed_scripts(
    shop: &Workshop,
    base: &CommitId,
    command: &str,
) -> Result<(), Problem> {
    for script in shell::calls(command, &shop.subfolder).iter().filter_map(shell::Call::script) {
        let is_unseen = shop.pool.unseen().iter().any(|path| script.starts_with(path));
        if is_unseen
            && shop.repo.root.join(&script).is_file()
            && !shop.repo.tracks(base, &script)?
        {
            let absolute = files::resolve(&shop.repo.root.join(&script));
            return Err(Problem::new(
                format!(
                    "`{command}` runs {}, which is not committed, so agents and checks cannot see it",
                    script.display()
                ),
                format!("Commit it, or name it as {}.", absolute.display()),
            ));
        }
    }
    Ok(())
}

/// A slot's copy of an environment is found through `PATH`. The original would test the checkout.
fn refuse_checkouts_python(shop: &Workshop, command: &str) -> Result<(), Problem> {
    for call in shell::calls(command, &shop.subfolder) {
        let program = files::expand_home(call.program.replace("$HOME", "~").as_ref());
        let is_outside_slot =
            program.is_absolute() || shell::within(&call.folder, &call.program).is_none();
        if is_outside_slot
            && imports_from_checkout(
                &shop.repo.root.join(&call.folder).join(&program),
                &shop.repo.root,
            )
        {
            return Err(Problem::new(
                format!(
                    "{} would run the code in your checkout, and not the agent's",
                    call.program
                ),
                "Activate that virtual environment before the run, and name the program with no path.",
            ));
        }
    }
    Ok(())
}

fn notices(shop: &Workshop) -> Vec<String> {
    let mut notices = Vec::new();
    let unseen = shop.pool.unseen().iter().filter(|path| !shop.is_given_to_agents(path));
    let unseen = text::list(unseen.map(|path| path.display()), 5);
    if !unseen.is_empty() {
        notices.push(format!(
            "Agents will not see your uncommitted work in {unseen}. It stays as it is."
        ));
    }
    if shop.sharing.is_none() && shop.source.path.starts_with(&shop.state_folder) {
        notices.push("These tasks are from the state branch, but with no --push this run's record stays on this machine, and CI would do them again.".to_owned());
    }
    if shop.prompts.forbids_free_rein() {
        notices.push("The constitution turns YOLO mode off, but no agent can ask for permission here. The first lines say what each can reach.".to_owned());
    }
    if shop.target.is_on_side() {
        let Target { branch, side_branch, .. } = &shop.target;
        notices
            .push(format!("{side_branch} is not merged into {branch} yet, so work goes on there."));
    }
    notices
}
