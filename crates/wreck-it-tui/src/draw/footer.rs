//! The last line: what is being typed, or a remark, or the keys that are of use now.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;
use wreck_it_engine::Situation;
use wreck_it_engine::words::{fit, inert};

use super::{ASKING, BAD, BOLD, DIM, both_ends, style_of};
use crate::Seat;
use crate::app::{App, Mode, Purpose};

pub(super) fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let leave = if app.seat == Seat::Owner { "quit" } else { "leave" };
    let always = hints(&[("?", "help"), ("q", leave)]);
    let (style, text) = match (&app.mode, &app.remark, &app.fault) {
        (Mode::Typing(purpose, text), ..) => {
            return input(frame, area.inner(Margin::new(1, 0)), purpose, text);
        }
        (Mode::ConfirmingSkip(task), ..) => {
            (ASKING, format!("Press y to skip {task}, and end any work on it."))
        }
        (_, Some((tone, text)), _) => (style_of(*tone), text.clone()),
        (_, _, Some(fault)) => (BAD, fault.clone()),
        _ => {
            let mut keys = keys_of_use(app);
            while hints(&keys).width() + always.width() + 4 > area.width.into()
                && keys.pop().is_some()
            {}
            return both_ends(frame, area, hints(&keys), always);
        }
    };
    let line = Line::styled(fit(&format!(" {}", inert(&text)), area.width.into()), style);
    // A remark stays until the next key, which may be long after the run has ended.
    if app.mode == Mode::Watching && line.width() + always.width() + 4 <= area.width.into() {
        both_ends(frame, area, Line::default(), always);
    }
    frame.render_widget(line, area);
}

fn keys_of_use(app: &App) -> Vec<(&'static str, &'static str)> {
    let space = match app.is_live() {
        true if app.monitor.overview().is_paused => Some("resume"),
        true => Some("pause"),
        false => app.bar_to_running().is_none().then_some("run again"),
    };
    let of_task: &[_] = match app.view().map(|view| view.situation) {
        _ if app.is_zoomed => &[("↑↓", "scroll"), ("esc", "back")],

        Some(Situation::Failed(_) | Situation::PutAside) => &[("r", "retry"), ("n", "note")],
        Some(Situation::Done(_)) | None => &[("enter", "zoom")],
        Some(_) => &[("n", "note"), ("s", "skip")],
    };
    let answer = (app.progress.asking > 0).then_some(("a", "answer"));
    space
        .map(|what| ("space", what))
        .into_iter()
        .chain(answer)
        .chain(of_task.iter().copied())
        .chain([("tab", "view"), ("/", "filter")])
        .collect()
}

fn hints(keys: &[(&'static str, &str)]) -> Line<'static> {
    let hint = |(at, &(key, what)): (usize, &(&str, &str))| {
        [
            Span::styled(format!("{}{key}", if at == 0 { "" } else { "  " }), BOLD),
            Span::styled(format!(" {what}"), DIM),
        ]
    };
    keys.iter().enumerate().flat_map(hint).collect()
}

fn input(frame: &mut Frame, area: Rect, purpose: &Purpose, text: &str) {
    let label = match purpose {
        Purpose::Filter => "Filter".to_owned(),
        Purpose::Answer(task) => format!("Answer to {task}"),
        Purpose::Note(task) => format!("Note for {task}"),
    };
    let (label, text) = (fit(&inert(&label), usize::from(area.width) / 3) + ": ", inert(text));
    // The end of a long text stays in sight.
    let room = usize::from(area.width).saturating_sub(label.width());
    let start = text
        .char_indices()
        .rev()
        .map(|(at, _)| at)
        .take_while(|&at| text[at..].width() < room)
        .last();
    let line =
        Line::from(vec![Span::styled(label, BOLD), text[start.unwrap_or(text.len())..].into()]);
    frame.set_cursor_position((
        area.x + u16::try_from(line.width()).unwrap_or(0).min(area.width),
        area.y,
    ));
    frame.render_widget(line, area);
}
