//! `wreck-it run`

use std::num::NonZeroUsize;

use wreck_it_core::{Config, Problem, TaskId, text};
use wreck_it_engine::{Preview, Run};
use wreck_it_host::signals;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::settings::Settings;
use crate::view::{self, Format, Log, Terminal, Tone};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// Print plain lines, even on a terminal
    #[arg(long)]
    headless: bool,

    #[command(flatten)]
    settings: Settings,

    /// The most attempts that this run may make; 0 is unlimited [default: 100]
    #[arg(long, value_name = "N", env = "WRECK_IT_MAX_ITERATIONS")]
    max_iterations: Option<u64>,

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
    #[arg(long, value_name = "ID", value_parser = word::<TaskId>)]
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
    let run = Run::prepare(project, team, args.only).await?;
    if args.dry_run {
        preview(run.preview());
        return Ok(Exit::DONE);
    }
    watch(run, &args.place, args.log_format, args.headless).await
}

/// Carries out a run with its log and closing summary.
pub(super) async fn watch(run: Run, place: &Place, format: Format, plain: bool) -> Outcome {
    let interruption = signals::interruption().map_err(|error| {
        Problem::new(format!("cannot listen for signals: {error}"), "Run it again.")
    })?;
    let mut log = Log { terminal: Terminal::stdout().plain_if(plain), format };
    let ending = run.execute(Box::new(move |entry| log.write(entry)), interruption).await?;
    let mut terminal = if format == Format::Json {
        Terminal::stderr()
    } else {
        Terminal::stdout().plain_if(plain)
    };
    view::summary(&mut terminal, &ending, place);
    Ok(Exit::of(&ending))
}

fn preview(Preview { setup, notices, order }: &Preview) {
    let mut terminal = Terminal::stdout();
    view::setup(&mut terminal, setup);
    notices.iter().for_each(|notice| terminal.line(&format!("note: {notice}")));
    if !order.is_empty() {
        terminal.styled(Tone::Heading, "Order:");
    }
    for (number, task) in (1..).zip(order) {
        terminal.line(&format!(
            "{number:4}. [{}] {}",
            task.id,
            text::headline(&task.description, 70)
        ));
        if !task.depends_on.is_empty() {
            terminal.line(&format!("        after {}", text::list(&task.depends_on, 8)));
        }
        if let Some(verify) = &task.verify {
            terminal.line(&format!("        also checked by {verify}"));
        }
    }
    terminal.line("This was a dry run. Nothing was changed.");
}
