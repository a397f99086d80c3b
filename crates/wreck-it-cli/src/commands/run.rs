//! `wreck-it run`

use std::num::NonZeroUsize;

use wreck_it_core::{Config, Problem, TaskId};
use wreck_it_engine::{Ending, Listener, Preview, Run, Scope};
use wreck_it_host::signals;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::goal::Goal;
use crate::settings::Settings;
use crate::view::{self, Format, Log, Terminal, Tone};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    goal: Goal,

    /// Print plain lines, even on a terminal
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

    /// Show the order, the agent and the checks, and change nothing
    #[arg(long, conflicts_with = "log_format")]
    dry_run: bool,

    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

impl Args {
    fn over(&self, file: Config) -> Config {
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
    let mut project = args.place.open().await?;
    project.require_repository()?;
    project.config = args.over(project.config.clone());
    if !args.dry_run {
        project.repair_checkout().await?;
    }
    let team = args.settings.apply(&mut project.config);
    let scope = Scope { only: args.only, goal: args.goal.read()?, only_plans: false };
    let run = Run::prepare(project, team, scope).await?;
    if args.dry_run {
        preview(run.preview());
        return Ok(Exit::DONE);
    }
    watch(run, &args.place, args.log_format, args.headless).await
}

/// Carries out a run with its log and closing summary.
pub(super) async fn watch(run: Run, place: &Place, format: Format, plain: bool) -> Outcome {
    let mut log = Log { terminal: Terminal::stdout().plain_if(plain), format };
    let ending = carry_out(run, Box::new(move |entry| log.write(entry))).await?;
    let mut terminal = if format == Format::Json {
        Terminal::stderr()
    } else {
        Terminal::stdout().plain_if(plain)
    };
    view::summary(&mut terminal, &ending, place);
    Ok(Exit::of(&ending))
}

pub(super) async fn carry_out(run: Run, listener: Listener) -> Result<Ending, Problem> {
    let interruption = signals::interruption().map_err(|error| {
        Problem::new(format!("cannot listen for signals: {error}"), "Run it again.")
    })?;
    run.execute(listener, interruption).await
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
