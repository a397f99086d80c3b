//! A run's events as lines.

use wreck_it_core::{Entry, Event, RunSetup, Seconds, text};
use wreck_it_engine::words::{details, timed_line};

use super::{Terminal, Tone};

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

    fn write_text(&mut self, entry @ Entry { event, .. }: &Entry) {
        match event {
            Event::RunStarted(run) => return setup(&mut self.terminal, run),
            // The summary follows.
            Event::RunEnded { .. } => return,
            _ => {}
        }
        let Some((tone, text)) = timed_line(entry) else { return };
        self.terminal.styled(tone, &text);
        let details = details(event);
        let lines: Vec<_> = details.lines().filter(|line| !line.trim().is_empty()).collect();
        let ending = &lines[lines.len().saturating_sub(DETAIL_LINES)..];
        let shortened: Vec<String> =
            ending.iter().map(|line| line.chars().take(240).collect()).collect();
        self.terminal.quotation(&shortened.join("\n"));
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
    let no_check = match run.runtime {
        Some(wreck_it_core::Runtime::Cloud) => {
            "none found; a pull request with no CI is left to you (see --verify-command)"
        }
        _ => "none found; without one, work lands unverified (see --verify-command)",
    };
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
    row("runtime", run.runtime.map_or("local", |runtime| runtime.as_str()));
    run.state_branch.iter().for_each(|branch| row("state", &format!("on the branch {branch}")));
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
