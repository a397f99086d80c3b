//! The text of each view. All of it is made inert here, before it can reach the terminal.

use std::path::Path;

use ratatui::style::Style;
use wreck_it_core::{Entry, Role, SetbackKind, TaskId, text};
use wreck_it_engine::words::{self, Tone, inert};
use wreck_it_engine::{Monitor, Situation};
use wreck_it_host::Capture;

use super::Text;
use crate::draw::{ASKING, BAD, BOLD, BUSY, DIM, GOOD, PLAIN, style_of};

const DIFF_BYTES: usize = 512 << 10;
const DETAIL_BYTES: usize = 2_000;

fn lines(text: &str, style: impl Fn(&str) -> Style) -> Text {
    // A progress bar writes its line again and again.
    let shown = text
        .lines()
        .map(|line| inert(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line)));
    shown.map(|line| (style(&line), line)).collect()
}

pub(super) fn remark(text: &str) -> Text {
    lines(text, |_| DIM)
}

pub(super) fn capture(path: &Path) -> Text {
    let style = |line: &str| match line {
        _ if line.starts_with("======== ") || line.starts_with("$ ") => BOLD,
        _ if line.starts_with("> ") => BUSY,
        "[ok]" => GOOD,
        _ if line.starts_with("[failed with ") || line.starts_with("[timed out ") => BAD,
        _ => PLAIN,
    };
    match Capture::latest(path) {
        Ok((bytes, _)) if bytes.is_empty() => remark("No output."),
        Ok((bytes, is_cut)) => {
            let start =
                remark(if is_cut { "… `wreck-it show --full` has what came before" } else { "" });
            [start, lines(String::from_utf8_lossy(&bytes).trim_end(), style)].concat()
        }
        Err(error) => lines(&error.to_string(), |_| BAD),
    }
}

pub(super) fn diff(diff: &str) -> Text {
    lines(&text::excerpt(diff, DIFF_BYTES), |line| match line.as_bytes() {
        _ if line.starts_with("diff --git ") => BOLD,
        _ if ["index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"]
            .iter()
            .any(|start| line.starts_with(start)) =>
        {
            DIM
        }
        [b'@', b'@', ..] => BUSY,
        [b'+', ..] => GOOD,
        [b'-', ..] => BAD,
        _ => PLAIN,
    })
}

pub(super) fn task(monitor: &Monitor, id: &TaskId) -> Text {
    let (Some(view), Some(record)) = (monitor.overview().task(id), monitor.history().task(id))
    else {
        return remark("The goal is being planned.");
    };
    let mut page = Text::new();
    let mut section = |title: &str, style: Style, body: &str| {
        if !body.is_empty() {
            page.extend((!page.is_empty()).then(Default::default));
            page.extend([lines(title, |_| BOLD), lines(body, |_| style)].concat());
        }
    };
    let bullets =
        |items: &[String]| items.iter().map(|item| format!("- {item}\n")).collect::<String>();
    if let Situation::Asks(question) = view.situation {
        section("The agent asks", ASKING, question);
    }
    section("", PLAIN, &view.task.description);
    section(
        "",
        if matches!(view.situation, Situation::Failed(_)) { BAD } else { DIM },
        &format!("{}: {}", view.status, words::describe(view)),
    );
    section("Acceptance criteria", PLAIN, &bullets(&view.task.acceptance_criteria));
    section("Also checked by", PLAIN, view.task.verify.as_deref().unwrap_or_default());
    section("Depends on", PLAIN, &text::list(&view.task.depends_on, 20));
    section("Your notes", PLAIN, &bullets(&record.notes));
    for attempt in record.current_attempts().rev().take(20) {
        let who = if attempt.role == Some(Role::Replanner) {
            "The re-planner".to_owned()
        } else {
            format!("Attempt {}", attempt.number)
        };
        let spent =
            attempt.usage.map(|usage| format!("\n{}", words::spending(usage))).unwrap_or_default();
        let title = format!(
            "{who}, {}, {}",
            words::local(attempt.started, "%b %-d %H:%M"),
            words::duration(attempt.duration())
        );
        section(&title, PLAIN, &(words::outcome(attempt) + &spent));
        section(
            "",
            DIM,
            &text::excerpt(
                attempt
                    .setback()
                    .filter(|it| it.kind != SetbackKind::Question)
                    .map_or("", |setback| &setback.detail),
                DETAIL_BYTES,
            ),
        );
    }
    page
}

pub(super) fn log(monitor: &Monitor) -> Text {
    let with_details = |entry: &Entry| {
        let details = words::details(&entry.event);
        let quoted = remark(&text::excerpt(details.trim(), DETAIL_BYTES / 2))
            .into_iter()
            .map(|(style, line)| (style, format!("    | {line}")));
        [log_line(entry)].into_iter().chain(quoted)
    };
    monitor.log().iter().flat_map(with_details).collect()
}

pub(crate) fn log_line(entry: &Entry) -> (Style, String) {
    let (tone, text) = words::timed_line(entry).unwrap_or((Tone::Plain, String::new()));
    (style_of(tone), inert(&text))
}
