//! `wreck-it run`

use std::num::NonZeroUsize;

use futures_util::future::join_all;
use tokio::sync::Mutex;
use wreck_it_core::{Chore, Config, Problem, TaskId};
use wreck_it_engine::{Preview, Project, Scope};
use wreck_it_report::Notifier;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome, Refusal};
use crate::github::{self, JobReport, Proposal};
use crate::goal::Goal;
use crate::settings::Settings;
use crate::supervise::{self, Showing};
use crate::templates;
use crate::view::{self, Format, Terminal, Tone};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    goal: Goal,

    /// Print plain lines, and do not take the terminal over
    #[arg(long)]
    headless: bool,

    #[command(flatten)]
    settings: Settings,

    /// The most attempts that this run may make; 0 is unlimited [default: 100]
    #[arg(long, value_name = "N", env = "WRECK_IT_MAX_ITERATIONS")]
    max_iterations: Option<u64>,

    /// The most verdicts that a critic gives in one attempt; 0 is off [default: 2]
    #[arg(long, value_name = "N", env = "WRECK_IT_REFLECTION_ROUNDS")]
    reflection_rounds: Option<u32>,

    /// The failures after which a task is re-planned; 0 is off [default: 2]
    #[arg(long, value_name = "N", env = "WRECK_IT_REPLAN_THRESHOLD")]
    replan_threshold: Option<u32>,

    /// How many agents work at once [default: 4 if tasks have dependencies or phases, else 1]
    #[arg(short, long, value_name = "N", env = "WRECK_IT_JOBS")]
    jobs: Option<NonZeroUsize>,

    /// How many checks run at once. Use 1 if they share a port or a database [default: no limit]
    #[arg(long, value_name = "N", env = "WRECK_IT_VERIFY_JOBS")]
    verify_jobs: Option<NonZeroUsize>,

    /// Start a task while what it depends on is still being checked. It is redone if that fails
    #[arg(long)]
    speculate: bool,

    /// Run only this task or epic. May be repeated
    #[arg(long, value_name = "ID", conflicts_with = "Goal", value_parser = word::<TaskId>)]
    only: Vec<TaskId>,

    /// Push the branch as work lands, never by force
    #[arg(long)]
    push: bool,

    /// Land the work on a branch of its own, push that, and open one pull request for it
    #[arg(long)]
    pr: bool,

    /// Keep looking at work that is done elsewhere until it is all over, in place of one look
    #[arg(long)]
    watch: bool,

    /// POST each change of a task's status to this URL. May be repeated
    #[arg(long, value_name = "URL", env = "WRECK_IT_NOTIFY_WEBHOOK", hide_env_values = true)]
    notify_webhook: Vec<String>,

    /// Show the order, the agent and the checks, and change nothing
    #[arg(long, conflicts_with = "log_format")]
    dry_run: bool,

    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

impl Args {
    fn over(&self, mut file: Config) -> Config {
        // An unset secret in CI is an empty variable.
        for url in self.notify_webhook.iter().filter(|url| !url.is_empty()) {
            if !file.notify_webhooks.contains(url) {
                file.notify_webhooks.push(url.clone());
            }
        }
        Config {
            max_iterations: self.max_iterations.or(file.max_iterations),
            reflection_rounds: self.reflection_rounds.or(file.reflection_rounds),
            replan_threshold: self.replan_threshold.or(file.replan_threshold),
            jobs: self.jobs.or(file.jobs),
            verify_jobs: self.verify_jobs.or(file.verify_jobs),
            speculate: self.speculate.then_some(true).or(file.speculate),
            push: (self.push || self.pr).then_some(true).or(file.push),
            ..file
        }
    }
}

pub(crate) async fn execute(args: Args) -> Outcome {
    let report = Mutex::new(JobReport::default());
    let mut worst = Exit::DONE;
    if args.place.ralph.as_deref() == Some("all") {
        let places = every_ralph(&args).await?;
        // One ralph's fault does not keep the others from their turn.
        let run =
            async |place| run(&args, place, true, &report).await.unwrap_or_else(Refusal::report);
        if args.watch {
            worst = join_all(places.iter().map(run)).await.into_iter().fold(worst, Exit::max);
        } else {
            for place in &places {
                worst = if worst.is_interruption() { worst } else { worst.max(run(place).await) };
            }
        }
    } else {
        worst = run(&args, &args.place, args.headless, &report).await?;
    }
    if wreck_it_host::is_github_actions() && !args.dry_run {
        report.into_inner().publish()?;
    }
    Ok(worst)
}

async fn every_ralph(args: &Args) -> Result<Vec<Place>, Problem> {
    let config = Place { ralph: None, ..args.place.clone() }.open_quietly(false).await?.config;
    if config.ralphs.is_empty() {
        config.ralph("all")?;
    } else if args.goal.read()?.is_some() || !args.only.is_empty() || args.place.task_file.is_some()
    {
        return Err(Problem::new(
            "a goal, a task or a task file is for one ralph",
            "Name that with --ralph.",
        ));
    }
    Ok(config
        .ralphs
        .into_iter()
        .map(|ralph| Place { ralph: Some(ralph.name), ..args.place.clone() })
        .collect())
}

/// The project as the flags have it, with its state where a later job will find it.
async fn open(args: &Args, place: &Place, has_goal: bool) -> Result<Project, Refusal> {
    // A goal's tasks are not mixed into another tool's plan that merely happens to be there.
    let mut project = place.open_quietly(has_goal).await?;
    project.config = args.over(project.config.clone());
    let is_for_others = wreck_it_host::is_ci() || project.has_tasks_from_state_branch();
    if wreck_it_host::is_github_actions()
        || place.choice().state_branch.is_some()
        || is_for_others && project.config.push == Some(true)
    {
        project.share().await?;
    }
    Ok(project)
}

async fn run(args: &Args, place: &Place, is_headless: bool, report: &Mutex<JobReport>) -> Outcome {
    let goal = args.goal.read()?;
    let has_goal = goal.is_some();
    let mut project = open(args, place, has_goal).await?;
    if let Some(name) = &place.ralph
        && let Some(text) = templates::seed_for(&project, name).await?
    {
        if args.dry_run {
            Terminal::stdout().line("This ralph would first get its task file from its template.");
            return Ok(Exit::DONE);
        }
        project.seed(text).await?;
    }
    let ralph = place.ralph.as_ref().map(|name| project.config.ralph(name).cloned()).transpose()?;
    match ralph.and_then(|ralph| Some((ralph.command?, ralph.backend))) {
        Some((chore, _)) if args.dry_run => {
            Terminal::stdout().line(&format!("This ralph would run `wreck-it {chore}`."));
            return Ok(Exit::DONE);
        }
        Some((Chore::Unstuck, _)) => return super::unstuck::mend(&project).await,
        Some((Chore::Merge, backend)) => {
            return super::merge::resolve(project, args.settings.clone(), backend).await;
        }
        None => Place::announce(&project),
    }
    let is_a_workflows = args.headless && !args.pr;
    let settings = if is_a_workflows {
        args.settings.clone().for_a_workflow(&project.config)
    } else {
        args.settings.clone()
    };
    let proposal = if args.pr { Some(Proposal::prepare(&project).await?) } else { None };
    let branch = proposal.as_ref().map(|proposal| proposal.branch.clone());
    let scope =
        Scope { only: args.only.clone(), goal, branch, watches: args.watch, ..Scope::default() };
    let notifier = Some(Notifier::start(&mut project, supervise::warn)?);
    let tracker = github::track(&mut project).await?;
    let herald = project.herald.clone();
    let run = supervise::prepare(project, &settings, scope.clone(), args.dry_run).await?;
    if args.dry_run {
        preview(run.preview());
        return Ok(Exit::DONE);
    }
    let again = async |earlier| {
        let mut project = open(args, place, has_goal).await?;
        project.herald = herald.clone();
        supervise::prepare(project, &settings, Scope { earlier, ..scope.clone() }, false).await
    };
    let project = run.project().clone();
    let ending =
        Showing { place, format: args.log_format, is_headless, notifier }.show(run, again).await?;
    if let Some(tracker) = tracker {
        tracker.flush().await;
    }
    if wreck_it_host::is_github_actions() {
        report.lock().await.add(&project, &ending).await?;
    }
    if let Some(proposal) = proposal
        && let Some(url) = proposal.open(&ending).await?
    {
        Terminal::stderr().line(&format!("The pull request: {url}"));
    }
    Ok(Exit::of(&ending))
}

fn preview(Preview { setup, notices, order }: &Preview) {
    let mut terminal = Terminal::stdout();
    view::setup(&mut terminal, setup);
    notices.iter().for_each(|notice| terminal.line(&format!("note: {notice}")));
    if !order.is_empty() {
        terminal.styled(Tone::Heading, "Order:");
    }
    view::order(&mut terminal, order);
    terminal.line("This was a dry run. Nothing was changed.");
}
