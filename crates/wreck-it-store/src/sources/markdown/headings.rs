//! What the headings above a line say about it.

use wreck_it_core::text;

use super::pattern;

/// What the boxes under a heading or a label are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    #[default]
    Work,
    /// Work, but not for now.
    Later,
    /// Statements to check.
    NoWork,
}

impl Purpose {
    /// Only a title that says nothing else counts, since "Future-proof the API" is work.
    pub(super) fn of(title: &str) -> Self {
        let title = bare(title);

        let later = pattern!(
            r"^((future|later|deferred|postponed)( (work|ideas|plans|enhancements|improvements|features|considerations|tasks|items))?|someday( maybe)?|icebox|out of scope|not in scope|non ?goals|won t (do|fix)|wontfix|not planned|cancell?ed|dropped)$"
        );
        match title.as_str() {
            title if are_criteria(title) || title == "legend" => Self::NoWork,
            title if later.is_match(title) => Self::Later,
            _ => Self::Work,
        }
    }
}

pub(super) fn names_criteria(title: &str) -> bool {
    are_criteria(&bare(title))
}

fn are_criteria(bare: &str) -> bool {
    pattern!(
        r"^((\w+ )?(acceptance|success|exit|completion|done|verification|validation) (criteria|metrics|scenarios)|acceptance|definition of done|done when|validation commands)$"
    )
    .is_match(bare)
}

/// A title's words in lower case, without its number, its markup or a remark in brackets.
fn bare(title: &str) -> String {
    let title = title.split(['(', '[']).next().unwrap_or_default().to_lowercase();
    let words = title.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.take(8).collect::<Vec<_>>().join(" ")
}

/// The priority that a tag or a heading such as "High Priority" gives.
pub(super) fn priority(words: &str) -> Option<i64> {
    let words = bare(words);
    let level = pattern!(r"^(?:priority )?(critical|high|medium|low)(?: priority(?: \w+)?)?$");
    crate::sources::priority_of(&level.captures(&words)?[1])
}

/// The headings that are in force, outermost first.
#[derive(Default)]
pub(super) struct Headings {
    open: Vec<Heading>,
    /// How many there have been.
    pub(super) passed: usize,
    /// How many of those began a phase.
    pub(super) phases: u32,
}

struct Heading {
    level: u8,
    title: String,
    purpose: Purpose,
    priority: Option<i64>,
}

impl Headings {
    pub(super) fn enter(&mut self, level: u8, title: &str) {
        self.open.retain(|heading| heading.level < level);
        self.passed += 1;
        self.phases +=
            u32::from(pattern!(r"(?i)^\W*phase\s+(\d|[a-z]\b|[ivx]+\b)").is_match(title));
        let (purpose, priority) = (Purpose::of(title), priority(title));
        self.open.push(Heading { level, title: text::headline(title, 120), purpose, priority });
    }

    pub(super) fn purpose(&self) -> Purpose {
        self.open.iter().map(|heading| heading.purpose).max().unwrap_or_default()
    }

    pub(super) fn priority(&self) -> i64 {
        self.open.iter().rev().find_map(|heading| heading.priority).unwrap_or(0)
    }

    /// "Tasks > Phase 2 > Tests".
    pub(super) fn path(&self) -> String {
        let titles = self.open.iter().map(|heading| heading.title.as_str());
        Vec::from_iter(titles.filter(|title| !title.is_empty())).join(" > ")
    }
}
