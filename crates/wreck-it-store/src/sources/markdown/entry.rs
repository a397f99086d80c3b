//! One line of a checklist: its box, and the id, tags and dependencies that are written into it.

use wreck_it_core::{Status, TaskId};

use super::headings::{self, Purpose};
use super::lines::Line;
use super::pattern;
use crate::sources::document::Blank;

/// A line that has a box.
pub(super) struct Checkbox<'a> {
    /// The inside of the box.
    pub(super) blank: Blank,
    /// What follows the box.
    pub(super) text: &'a str,
}

impl<'a> Checkbox<'a> {
    /// It is read as people type it, which a renderer may not take for a box.
    pub(super) fn on(line: &Line<'a>) -> Option<Self> {
        let boxed = pattern!(
            r"^\s*(?:(?:[-*+•–]|\d{1,9}[.)])\s*)?\\?\[(\s{0,3}[xX✓✔~/!?>-]?\u{fe0f}?\s{0,3})\\?\]"
        );
        let found = boxed.captures(line.text)?;
        let (inside, rest) = (found.get(1)?, &line.text[found.get(0)?.end()..]);
        let status = match inside.as_str().trim().chars().next() {
            None | Some('!') => Status::Pending,
            Some('~' | '/') => Status::InProgress,
            Some('-' | '?' | '>') => Status::Skipped,
            Some(_) => Status::Completed,
        };
        // `[x](…)` and `[x]: …` are links.
        let is_link = rest.starts_with(['(', ':']);
        let range = line.start + inside.start()..line.start + inside.end();
        let blank = Blank { shows: Some(status), ..Blank::over(range) };
        (!is_link && !rest.trim().is_empty()).then(|| Self { blank, text: rest.trim() })
    }

    pub(super) fn word(status: Status) -> &'static str {
        match status {
            Status::Completed => "x",
            Status::Skipped => "-",
            Status::Pending | Status::InProgress | Status::Failed => " ",
        }
    }
}

/// What a person has written after a box.
#[derive(Debug, Default)]
pub(super) struct Wording {
    pub(super) id: Option<TaskId>,
    pub(super) title: String,
    /// SpecKit's `[P]`.
    pub(super) is_parallel: bool,
    pub(super) is_for_later: bool,
    pub(super) priority: Option<i64>,
    pub(super) labels: Vec<String>,
}

impl Wording {
    pub(super) fn of(text: &str) -> Self {
        let (mut wording, whole) = (Self::default(), pattern!(r"<!--.*?-->").replace_all(text, ""));
        let mut rest = whole.trim();
        if let Some(found) = pattern!(r"^[*\[]*(T-?\d{2,9}[a-z]?)[\]*:.]*\s+").captures(rest) {
            (wording.id, rest) = (found[1].parse().ok(), &rest[found[0].len()..]);
        } else if let Some(found) =
            pattern!(r"^[*\[]*([A-Z]{1,8}-?\d{1,9}[a-z]?)(?:\]|\**:)").captures(rest)
        {
            // It stays in the title, since it may be a ticket's number, or as well "UTF-8".
            wording.id = found[1].parse().ok().filter(|_| found[1].contains('-'));
        }
        while let Some(found) = pattern!(r"^\**\[(\w{1,10})\]\**\s+").captures(rest) {
            match &found[1] {
                "P" | "p" => wording.is_parallel = true,
                tag if tag.starts_with("US") => wording.labels.push(tag.to_owned()),
                tag if let Some(priority) = headings::priority(tag) => {
                    wording.priority = Some(priority)
                }
                _ => break,
            }
            rest = &rest[found[0].len()..];
        }
        let is_struck_out = pattern!(r"^~~[^~]+~~\s*($|[(—–-])").is_match(rest);
        let mut remarks =
            pattern!(r"^\W*[(\[]([^()\[\]]{1,30})[)\]]|[(\[]([^()\[\]]{1,30})[)\]]\W*$")
                .find_iter(rest);
        // "Add the filter [cancelled]" names the filter.
        let is_later = |remark: regex::Match| {
            let words = remark.as_str().trim_matches(|c: char| !c.is_alphabetic());
            Purpose::of(words) == Purpose::Later && !words.to_lowercase().starts_with("cancel")
        };
        wording.is_for_later = is_struck_out || remarks.any(is_later);
        let title = pattern!(r"^\*\*([^*]+)\*\*").replace(rest, "$1");
        wording.title = if title.is_empty() { text.to_owned() } else { title.into_owned() };
        wording
    }
}

/// The ids that follow "depends on" in a text, each with the end of the range that it begins.
pub(super) fn dependencies(text: &str) -> Vec<(&str, Option<&str>)> {
    let clause = pattern!(
        r"(?i:\b(?:depends[ _-]?on|depends|blocked by)|\((?:requires|after))\**:?\**\s+((?:(?:[A-Z]{1,8}-?\d{1,9}[a-z]?|and|to|through)\b|[-–—,;&+/.*`\s])+)"
    );
    let range = pattern!(
        r"\b([A-Z]{1,8}-?\d{1,9}[a-z]?)\b(?:\s*(?:[-–—]|\.{2,3}|to|through)\s*([A-Z]{1,8}-?\d{1,9}[a-z]?)\b)?"
    );
    let lists =
        clause.captures_iter(text).filter_map(|found| found.get(1)?.as_str().split(". ").next());
    let ranges = lists.flat_map(|list| range.captures_iter(list));
    ranges
        .filter_map(|ends| Some((ends.get(1)?.as_str(), ends.get(2).map(|it| it.as_str()))))
        .collect()
}
