//! `wreck-it run`

use std::num::NonZeroUsize;

use wreck_it_core::{Config, TaskId};
use wreck_it_engine::{Preview, Project, Scope};
use wreck_it_report::Notifier;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::goal::Goal;
use crate::settings::Settings;
use crate::supervise::{self, Showing};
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
            push: self.push.then_some(true).or(file.push),
            ..file
        }
    }
}

pub(crate) async fn execute(args: Args) -> Outcome {
    let scope = Scope { only: args.only.clone(), goal: args.goal.read()?, ..Scope::default() };
    let configured = |mut project: Project| {
        project.config = args.over(project.config.clone());
        project
    };
    // A goal's tasks are not mixed into another tool's plan that merely happens to be there.
    let open = async || args.place.open_quietly(scope.goal.is_some()).await.map(configured);
    let mut project =
        if scope.goal.is_some() { open().await? } else { configured(args.place.open().await?) };
    let notifier = Some(Notifier::start(&mut project, supervise::warn)?);
    let herald = project.herald.clone();
    let run = supervise::prepare(project, &args.settings, scope.clone(), args.dry_run).await?;
    if args.dry_run {
        preview(run.preview());
        return Ok(Exit::DONE);
    }
    let again = async |earlier| {
        let mut project = open().await?;
        project.herald = herald.clone();
        supervise::prepare(project, &args.settings, Scope { earlier, ..scope.clone() }, false).await
    };
    Showing { place: &args.place, format: args.log_format, is_headless: args.headless, notifier }
        .show(run, again)
        .await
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
