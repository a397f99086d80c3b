//! The rows of the list that are in sight.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use unicode_width::UnicodeWidthStr;
use wreck_it_core::{Seconds, text};
use wreck_it_engine::Situation;
use wreck_it_engine::words::{fit, inert};

use super::{ASKING, BAD, BOLD, BUSY, DIM, GOOD, PLAIN, boxed};
use crate::app::App;
use crate::rows::{self, Row};

/// A longer id pushes its own title out, rather than every title.
const WIDEST_NAME: usize = 24;
/// For a mark, a few words of a title, and a state.
const ROOM_FOR_TITLES: usize = 24;

#[derive(Clone, Copy)]
struct Columns {
    width: usize,
    /// How far from the mark titles start, if there is room for them.
    titles: Option<usize>,
}

pub(super) fn draw(frame: &mut Frame, app: &mut App, area: Rect, now: Timestamp) {
    let title = if app.filter.is_empty() {
        " Tasks ".to_owned()
    } else {
        format!(" Tasks with \"{}\" ", inert(&app.filter))
    };
    let mut block = boxed(title);
    let inner = block.inner(area);
    let (height, cursor) = (usize::from(inner.height).max(1), app.cursor.unwrap_or(0));
    // Some rows stay in sight on each side of the selection.
    let margin = (height - 1) / 4;
    let top = app
        .window
        .0
        .clamp((cursor + margin + 1).saturating_sub(height), cursor.saturating_sub(margin));
    app.window = (top.min(app.rows.len().saturating_sub(height)), height);
    if app.rows.len() > height {
        block = block.title_bottom(
            Line::from(format!(" {} of {} ", cursor + 1, app.rows.len())).right_aligned(),
        );
    }
    let in_sight = app.rows.iter().enumerate().skip(app.window.0).take(height);
    let name_width = |(_, row): (_, &Row)| {
        row.depth * 2 + inert(app.monitor.plan().tasks()[row.task].id.as_str()).width()
    };
    let (width, names) = (
        usize::from(inner.width),
        in_sight.clone().map(name_width).max().unwrap_or(0).min(WIDEST_NAME),
    );
    let columns =
        Columns { width, titles: (width >= names + ROOM_FOR_TITLES).then_some(names + 2) };
    let mut lines: Vec<_> =
        in_sight.map(|(at, row)| line(app, row, app.cursor == Some(at), columns, now)).collect();
    if lines.is_empty() {
        lines.push(Line::styled("None.", DIM));
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn line(
    app: &App,
    row: &Row,
    is_selected: bool,
    Columns { width, titles }: Columns,
    now: Timestamp,
) -> Line<'static> {
    let view = app.monitor.overview().at(row.task);
    let (mut mark, mut style) = mark(view.situation);
    let mut state = inert(&rows::state(view));
    if view.is_epic && *view.situation != Situation::PutAside {
        (mark, state) = ("▾", format!("{}/{}", row.progress.done, row.progress.all));
        style = if row.progress.done == row.progress.all { GOOD } else { PLAIN };
    } else if let Situation::Running(_) = view.situation
        && let Some(attempt) =
            app.monitor.history().task(&view.task.id).and_then(|record| record.attempts.last())
    {
        let lapse = Seconds::between(attempt.started, now).to_string();
        state = format!("{state} {}", lapse.split(' ').next().unwrap_or_default());
    }
    let indent = " ".repeat((row.depth * 2).min(width / 4));
    let (id, room) = (inert(view.task.id.as_str()), width.saturating_sub(indent.len() + 3));
    let state = fit(&state, room.saturating_sub(id.width()).max(room / 2));
    let room = room.saturating_sub(state.width());
    let id = fit(&id, room);
    let title = |column: usize| {
        let padding = " ".repeat(column.saturating_sub(indent.len() + id.width()).max(2));
        let title = fit(
            &inert(&text::headline(&view.task.description, 100)),
            room.saturating_sub(id.width() + padding.len()),
        );
        if title.is_empty() { title } else { padding + &title }
    };
    let title = titles.map(title).unwrap_or_default();
    let gap = " ".repeat(room.saturating_sub(id.width() + title.width()) + 1);
    let parts = [
        (format!("{indent}{mark} "), style),
        (id, if view.is_epic { BOLD } else { PLAIN }),
        (title + &gap, DIM),
        (state, style),
    ];
    parts
        .into_iter()
        .map(|(text, style)| Span::styled(text, if is_selected { PLAIN.reversed() } else { style }))
        .collect()
}

fn mark(situation: &Situation) -> (&'static str, Style) {
    match situation {
        Situation::Done(Some(done)) if !done.proof.is_weak() => ("✓", GOOD),
        Situation::Done(_) | Situation::Resting(_) => ("✓", PLAIN),
        Situation::Running(_) | Situation::Away(_) => ("●", BUSY),
        Situation::Ready(_) | Situation::Abandoned => ("○", PLAIN),
        Situation::WaitsFor(_) => ("·", DIM),
        Situation::Asks(_) => ("?", ASKING),
        Situation::Failed(_) => ("✗", BAD),
        Situation::PutAside => ("-", DIM),
    }
}
