//! Finds the lines in which a spec says where it stands, and reads them as their author meant them.

use wreck_it_core::{Status, text};

use super::lines::{Kind, Line};
use super::pattern;
use crate::sources::document::Blank;

const DONE: &[&str] =
    &["complete", "completed", "done", "shipped", "implemented", "finished", "released", "merged"];
const PUT_ASIDE: &[&str] = &[
    "reverted",
    "deferred",
    "cancelled",
    "canceled",
    "abandoned",
    "superseded",
    "rejected",
    "obsolete",
    "deprecated",
    "withdrawn",
    "postponed",
    "skipped",
    "wontfix",
    "onhold",
    "wontdo",
];

pub(super) struct StatusLine {
    /// Its place among the spec's lines.
    pub(super) number: usize,
    pub(super) status: Status,
    pub(super) blank: Blank,
}

/// The spec's own. Others, deep in its body, are about a requirement or a service.
pub(super) fn own(lines: &[Line]) -> Vec<StatusLine> {
    let is_about_the_spec = |title: &str| {
        pattern!(r"(?i)^\W*(status\b|meta(data)?\W*$|summary\W*$|overview\W*$)").is_match(title)
    };
    let headings = || lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.heading()?)));
    let mut sections = headings().skip(1).filter(|(_, (_, title))| !is_about_the_spec(title));
    let body = sections.next().map_or(lines.len(), |(at, _)| at);
    let last_section = headings().next_back().map_or(0, |(at, _)| at);
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for found in (0..lines.len()).filter_map(|number| status_line(lines, number)) {
        let line = &lines[found.number];
        // The form that agents are told to add, wherever they like.
        let is_strict =
            pattern!(r"^(#{1,3} )?(\*\*)?Status(\*\*)?:(\*\*)?\s+(COMPLETE|PENDING|DEFERRED)")
                .is_match(line.text);
        let is_titled =
            lines[..=found.number].iter().rev().filter(|it| !it.is_blank()).take(2).any(|it| {
                it.heading().is_some_and(|(level, title)| {
                    level <= 2 && pattern!(r"(?i)^\W*status\W*(:|$)").is_match(title)
                })
            });
        if found.number < body || is_titled || is_strict && found.number > last_section {
            own.push(found);
        } else if is_strict {
            others.push(found);
        }
    }
    if own.is_empty() { others } else { own }
}

/// Where lines disagree, the one that an author added later is the one that closes the spec.
pub(super) fn status(lines: &[StatusLine]) -> Status {
    let is_said = |status: &Status| lines.iter().any(|line| line.status == *status);
    [Status::Skipped, Status::Completed].into_iter().find(is_said).unwrap_or(Status::Pending)
}

pub(super) fn word(status: Status) -> &'static str {
    match status {
        Status::Completed => "COMPLETE",
        Status::Skipped => "DEFERRED",
        Status::Pending | Status::InProgress | Status::Failed => "PENDING",
    }
}

fn status_line(lines: &[Line], number: usize) -> Option<StatusLine> {
    let line = &lines[number];
    if matches!(line.kind, Kind::Code | Kind::RunawayCode | Kind::Comment) || line.is_blank() {
        return None;
    }
    let labelled = pattern!(
        r"^(?:\s{0,3}(?:#{1,6}|[-*+]|\|)\s+)?[*_]{0,2}(?i:status)[*_]{0,2}\s*[:|][*_]{0,2}\s*"
    );
    let is_below_label = || {
        let above = lines[..number].iter().rfind(|line| !line.is_blank());
        line.kind == Kind::Prose
            && line.text.contains(char::is_alphabetic)
            && above.and_then(Line::heading).is_some_and(|(_, title)| text::fold(title) == "status")
    };
    let from =
        labelled.find(line.text).map(|it| it.end()).or_else(|| is_below_label().then_some(0))?;
    let value = line.text[from..].split('|').next().unwrap_or_default().trim_end();
    // The status proper, without the markup before it and the remark after it.
    let head = pattern!(r"[\p{L}][\p{L}_'’]*(?:[ -][\p{L}_'’]+)?").find(value);
    let words: Vec<_> = value
        .split(|c: char| !c.is_alphanumeric())
        .map(text::fold)
        .filter(|it| !it.is_empty())
        .collect();
    let first = head.and_then(|head| head.as_str().split([' ', '-']).next()).unwrap_or_default();
    let is_one_of = |known: &[&str], word: &str| known.contains(&text::fold(word).as_str());
    let mut remarks = pattern!(r"\(\W*(\w+)\W*(\)|[,:;—–-]|until|to\b)").captures_iter(value);
    let is_qualified = remarks.any(|remark| is_one_of(PUT_ASIDE, &remark[1]))
        || words.iter().any(|word| word.starts_with("partial"));
    let status = match head {
        _ if is_qualified && words.iter().any(|word| word.starts_with("partial")) => {
            Status::Pending
        }
        Some(head)
            if is_qualified
                || is_one_of(PUT_ASIDE, first)
                || is_one_of(PUT_ASIDE, head.as_str()) =>
        {
            Status::Skipped
        }
        _ if is_one_of(DONE, first) => Status::Completed,
        _ => Status::Pending,
    };
    let start = line.start + from;
    let range = match head.filter(|_| !is_qualified) {
        Some(head) if is_one_of(DONE, first) || is_one_of(PUT_ASIDE, first) => {
            head.start()..head.start() + first.len()
        }
        Some(head) => head.range(),
        None => 0..value.len(),
    };
    let mut blank =
        Blank { shows: Some(status), ..Blank::over(start + range.start..start + range.end) };
    if value.is_empty() && !line.text[..from].ends_with(' ') {
        blank.frame = Some(Box::new([" ".to_owned(), String::new()]));
    }
    Some(StatusLine { number, status, blank })
}
