//! One file for each command.

mod answer;
mod attach;
mod clean;
mod completions;
mod demo;
mod doctor;
mod export_gastown;
mod export_openclaw;
mod generate;
mod graph;
mod init;
mod install;
mod mcp;
mod merge;
mod plan;
mod provenance;
mod report;
mod retry;
mod run;
mod show;
mod status;
mod stop;
mod tasks;
mod template;
mod unstuck;

use crate::exit::Outcome;

/// Works through a backlog with coding agents, and lands only what it has itself verified.
#[derive(Debug, clap::Parser)]
#[command(name = "wreck-it", version, max_term_width = 100)]
pub(crate) enum Cli {
    /// Watch the real loop on a sample repository, with a scripted agent and no key
    Demo(demo::Args),
    /// Write a task file with three sample tasks, or a first spec
    Init(Box<init::Args>),
    /// Check git, the settings, the tasks, the agents and the check, and say how to fix each
    Doctor(Box<doctor::Args>),
    /// Have an agent turn a goal into tasks, for you to read before a run
    Plan(Box<plan::Args>),
    /// Work through the task file
    Run(Box<run::Args>),
    /// Say what is done, what is running and what is stuck
    Status(status::Args),
    /// Watch and steer a run that is going elsewhere
    Attach(attach::Args),
    /// End the run once the attempts in flight have finished
    Stop(stop::Args),
    /// List, add, mark, validate or convert tasks
    Tasks(Box<tasks::Args>),
    /// Answer an agent's question, so that its task can go on
    Answer(answer::Args),
    /// Give tasks fresh attempts
    Retry(retry::Args),
    /// Show each attempt at a task: prompt, transcript, diff and check output
    Show(show::Args),
    /// Print the audit record of each attempt at a task
    Provenance(provenance::Args),
    /// Write an HTML report: totals, failures, a timeline and the dependency graph
    Report(report::Args),
    /// Print the dependency graph, for Mermaid or Graphviz
    Graph(graph::Args),
    /// Export the tasks and their provenance as one JSON document
    ExportOpenclaw(export_openclaw::Args),
    /// Export the open tasks as a Beads graph, for `bd create --graph`
    ExportGastown(export_gastown::Args),
    /// List or apply ready-made sets of ralphs
    Template(template::Args),
    /// Set up four ralphs, and the GitHub workflows that run them
    Install(install::Args),
    /// Ask GitHub's cloud agent to mend failing checks, on pull requests and on the default branch
    Unstuck(unstuck::Args),
    /// Resolve the conflicts of open pull requests
    Merge(Box<merge::Args>),
    /// Serve the backlog to an MCP client, on stdin and stdout
    Mcp(Box<mcp::Args>),
    /// Remove this checkout's slots, and the build caches in them
    Clean(clean::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
    #[command(hide = true)]
    Generate(generate::Args),
}

impl Cli {
    pub(crate) async fn execute(self) -> Outcome {
        match self {
            Self::Demo(args) => demo::execute(args).await,
            Self::Init(args) => init::execute(*args).await,
            Self::Doctor(args) => doctor::execute(*args).await,
            Self::Plan(args) => plan::execute(*args).await,
            Self::Answer(args) => answer::execute(args).await,
            Self::Run(args) => run::execute(*args).await,
            Self::Status(args) => status::execute(args).await,
            Self::Stop(args) => stop::execute(args).await,
            Self::Tasks(args) => tasks::execute(*args).await,
            Self::Retry(args) => retry::execute(args).await,
            Self::Show(args) => show::execute(args).await,
            Self::Attach(args) => attach::execute(args).await,
            Self::Provenance(args) => provenance::execute(args).await,
            Self::Report(args) => report::execute(args).await,
            Self::Graph(args) => graph::execute(args).await,
            Self::ExportOpenclaw(args) => export_openclaw::execute(args).await,
            Self::ExportGastown(args) => export_gastown::execute(args).await,
            Self::Template(args) => template::execute(args).await,
            Self::Install(args) => install::execute(args).await,
            Self::Unstuck(args) => unstuck::execute(args).await,
            Self::Merge(args) => merge::execute(*args).await,
            Self::Mcp(args) => mcp::execute(*args).await,
            Self::Completions(args) => completions::execute(args),
            Self::Generate(args) => generate::execute(args),
            Self::Clean(args) => clean::execute(args).await,
        }
    }
}
