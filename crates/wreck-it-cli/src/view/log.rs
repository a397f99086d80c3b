//! A run's events as lines.

use wreck_it_core::{
    CheckKind, Entry, Event, Role, RunSetup, Seconds, Setback, SetbackKind, TaskId, text,
};

use super::{Terminal, Tone, local};

/// How many lines of a failure's output, or of other details, go into the log.
const DETAIL_LINES: usize = 12;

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

    /// Only what a person who is waiting for a plan needs to hear.
    pub(crate) fn write_trouble(&mut self, entry: &Entry) {
        if matches!(entry.event, Event::Waiting { .. } | Event::Notice { .. }) {
            self.write(entry);
        }
    }

    fn write_text(&mut self, Entry { at, event }: &Entry) {
        if let Event::RunStarted(run) = event {
            return setup(&mut self.terminal, run);
        }
        let Some((task, tone, text)) = line(event) else { return };
        let task = task.map(|task| format!("[{task}] ")).unwrap_or_default();
        self.terminal.styled(tone, &format!("{}  {task}{text}", local(*at, "%H:%M:%S")));
        let details = details(event);
        let lines: Vec<_> = details.lines().filter(|line| !line.trim().is_empty()).collect();
        let ending = &lines[lines.len().saturating_sub(DETAIL_LINES)..];
        let shortened: Vec<String> =
            ending.iter().map(|line| line.chars().take(240).collect()).collect();
        self.terminal.quotation(&shortened.join("\n"));
    }
}

/// The task that an event is about and what to say of it, unless it is too small to mention.
fn line(event: &Event) -> Option<(Option<&TaskId>, Tone, String)> {
    let called =
        |agent: &Option<String>| agent.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let (task, tone, text) = match event {
        Event::AttemptStarted {
            task,
            role: Some(role @ (Role::Planner | Role::Replanner)),
            agent,
            ..
        }
        | Event::AgentStarted { task, role, agent, .. } => {
            (task, Tone::Plain, format!("{role}{} started", called(agent)))
        }
        Event::AttemptStarted { role: Some(Role::SecurityGate), .. } => return None,
        Event::AttemptStarted { task, number, allowed, agent, .. } => (
            task,
            Tone::Plain,
            format!("agent{} started, attempt {number} of {allowed}", called(agent)),
        ),
        Event::Reviewed { task, role, verdict, .. } => (
            task,
            Tone::Plain,
            format!("the {role} {}", if verdict.approved { "approves" } else { "objects" }),
        ),
        Event::CheckStarted { task, kind, command, .. } => {
            let doing = match kind {
                CheckKind::Setup => "installing",
                CheckKind::Project | CheckKind::Task => "checking",
                CheckKind::Base => "checking the branch without this change",
                CheckKind::Audit => "auditing",
            };
            (task, Tone::Plain, format!("{doing}: {}", text::headline(command, 100)))
        }
        Event::TaskCompleted { task, completion, .. } => {
            (task, Tone::Good, super::completion(completion))
        }
        Event::AttemptEnded { task, setback: Setback { kind, reason, .. }, .. } => match kind {
            SetbackKind::Planning => (task, Tone::Plain, reason.clone()),
            SetbackKind::Question => {
                (task, Tone::Heading, "waits for your answer (`wreck-it answer`) to:".to_owned())
            }
            _ if kind.is_failure() => (task, Tone::Bad, format!("attempt failed: {reason}")),
            _ => (task, Tone::Plain, format!("attempt not counted: {reason}")),
        },
        Event::TaskFailed { task } => (task, Tone::Bad, "failed".to_owned()),
        Event::StatusSet { task, status } => {
            (task, Tone::Plain, format!("set to {status} by hand"))
        }
        Event::QuestionAnswered { task, .. } => (task, Tone::Plain, "has its answer".to_owned()),
        Event::TasksAdded { origin, tasks, .. } => {
            return Some((
                origin.as_ref(),
                Tone::Plain,
                format!("{} added", text::count(tasks.len(), "task")),
            ));
        }
        Event::Waiting { until, reason, agent, fallback } => {
            let what = match (agent, fallback) {
                (_, Some(fallback)) => format!("agent {fallback} stands in"),
                (Some(agent), None) => format!("agent {agent} is waiting"),
                (None, None) => "waiting".to_owned(),
            };
            return Some((
                None,
                Tone::Plain,
                format!("{what} until {}: {reason}", local(*until, "%a %b %-d %H:%M:%S %Z")),
            ));
        }
        Event::Notice { text } => return Some((None, Tone::Plain, format!("note: {text}"))),
        _ => return None,
    };
    Some((Some(task), tone, text))
}

/// What is quoted under an event's line.
fn details(event: &Event) -> String {
    match event {
        // A verdict's issues have been quoted already.
        Event::AttemptEnded { setback, .. } if setback.kind != SetbackKind::Rejected => {
            setback.detail.clone()
        }
        Event::Reviewed { verdict, .. } if !verdict.approved => verdict.issues.join("\n"),
        Event::TasksAdded { tasks, .. } => tasks
            .iter()
            .map(|task| format!("{}: {}\n", task.id, text::headline(&task.description, 80)))
            .collect(),
        _ => String::new(),
    }
}

/// The first lines of a run.
pub(crate) fn setup(terminal: &mut Terminal, run: &RunSetup) {
    let pushing =
        run.push.as_ref().map(|remote| format!(" and pushing to {remote}")).unwrap_or_default();
    let planning = if run.goal.is_some() { "A goal to plan, and " } else { "" };
    let heading = format!(
        "{planning}{} to do from {}, landing on {}{pushing}",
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
    run.goal.iter().for_each(|goal| row("goal", goal));
    row("runtime", "local");
    row("agent", &run.agent);
    run.agents.iter().for_each(|(name, agent)| row("", &format!("{name}: {agent}")));
    row("check", run.check.as_deref().unwrap_or(no_check));
    let helpers = [
        (
            run.reflection_rounds,
            format!("a critic, for up to {}", text::count(run.reflection_rounds as usize, "round")),
        ),
        (
            run.replan_threshold,
            format!(
                "a re-planner, after {}",
                text::count(run.replan_threshold as usize, "failure")
            ),
        ),
    ];
    let helpers: Vec<_> =
        helpers.into_iter().filter(|&(limit, _)| limit > 0).map(|(_, helper)| helper).collect();
    if !helpers.is_empty() {
        row("helpers", &helpers.join("; "));
    }
    row(
        "jobs",
        &format!(
            "{}{}",
            run.jobs,
            if run.goal.is_some() { " for now; the plan may allow more" } else { "" }
        ),
    );
    row("limits", &limits);
    terminal.line("");
}
