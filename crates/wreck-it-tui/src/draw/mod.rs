//! Lays the screen out.
//!
//! Only the terminal's own palette is used, and never a background, so that any theme is legible.
//! No meaning rests on colour alone.

mod footer;
mod header;
mod list;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};
use wreck_it_core::text;
use wreck_it_engine::words::{Tone, fit, inert};

use crate::Seat;
use crate::app::{App, Mode};
use crate::keys::HELP;
use crate::pane::{View, log_line};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = PLAIN.bold();
pub(crate) const DIM: Style = PLAIN.dim();
pub(crate) const GOOD: Style = PLAIN.green();
pub(crate) const BAD: Style = PLAIN.red();
pub(crate) const BUSY: Style = PLAIN.cyan();
pub(crate) const ASKING: Style = PLAIN.magenta();

/// Below these, the list has the width to itself, and the log gives its lines up.
const WIDTH_FOR_BOTH: u16 = 60;
const HEIGHT_FOR_LOG: u16 = 20;
const ROOM_FOR_POSITION: usize = 9;

pub(crate) fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Heading => BOLD,
    }
}

pub(crate) fn screen(frame: &mut Frame, app: &mut App, now: Timestamp) {
    let Rect { width, height, .. } = frame.area();
    let has_log = height >= HEIGHT_FOR_LOG && !app.is_zoomed && app.pane.view != View::Log;
    let heights = [
        Constraint::Length(3),
        Constraint::Fill(1),
        Constraint::Length(if has_log { (height / 4).min(12) } else { 0 }),
        Constraint::Length(1),
    ];
    let [top, middle, bottom, last_line] = frame.area().layout(&Layout::vertical(heights));
    let list_width = match width {
        _ if app.is_zoomed => 0,
        ..WIDTH_FOR_BOTH => width,
        _ => (width / 5 * 2).min(76),
    };
    let [left, right] =
        middle.layout(&Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)]));
    header::draw(frame, app, top, now);
    if !left.is_empty() {
        list::draw(frame, app, left, now);
    }
    if !right.is_empty() {
        pane(frame, app, right);
    }
    log(frame, app, bottom);
    footer::draw(frame, app, last_line);
    if app.mode == Mode::Help {
        help(frame, app.seat);
    }
    if !wreck_it_host::wants_colour() {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn boxed<'a>(title: impl Into<Line<'a>>) -> Block<'a> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(DIM);
    block.title(title).title_style(PLAIN.not_dim()).padding(Padding::horizontal(1))
}

fn pane(frame: &mut Frame, app: &mut App, area: Rect) {
    let tab = |view: View| {
        Span::styled(
            format!(" {view:?} "),
            if view == app.pane.view { BOLD.reversed() } else { PLAIN },
        )
    };
    let mut block = boxed(Line::from_iter(View::ALL.map(tab)));
    let inner = block.inner(area);
    if let Some(task) = app.selected.as_ref().filter(|_| app.pane.view != View::Log) {
        let title = app
            .view()
            .map(|view| format!(": {}", text::headline(&view.task.description, 200)))
            .unwrap_or_default();
        let room = usize::from(inner.width).saturating_sub(ROOM_FOR_POSITION);
        block = block.title_bottom(format!(" {} ", fit(&inert(&format!("{task}{title}")), room)));
    }
    let (lines, below) = app.pane.sight(inner.width.into(), inner.height.into());
    if below > 0 {
        block = block.title_bottom(Line::from(format!(" ↓{below} ")).right_aligned());
    }
    frame.render_widget(Paragraph::new(lines.to_vec()).block(block), area);
}

fn log(frame: &mut Frame, app: &App, area: Rect) {
    let block = boxed(" Log ");
    let (entries, Rect { width, height, .. }) = (app.monitor.log(), block.inner(area));
    let latest = entries.range(entries.len().saturating_sub(height.into())..).map(log_line);
    let lines: Vec<_> =
        latest.map(|(style, line)| Line::styled(fit(&line, width.into()), style)).collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn help(frame: &mut Frame, seat: Seat) {
    let quit = match seat {
        Seat::Owner => ("q", "quit now; work in flight is kept under a ref"),
        Seat::Guest => ("q", "leave the screen; the run goes on"),
    };
    let line = |&(keys, what): &(&str, &'static str)| {
        Line::from(vec![Span::styled(format!("{keys:10}"), BOLD), what.into()])
    };
    let lines: Vec<_> = HELP.iter().chain([&quit]).map(line).collect();
    let area =
        frame.area().centered(Constraint::Length(62), Constraint::Length(lines.len() as u16 + 2));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(boxed(" Keys ").border_style(PLAIN)), area);
}

/// A line with something at each end. The right end gets its room first.
fn both_ends(frame: &mut Frame, area: Rect, left: Line, right: Line) {
    let room = Constraint::Length(right.width().try_into().unwrap_or(u16::MAX));
    let [start, end] = area
        .layout(&Layout::horizontal([Constraint::Fill(1), room]).spacing(2).horizontal_margin(1));
    frame.render_widget(left, start);
    frame.render_widget(right, end);
}
