//! A run's events as lines.

use wreck_it_core::{CheckKind, Entry, Event, RunSetup, Seconds, TaskId, text};

use super::{Terminal, Tone, local};

/// How many lines of a failure's output go into the log.
const FAILURE_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Lines for a person
    Text,
    /// One event a line. The closing summary goes to stderr
    Json,
}

pub(crate) struct Log {
    pub(crate) terminal: Terminal,
    pub(crate) format: Format,
}

impl Log {
    pub(crate) fn write(&mut self, entry: &Entry) {
        match self.format {
            Format::Text => self.write_text(entry),
            Format::Json => self.terminal.json(entry, false),
        }
        self.terminal.flush();
    }

    fn write_text(&mut self, Entry { at, event }: &Entry) {
        let mut say = |tone, text: String| {
            self.terminal.styled(tone, &format!("{}  {text}", local(*at, "%H:%M:%S")))
        };
        let mut about = |task: &TaskId, tone, text: String| say(tone, format!("[{task}] {text}"));
        match event {
            Event::RunStarted(run) => setup(&mut self.terminal, run),
            Event::AttemptStarted { task, number, allowed, agent, .. } => {
                let name = agent.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
                about(
                    task,
                    Tone::Plain,
                    format!("agent{name} started, attempt {number} of {allowed}"),
                );
            }
            Event::CheckStarted { task, kind, command, .. } => {
                let doing = match kind {
                    CheckKind::Setup => "installing",
                    CheckKind::Project | CheckKind::Task => "checking",
                    CheckKind::Base => "checking the branch without this change",
                };
                about(task, Tone::Plain, format!("{doing}: {}", text::headline(command, 100)));
            }
            Event::TaskCompleted { task, completion, .. } => {
                about(task, Tone::Good, super::completion(completion))
            }
            Event::AttemptEnded { task, setback, .. } => {
                let (tone, verdict) = if setback.kind.is_failure() {
                    (Tone::Bad, "attempt failed")
                } else {
                    (Tone::Plain, "attempt not counted")
                };
                about(task, tone, format!("{verdict}: {}", setback.reason));
                let lines: Vec<_> =
                    setback.detail.lines().filter(|line| !line.trim().is_empty()).collect();
                let ending = &lines[lines.len().saturating_sub(FAILURE_LINES)..];
                let shortened: Vec<String> =
                    ending.iter().map(|line| line.chars().take(240).collect()).collect();
                self.terminal.quotation(&shortened.join("\n"));
            }
            Event::TaskFailed { task } => {
                about(task, Tone::Bad, "failed: no attempts are left".to_owned())
            }
            Event::StatusSet { task, status } => {
                about(task, Tone::Plain, format!("set to {status} by hand"))
            }
            Event::Waiting { until, reason, agent, fallback } => {
                let what = match (agent, fallback) {
                    (_, Some(fallback)) => format!("agent {fallback} stands in"),
                    (Some(agent), None) => format!("agent {agent} is waiting"),
                    (None, None) => "waiting".to_owned(),
                };
                say(
                    Tone::Plain,
                    format!("{what} until {}: {reason}", local(*until, "%a %b %-d %H:%M:%S %Z")),
                );
            }
            Event::Notice { text } => say(Tone::Plain, format!("note: {text}")),
            Event::SourceRead { .. }
            | Event::SourceWritten { .. }
            | Event::TaskReopened { .. }
            | Event::AgentSpent { .. }
            | Event::AgentFinished { .. }
            | Event::CandidateReady { .. }
            | Event::CheckFinished { .. }
            | Event::LandingStarted { .. }
            | Event::RunEnded { .. } => {}
        }
    }
}

/// The first lines of a run.
pub(crate) fn setup(terminal: &mut Terminal, run: &RunSetup) {
    let pushing =
        run.push.as_ref().map(|remote| format!(" and pushing to {remote}")).unwrap_or_default();
    let heading = format!(
        "{} to do from {}, landing on {}{pushing}",
        text::count(run.due, "task"),
        run.source,
        run.branch
    );
    terminal.styled(Tone::Heading, &heading);
    let no_check = "none found; without one, work lands unverified (see --verify-command)";
    let attempts = run.max_iterations.map_or_else(
        || "no limit on attempts".to_owned(),
        |limit| text::count(limit as usize, "attempt"),
    );
    let budget = [
        run.max_cost.map(|it| it.to_string()),
        run.max_tokens.map(|it| it.to_string()),
        run.max_time.map(|it| it.to_string()),
    ];
    let budget: Vec<_> = budget.into_iter().flatten().chain([attempts]).collect();
    let limits = format!(
        "{}; {} for each agent, {} for each check",
        budget.join(", "),
        Seconds(run.agent_timeout_seconds),
        Seconds(run.verify_timeout_seconds)
    );
    let mut row = |label: &str, value: &str| terminal.line(&format!("  {label:8} {value}"));
    row("runtime", "local");
    row("agent", &run.agent);
    run.agents.iter().for_each(|(name, agent)| row("", &format!("{name}: {agent}")));
    row("check", run.check.as_deref().unwrap_or(no_check));
    row("jobs", &run.jobs.to_string());
    row("limits", &limits);
    terminal.line("");
}
