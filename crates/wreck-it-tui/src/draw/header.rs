//! The first three lines: how the run stands, how far it is, and what it has spent.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use wreck_it_core::{Event, RunRecord, Seconds, StopReason, Usage};
use wreck_it_engine::words::{self, inert, round_number};

use super::{ASKING, BAD, BOLD, BUSY, DIM, GOOD, PLAIN, both_ends};
use crate::app::App;
use crate::rows::Progress;

pub(super) fn draw(frame: &mut Frame, app: &App, area: Rect, now: Timestamp) {
    let [first, second, third] = area.layout(&Layout::vertical([Constraint::Length(1); 3]));
    let branch = app.run().map(|run| format!(" → {}", run.setup.branch)).unwrap_or_default();
    let place = inert(&format!("  {}{branch}", app.monitor.project().source_name()));
    let (style, state) = state(app, now);
    both_ends(
        frame,
        first,
        Line::from(vec![Span::styled("wreck-it", BOLD), place.into()]),
        Line::styled(state, style.bold()),
    );
    let counts = counts(app.progress);
    both_ends(
        frame,
        second,
        bar(app.progress, usize::from(area.width).saturating_sub(counts.width() + 4)),
        counts,
    );
    if let Some(run) = app.run() {
        both_ends(frame, third, spending(app, run).into(), clock(app, run, now).into());
    }
}

fn state(app: &App, now: Timestamp) -> (Style, String) {
    let Progress { all, done, running, .. } = app.progress;
    let (style, word) = match app.run().map(|run| &run.reason) {
        _ if app.monitor.overview().is_paused && running > 0 => {
            return (ASKING, format!("paused, {running} finishing"));
        }
        _ if app.monitor.overview().is_paused => (ASKING, "paused"),
        Some(None) if app.is_live() && app.run().is_some_and(|run| run.is_stopping) => {
            (ASKING, "stopping")
        }
        Some(None) if app.is_live() => match wait(app, now).filter(|_| running == 0) {
            Some(until) => {
                return (ASKING, format!("waiting until {}", words::local(until, "%H:%M:%S")));
            }
            None => (BUSY, "running"),
        },
        None | Some(None) => (PLAIN, "no run is going"),
        Some(Some(StopReason::Finished)) if done == all => (GOOD, "all done"),
        Some(Some(StopReason::Finished)) => (ASKING, "finished, with work left"),
        Some(Some(_)) => (BAD, "stopped"),
    };
    (style, word.to_owned())
}

/// When the latest wait for an agent's service ends, if it has not yet.
fn wait(app: &App, now: Timestamp) -> Option<Timestamp> {
    let mut of_this_run = app
        .monitor
        .log()
        .iter()
        .rev()
        .take_while(|entry| !matches!(entry.event, Event::RunStarted(_)));
    of_this_run.find_map(|entry| match entry.event {
        Event::Waiting { until, .. } if until > now => Some(until),
        _ => None,
    })
}

fn counts(Progress { all, done, failed, asking, .. }: Progress) -> Line<'static> {
    let others = [(failed, "failed", BAD), (asking, "asking", ASKING)]
        .into_iter()
        .filter(|&(count, ..)| count > 0);
    let others =
        others.map(|(count, word, style)| Span::styled(format!(", {count} {word}"), style));
    [format!("{done} of {all} done").into()].into_iter().chain(others).collect()
}

fn bar(Progress { all, done, failed, running, .. }: Progress, width: usize) -> Line<'static> {
    let ends =
        [done, done + failed, done + failed + running].map(|count| count * width / all.max(1));
    let parts = [
        ("━", GOOD, 0..ends[0]),
        ("╍", BAD, ends[0]..ends[1]),
        ("─", BUSY, ends[1]..ends[2]),
        ("─", DIM, ends[2]..width),
    ];
    parts
        .into_iter()
        .map(|(mark, style, cells)| Span::styled(mark.repeat(cells.len()), style))
        .collect()
}

fn of(limit: Option<impl ToString>) -> String {
    limit.map(|limit| format!(" of {}", limit.to_string())).unwrap_or_default()
}

fn spending(app: &App, RunRecord { setup, .. }: &RunRecord) -> String {
    let mut parts = vec![format!("iteration {}{}", app.iterations, of(setup.max_iterations))];
    let usage = app.usage.unwrap_or(Usage { cost_usd: Some(0.0), ..Usage::default() });
    let about = if usage.approximate { "~" } else { "" };
    if app.usage.is_some() || setup.max_tokens.is_some() {
        parts.push(format!(
            "{about}{}{} tokens",
            round_number(usage.tokens()),
            of(setup.max_tokens.map(|limit| round_number(limit.0)))
        ));
    }
    if app.usage.is_some() || setup.max_cost.is_some() {
        parts.push(format!("{}{}", words::cost(usage), of(setup.max_cost)));
    }
    parts.join(" · ")
}

fn clock(app: &App, run: &RunRecord, now: Timestamp) -> String {
    let end = if app.is_live() { now } else { run.last_active };
    format!(
        "{}{}",
        Seconds(run.setup.earlier.seconds + Seconds::between(run.started, end).0),
        of(run.setup.max_time)
    )
}
