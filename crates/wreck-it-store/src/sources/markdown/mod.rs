//! Plans in Markdown: checklists, and specs.

mod checklist;
mod entry;
mod headings;
mod lines;
mod spec;
mod spec_status;

use wreck_it_core::Task;

pub(super) use self::checklist::Checklist;
pub(super) use self::spec::{Spec, spec_text};
use super::document::Fault;
use super::json;

/// Begins the comment that holds the fields for which Markdown has no place.
const NOTE: &str = "<!-- wreck-it:";

/// A regular expression that is compiled when it is first needed.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a fixed pattern"));
        &*PATTERN
    }};
}
use pattern;

fn note_for(task: &Task) -> String {
    format!("{NOTE} {} -->", json::particulars(task))
}

/// A line without its note, and the JSON in that.
fn split_note(line: &str) -> (&str, Option<&str>) {
    let parts = line.trim_end().strip_suffix("-->").and_then(|line| line.rsplit_once(NOTE));
    parts.map_or((line, None), |(text, json)| (text.trim_end(), Some(json)))
}

/// Says whether wreck-it wrote the task, in which case its text is all meant as it stands.
fn apply_note(task: &mut Task, json: Option<&str>, at: usize) -> Result<bool, Fault> {
    json.map_or(Ok(false), |json| json::overlay(task, json).map_err(|problem| Fault(at, problem)))
}

/// Text as a block quote, in which nothing counts as a box, a heading or a status.
fn quoted(text: &str, indent: &str, line_end: &str) -> String {
    let line = |line: &str| format!("{}{line_end}", format!("{indent}> {line}").trim_end());
    text.lines().flat_map(|line| line.split('\r')).map(line).collect()
}

fn unquoted(line: &str) -> &str {
    let text = line.trim_start().strip_prefix('>');
    text.map_or(line, |text| text.strip_prefix(' ').unwrap_or(text))
}

/// The first line of a description, and the rest.
fn title_and_body(task: &Task) -> (&str, &str) {
    let description = task.description.trim();
    let (title, body) = description.split_once(['\n', '\r']).unwrap_or((description, ""));
    (title.trim_end(), body.trim_start_matches('\n'))
}
