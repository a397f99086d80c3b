//! Finds the lines in which a spec says where it stands, and reads them as their author meant them.

use std::ops::Range;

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

const OPEN: &[&str] = &[
    "draft",
    "pending",
    "proposed",
    "planned",
    "todo",
    "open",
    "new",
    "ready",
    "approved",
    "accepted",
    "in",
    "wip",
    "not",
    "incomplete",
    "blocked",
    "reopened",
    "review",
];

pub(super) struct StatusLine {
    /// Its place among the spec's lines.
    pub(super) number: usize,
    pub(super) status: Status,
    pub(super) blank: Blank,
}

/// The spec's own. Others, deep in its body, are about a requirement or a service.
pub(super) fn own(lines: &[Line]) -> Vec<StatusLine> {
    let is_about_the_spec =
        |title: &str| pattern!(r"(?i)^\W*(status\b|meta(data)?\W*$)").is_match(title);
    let headings = || lines.iter().enumerate().filter_map(|(at, line)| Some((at, heading(line)?)));
    // A title may be underlined, and is then not among these.
    let mut sections = headings()
        .skip_while(|(_, (level, _))| *level == 1)
        .filter(|(_, (_, title))| !is_about_the_spec(title));
    let body = sections.next().map_or(lines.len(), |(at, _)| at);
    let last_section = headings().next_back().map_or(0, |(at, _)| at);
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for found in (0..lines.len()).filter_map(|number| status_line(lines, number)) {
        let line = &lines[found.number];
        // The form that agents are told to add, wherever they like.
        let is_strict =
            pattern!(r"^(#{1,3} )?(\*\*)?Status(\*\*)?:(\*\*)?\s+(COMPLETE|PENDING|DEFERRED)")
                .is_match(line.text);
        let reach = if pattern!(r"(?i)status").is_match(line.text) { 1 } else { 2 };
        let is_titled =
            lines[..=found.number].iter().rev().filter(|it| !it.is_blank()).take(reach).any(|it| {
                heading(it).is_some_and(|(level, title)| {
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
    let plain = pattern!(
        r"^(?:\s{0,3}(?:#{1,6}|>)\s+|\*\*.*\|\s*\*\*)?[*_]{0,2}(?i:status)[*_]{0,2}\s*:[*_]{0,2}\s*"
    );
    let listed = pattern!(r"^\s{0,3}[-*+|]\s+[*_]{0,2}(?i:status)[*_]{0,2}\s*[:|][*_]{0,2}\s*");
    let is_below_label = || {
        let above = lines[..number].iter().rfind(|line| !line.is_blank());
        heading(line).is_none()
            && above.and_then(heading).is_some_and(|(_, title)| text::fold(title) == "status")
    };
    let label = plain.find(line.text).or_else(|| listed.find(line.text));
    let from = label.map(|label| label.end()).or_else(|| is_below_label().then_some(0))?;
    let value = line.text[from..].split('|').next().unwrap_or_default().trim_end();
    if value.is_empty() && heading(line).is_some() {
        return None;
    }
    let Reading { status, range, is_known } = read(value);
    // In a list, a table or a paragraph, the word "status" may be about anything.
    let is_a_list_of_steps =
        label.is_none() && value.starts_with(['-', '*', '+']) && !value.starts_with("**");
    if !plain.is_match(line.text) && (!is_known || value.contains('`') || is_a_list_of_steps) {
        return None;
    }
    let start = line.start + from;
    let mut blank =
        Blank { shows: Some(status), ..Blank::over(start + range.start..start + range.end) };
    if value.is_empty() && !line.text[..from].ends_with(' ') {
        blank.frame = Some(Box::new([" ".to_owned(), String::new()]));
    }
    Some(StatusLine { number, status, blank })
}

struct Reading {
    status: Status,
    /// What a new status replaces, which leaves markup and remarks.
    range: Range<usize>,
    /// Whether it is a usual word for a status.
    is_known: bool,
}

fn read(value: &str) -> Reading {
    let whole = |status, is_known| Reading { status, range: 0..value.len(), is_known };
    // In "Draft → Complete" and "~~Complete~~ Reopened", the last counts.
    let from =
        pattern!(r"^(?:[\p{L} *_]+(?:→|->)|~~[^~]*~~)+").find(value).map_or(0, |past| past.end());
    let Some(head) = pattern!(r"\p{L}[\p{L}_'’]*(?:[ -]\p{L}[\p{L}_'’]*)*").find_at(value, from)
    else {
        let is_ticked = value.contains('✅');
        return whole(if is_ticked { Status::Completed } else { Status::Pending }, is_ticked);
    };
    let is_one_of = |known: &[&str], word: &str| known.contains(&text::fold(word).as_str());
    let (before, remark) = (&value[from..head.start()], &value[head.end()..]);
    let mut remarks = pattern!(r"\(\W*(\w+)\W*\)").captures_iter(remark);
    if before.contains('[') {
        let is_ticked =
            pattern!(r"^\W*\[[xX]\]\W*(?i:complete|done|implemented)\w*\W*$").is_match(value);
        return whole(if is_ticked { Status::Completed } else { Status::Pending }, false);
    } else if remarks.any(|remark| is_one_of(PUT_ASIDE, &remark[1])) {
        return whole(Status::Skipped, true);
    }
    // "Shipped in 1.2" is a status, and "Cancelled orders are grey" is not.
    let phrase = pattern!(
        r"^((?i:fully |on |won['’]?t )?[\p{L}_]+)(?:$| (?i:in|on|at|as|by|via|and|with|until|to|for|v)\b)"
    );
    let word =
        phrase.captures(head.as_str()).and_then(|found| found.get(1)).map_or("", |it| it.as_str());
    let in_part = pattern!(
        r"(?i)\b(only|except|pending|partially|partly|remaining|todo|wip)\b|\d (of|out of) \d|\(partial\)"
    );
    let is_done = is_one_of(DONE, word.to_lowercase().trim_start_matches("fully "))
        && !in_part.is_match(value);
    let closed =
        |status| Reading { status, range: head.start()..head.start() + word.len(), is_known: true };
    if is_done || word == "COMPLETE" {
        closed(Status::Completed)
    } else if is_one_of(PUT_ASIDE, word) {
        closed(Status::Skipped)
    } else {
        let first = head.as_str().split([' ', '-', '_']).next().unwrap_or_default();
        let is_known = is_one_of(OPEN, first) && head.as_str().split(' ').count() <= 3;
        Reading { status: Status::Pending, range: head.range(), is_known }
    }
}

/// Whether an underlined line is a heading depends on the lines around it, which a write changes.
fn heading<'a>(line: &Line<'a>) -> Option<(u8, &'a str)> {
    line.heading().filter(|_| pattern!(r"^\s*#{1,6}(\s|$)").is_match(line.text))
}
