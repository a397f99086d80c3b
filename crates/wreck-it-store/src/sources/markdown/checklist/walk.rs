//! Goes through a checklist's lines, and sorts them into tasks and the rest.

use wreck_it_core::{Status, TaskId};

use crate::sources::document::{Blank, Fault, within_limit};
use crate::sources::markdown::entry::{Checkbox, Wording};
use crate::sources::markdown::headings::{Headings, Purpose, names_criteria};
use crate::sources::markdown::lines::{Kind, Line, lines};
use crate::sources::markdown::pattern;

/// A task as the file has it.
pub(super) struct Draft<'a> {
    pub(super) start: usize,
    /// What follows its box, or its heading's id.
    pub(super) text: &'a str,
    /// The lines that belong to it, with no box in them.
    pub(super) details: Vec<String>,
    pub(super) criteria: Vec<String>,
    /// The steps of a section that are not to be done, and why.
    pub(super) closed_steps: Vec<String>,
    /// Its own box or, for a section, those of its steps.
    pub(super) boxes: Vec<Blank>,
    pub(super) section: Option<Section>,
    /// The draft that it is nested in.
    pub(super) parent: Option<usize>,
    pub(super) heading_path: String,
    /// Is the same for the drafts under one heading.
    pub(super) heading_number: usize,
    pub(super) phase: u32,
    pub(super) priority: i64,
    pub(super) is_for_later: bool,
}

/// A task that is a heading and all below it, as `### Task 2: Add the API` is.
pub(super) struct Section {
    /// `None` for one that is only numbered, since numbers shift.
    pub(super) id: Option<TaskId>,

    level: u8,
    /// Where a tick goes if it has no boxes.
    pub(super) tick: Blank,
}

#[derive(Default)]
pub(super) struct Walk<'a> {
    pub(super) drafts: Vec<Draft<'a>>,
    pub(super) background: String,
    /// Where the open boxes are that are not taken for tasks.
    pub(super) passed_over: Vec<usize>,
    headings: Headings,
    /// The list items that the line is inside, outermost first.
    open: Vec<OpenItem>,
    /// What the last line of prose, such as "**Acceptance criteria:**", says of the list below it.
    label: Purpose,
    /// The draft whose section the line is in.
    section: Option<usize>,
    /// A plan of numbered sections has all of its work in those.
    has_exclusive_sections: bool,
}

#[derive(Clone, Copy)]
struct OpenItem {
    indent: usize,
    /// The draft that it is, or is part of, and the indent of that.
    owner: Option<(usize, usize)>,
    purpose: Purpose,
    lists_criteria: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn through(text: &'a str) -> Result<Self, Fault> {
        let lines = lines(text);
        let sections = sections(&lines);
        let has_exclusive_sections = sections.iter().flatten().any(|(it, _)| it.id.is_none());
        let mut walk = Self { has_exclusive_sections, ..Self::default() };
        let mut follows_blank = true;
        for (line, section) in lines.iter().zip(sections) {
            walk.take(line, section, follows_blank)?;
            within_limit(walk.drafts.len(), line.start)?;
            follows_blank = line.is_blank();
        }
        Ok(walk)
    }

    fn take(
        &mut self,
        line: &Line<'a>,
        section: Option<(Section, &'a str)>,
        follows_blank: bool,
    ) -> Result<(), Fault> {
        let checkbox = Checkbox::on(line);
        if line.kind == Kind::RunawayCode && checkbox.is_some() {
            let message = "this box is inside a code fence that is never closed";
            return Err(Fault::new(line.start, message, "Close the fence."));
        }
        let checkbox = checkbox.filter(|_| matches!(line.kind, Kind::Prose | Kind::Heading(_)));
        if let Some((level, title)) = line.heading().filter(|_| checkbox.is_none()) {
            let level_of = |draft: usize| self.drafts[draft].section.as_ref().map(|it| it.level);
            self.section = self.section.filter(|&draft| level_of(draft) < Some(level));
            (self.open, self.label) = Default::default();
            if let Some((section, title)) = section {
                self.headings.enter(level, "");
                self.section = Some(self.drafts.len());
                let draft =
                    Draft { section: Some(section), ..self.draft(line, title, Purpose::Work) };
                self.drafts.push(draft);
                return Ok(());
            }
            self.headings.enter(level, title);
        }
        match (self.section, checkbox) {
            _ if matches!(line.kind, Kind::Comment | Kind::FrontMatter) => {}
            (Some(draft), Some(Checkbox { blank, text, .. })) => {
                self.drafts[draft].details.push(format!("{}- {text}", " ".repeat(line.indent())));
                let closed =
                    blank.shows.filter(|it| matches!(it, Status::Completed | Status::Skipped));
                self.drafts[draft]
                    .closed_steps
                    .extend(closed.map(|status| format!("- {status}: {text}")));
                self.drafts[draft].boxes.push(blank);
            }
            (Some(draft), None) => self.drafts[draft].details.push(line.text.to_owned()),
            (None, checkbox) => self.take_in_list(line, checkbox, follows_blank),
        }
        Ok(())
    }

    fn take_in_list(
        &mut self,
        line: &Line<'a>,
        checkbox: Option<Checkbox<'a>>,
        follows_blank: bool,
    ) {
        let bullet = pattern!(r"^\s*(?:[-*+]|\d{1,9}[.)])\s+").find(line.text);
        let bullet = bullet.filter(|_| line.kind == Kind::Prose);
        let (indent, is_item) = (line.indent(), bullet.is_some() || checkbox.is_some());
        let words = &line.text[bullet.map_or(0, |bullet| bullet.end())..];
        // A line that was only wrapped goes on with the item above it, however it is indented.
        let is_wrapped = !follows_blank
            && !is_item
            && line.kind == Kind::Prose
            && words.starts_with(char::is_lowercase);
        // A label is for the one list that follows it.
        if follows_blank
            && !self.open.is_empty()
            && indent <= self.open[0].indent
            && !line.is_blank()
            || line.kind == Kind::Code && self.open.is_empty()
        {
            self.label = Purpose::Work;
        }
        if !line.is_blank() && !is_wrapped {
            let inside = self.open.partition_point(|item| item.indent < indent);
            self.open.truncate(inside);
        }
        let around = self.open.last().copied().unwrap_or(OpenItem {
            indent,
            owner: None,
            purpose: self.headings.purpose().max(self.label),
            lists_criteria: false,
        });
        let is_work = around.purpose != Purpose::NoWork && !self.has_exclusive_sections;
        match checkbox {
            Some(Checkbox { blank, text, .. }) if is_work || text.contains(super::super::NOTE) => {
                let parent = around.owner.map(|(draft, _)| draft);
                let draft =
                    Draft { boxes: vec![blank], parent, ..self.draft(line, text, around.purpose) };
                self.open.push(OpenItem {
                    indent,
                    owner: Some((self.drafts.len(), indent)),
                    ..around
                });
                self.drafts.push(draft);
            }
            checkbox => {
                let is_open =
                    checkbox.as_ref().is_some_and(|it| it.blank.shows == Some(Status::Pending));
                self.passed_over.extend((is_open && !around.lists_criteria).then_some(line.start));
                let words = checkbox.map_or(words, |checkbox| checkbox.text);
                self.take_text(line, words, is_item, around);
            }
        }
    }

    /// For a line that is no task.
    fn take_text(&mut self, line: &Line, words: &str, is_item: bool, around: OpenItem) {
        let is_label = line.kind == Kind::Prose && !line.is_blank();
        let purpose = if is_label { Purpose::of(words) } else { Purpose::Work };
        let lists_criteria = purpose == Purpose::NoWork && names_criteria(words);
        if is_item || around.owner.is_some() && purpose != Purpose::Work {
            self.open.push(OpenItem {
                // A label that is no item covers the items that line up with it.
                indent: line.indent().saturating_sub(usize::from(!is_item)).max(around.indent),
                purpose: around.purpose.max(purpose),
                lists_criteria: around.lists_criteria || lists_criteria,
                ..around
            });
        } else if is_label && self.open.is_empty() {
            self.label = purpose;
        }
        let Some((draft, indent)) = around.owner else {
            self.background.extend([line.text, "\n"]);
            return;
        };
        let draft = &mut self.drafts[draft];
        if around.lists_criteria && is_item {
            draft.criteria.push(words.trim().to_owned());
        } else if !lists_criteria {
            let deeper = " ".repeat(line.indent().saturating_sub(indent + 2));
            draft.details.push(format!("{deeper}{}", line.text.trim_start()));
        }
    }

    fn draft(&self, line: &Line, text: &'a str, purpose: Purpose) -> Draft<'a> {
        Draft {
            start: line.start,
            details: Vec::new(),
            criteria: Vec::new(),
            closed_steps: Vec::new(),
            boxes: Vec::new(),
            section: None,
            parent: None,
            heading_path: self.headings.path(),
            heading_number: self.headings.passed,
            phase: self.headings.phases,
            priority: self.headings.priority(),
            is_for_later: purpose.max(self.headings.purpose()) == Purpose::Later,
            text,
        }
    }
}

/// For each line, the section that it begins, and its title. There are none unless one has boxes, so
/// that a plan in prose is not taken for a checklist.
fn sections<'a>(lines: &[Line<'a>]) -> Vec<Option<(Section, &'a str)>> {
    let mut found: Vec<_> = lines.iter().map(section).collect();
    let (mut current, mut has_steps) = (None, false);
    let mut has_boxes = vec![false; lines.len()];
    for (at, line) in lines.iter().enumerate() {
        if let Some((level, _)) = line.heading() {
            current = found[at]
                .as_ref()
                .map(|_| (at, level))
                .or(current.filter(|it: &(_, u8)| it.1 < level));
        } else if let Some(((heading, _), checkbox)) = current
            .filter(|_| line.kind == Kind::Prose)
            .and_then(|it| Some((it, Checkbox::on(line)?)))
        {
            // Boxes with ids of their own are the tasks, and the heading only groups them.
            let is_step = Wording::of(checkbox.text).id.is_none();
            found[heading].take_if(|_| !is_step);
            has_boxes[heading] = true;
            has_steps |= is_step;
        }
    }
    for (section, has_boxes) in found.iter_mut().zip(has_boxes) {
        section.take_if(|_| !(has_boxes || has_steps));
    }
    found
}

fn section<'a>(line: &Line<'a>) -> Option<(Section, &'a str)> {
    let (level, title) = line.heading()?;
    let numbered = pattern!(
        r"^\W*(?:(?i:task|iteration)\s+\d{1,6}(?:\.\d+|[a-z])*\**(?:\s*[:.–—-]\s*|\s+)|([A-Z]{1,8}-\d{1,9})\**\s*(?::|\s[–—-])\s*)\**\s*([^\s*✅].*?)\**(\s*✅)?$"
    );
    let found = numbered.captures(title)?;
    let id = found.get(1).and_then(|id| id.as_str().parse().ok());
    let end = line.start + line.text.find(title)? + title.len();
    let tick = found.get(3).map_or(0, |tick| tick.len());
    let shows = Some(if tick > 0 { Status::Completed } else { Status::Pending });
    let tick = Blank { shows, ..Blank::over(end - tick..end) };
    Some((Section { id, level, tick }, found.get(2)?.as_str()))
}
