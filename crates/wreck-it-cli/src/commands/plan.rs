//! `wreck-it plan`

use std::path::PathBuf;

use wreck_it_core::{Problem, Runtime, StopReason, Task, text};
use wreck_it_engine::{PLAN_FILE, Run, SPECS_FOLDER, Scope};

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::goal::Goal;
use crate::settings::Settings;
use crate::view::{self, Format, Log, Terminal, Tone};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    goal: Goal,

    /// Compare the open specs with the code, and write what is missing to IMPLEMENTATION_PLAN.md
    #[arg(long, conflicts_with = "Goal")]
    specs: bool,

    /// The task file to add to, or to make, relative to the work directory [default: tasks.json]
    #[arg(short, long, value_name = "FILE", alias = "task-file", short_alias = 't')]
    output: Option<PathBuf>,

    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<PathBuf>,

    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn execute(Args { goal, specs, output, work_dir, settings }: Args) -> Outcome {
    let mut place = Place { task_file: output, work_dir, ..Place::default() };
    let mut to_run = place.clone();
    let goal = if specs {
        let specs = Place { task_file: Some(SPECS_FOLDER.into()), ..place.clone() };
        let goal = specs.open().await?.goal_of_specs()?;
        if place.task_file.is_none() {
            (place.task_file, to_run) = (Some(PLAN_FILE.into()), specs);
        }
        goal
    } else {
        let fix = "Give one with --goal or --goal-file, or plan the specs with --specs.";
        goal.read()?.ok_or_else(|| Problem::new("there is no goal to plan", fix))?
    };
    let mut project = place.open_quietly(true).await?;
    let (team, name) = (settings.apply(&mut project), project.source_name().to_owned());
    if project.config.runtime.is_some_and(|runtime| runtime != Runtime::Local) {
        let fix =
            "Add --runtime local, or have the agent there plan it with `wreck-it run --goal`.";
        return Err(Problem::new("`plan` needs an agent on this machine", fix).into());
    }
    // Planning lands nothing.
    project.config.push = None;
    let run = Run::prepare(
        project,
        team,
        Scope { goal: Some(goal), only_plans: true, ..Scope::default() },
    )
    .await?;

    let (mut terminal, setup) = (Terminal::stdout(), &run.preview().setup);
    let is_new = setup.goal.is_some();
    if is_new {
        setup
            .agents
            .iter()
            .for_each(|(name, agent)| terminal.line(&format!("Agent {name}: {agent}")));
        terminal.line(&format!("Planning. The default agent: {}", setup.agent));
    }
    terminal.flush();
    let mut log = Log { terminal: Terminal::stdout(), format: Format::Text };
    let ending = run
        .execute(
            Box::new(move |entry, _, _| log.write_trouble(entry)),
            crate::supervise::interruption()?,
        )
        .await?;
    if ending.reason != StopReason::Finished {
        view::stop(&mut terminal, &ending);
        return Ok(Exit::of(&ending));
    }

    let tasks: Vec<&Task> =
        ending.planned.iter().filter_map(|id| Some(ending.overview.task(id)?.task)).collect();
    let count = text::count(tasks.len(), "task");
    let heading = if is_new {
        format!("Added {count} to {name}:")
    } else {
        format!("This goal was planned before. {name} has its {count}:")
    };
    terminal.styled(Tone::Heading, &heading);
    view::order(&mut terminal, tasks);
    ending
        .spent
        .usage
        .inspect(|&usage| terminal.line(&format!("Spent: {}.", view::spending(usage))));
    view::advice(
        &mut terminal,
        &[(to_run.suggest("run", None), "do the work, once you have read the tasks")],
    );
    Ok(Exit::DONE)
}
