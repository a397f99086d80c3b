//! Tasks as rows and counts.

use unicode_width::UnicodeWidthStr;
use wreck_it_core::{Completion, Dollars, Status, Task, Usage, text};
use wreck_it_engine::{Situation, TaskView};

use super::terminal::inert;
use super::{Terminal, Tone, local};

/// A longer id pushes its own row out, rather than every row.
const WIDEST_ID: usize = 32;

/// "3 tasks: 2 completed, 1 failed".
pub(crate) fn counts<'a>(tasks: impl Iterator<Item = TaskView<'a>> + Clone) -> String {
    let of =
        |status: &Status| (tasks.clone().filter(|view| view.status == *status).count(), *status);
    let parts: Vec<_> = Status::ALL
        .iter()
        .map(of)
        .filter(|&(n, _)| n > 0)
        .map(|(n, status)| format!("{n} {status}"))
        .collect();
    format!(
        "{}{}{}",
        text::count(tasks.count(), "task"),
        if parts.is_empty() { "" } else { ": " },
        parts.join(", ")
    )
}

/// A row for each task: id, status, and whatever `detail` says.
pub(crate) fn table<'a>(
    terminal: &mut Terminal,
    tasks: impl Iterator<Item = TaskView<'a>> + Clone,
    detail: impl Fn(TaskView) -> String,
) {
    let width_of = |view: &TaskView| inert(view.task.id.as_str()).width();
    let column = tasks.clone().map(|view| width_of(&view)).max().unwrap_or(0).min(WIDEST_ID);
    for view in tasks {
        let padding = " ".repeat(column.saturating_sub(width_of(&view)));
        let tone = if view.status == Status::Failed { Tone::Bad } else { Tone::Plain };
        terminal.styled(
            tone,
            &format!("  {}{padding}  {:10}  {}", view.task.id, view.status, detail(view)),
        );
    }
}

/// A numbered list, with what each task waits for and what it is trusted with.
pub(crate) fn order<'a>(terminal: &mut Terminal, tasks: impl IntoIterator<Item = &'a Task>) {
    for (number, task) in (1..).zip(tasks) {
        terminal.line(&format!(
            "{number:4}. [{}] {}",
            task.id,
            text::headline(&task.description, 70)
        ));
        let details = [
            ("after", text::list(&task.depends_on, 8)),
            ("also checked by", task.verify.clone().unwrap_or_default()),
            ("may change the checks in", task.may_edit.join(", ")),
        ];
        for (what, detail) in details.iter().filter(|(_, detail)| !detail.is_empty()) {
            terminal.line(&format!("        {what} {detail}"));
        }
    }
}

/// Where a task stands, and why.
pub(crate) fn describe(view: TaskView) -> String {
    let attempts = text::count(view.failures as usize, "attempt");
    match view.situation {
        Situation::Done(Some(done)) => completion(done),
        Situation::Done(None) => "marked so by hand, not verified here".to_owned(),
        Situation::Running => format!("attempt {} is under way", view.failures + 1),
        Situation::Abandoned => "no run is working on it; the next takes it up".to_owned(),
        Situation::Ready(None) => "ready".to_owned(),
        Situation::Ready(Some(setback)) => {
            format!("ready again after {attempts}: {}", setback.reason)
        }
        Situation::Asks(_) => "waits for your answer".to_owned(),
        Situation::WaitsFor(other) => format!("waits for {other}"),
        Situation::Resting(until) => format!("next due {}", local(*until, "%Y-%m-%d %H:%M")),
        Situation::Failed(Some(setback)) if view.failures > 0 => {
            format!("after {attempts}: {}", setback.reason)
        }
        Situation::Failed(_) => "marked so by hand".to_owned(),
        Situation::PutAside => "put aside".to_owned(),
    }
}

pub(crate) fn completion(Completion { commit, proof }: &Completion) -> String {
    match commit {
        Some(commit) => format!("landed as {}, {proof}", commit.short()),
        None => format!("done with no commit, {proof}"),
    }
}

pub(crate) fn spending(usage: Usage) -> String {
    let cost =
        usage.cost_usd.map_or_else(|| "cost unknown".to_owned(), |cost| Dollars(cost).to_string());
    let caveat = if usage.approximate { " (partly estimated or unreported)" } else { "" };
    format!("{} tokens in, {} out, {cost}{caveat}", usage.input_tokens, usage.output_tokens)
}
