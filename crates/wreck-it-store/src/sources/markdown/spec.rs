//! A spec: one Markdown file that is one task.

use wreck_it_core::{Digest, Layout, Marks, Origin, Status, Task, TaskId};

use super::entry::Checkbox;
use super::headings::names_criteria;
use super::lines::{Kind, Line, lines};
use super::{
    NOTE, apply_note, note_for, pattern, quoted, spec_status, split_note, title_and_body, unquoted,
};
use crate::sources::document::{Blank, Document, Fault, Format, Item, line_end};

pub(in crate::sources) struct Spec {
    /// From the file's name.
    pub(in crate::sources) id: TaskId,
}

impl Format for Spec {
    const EMPTY: &str = "";

    fn parse(&self, text: &str) -> Result<Document, Fault> {
        let (lines, end) = (lines(text), line_end(text));
        // In a spec that wreck-it wrote, the title and the quotation are a task's words, whatever they say.
        let first =
            usize::from(text.contains(&format!("{NOTE} {{\"id\"")) && text.starts_with("# "));
        let mut said = spec_status::own(&lines);
        said.retain(|it| first == 0 || it.number > 0 && !lines[it.number].text.starts_with('>'));
        let mut task =
            Task { status: spec_status::status(&said), ..Task::new(self.id.clone(), "") };
        let mut is_prose = vec![true; lines.len()];
        said.iter().for_each(|line| is_prose[line.number] = false);

        let (mut tries, mut count, mut is_added) = (None, 0, false);
        for (number, line) in
            lines.iter().enumerate().skip(first).filter(|(_, line)| line.kind != Kind::Code)
        {
            let counter = pattern!(
                r"^[\s#*_-]*(?:<!--)?\s*NR_OF_TRIES[*_]*\s*[:=][*_]*\s*(\d{1,9})[\s*_]*(?:-->)?\s*$"
            );
            if let Some(digits) = counter.captures(line.text).and_then(|found| found.get(1)) {
                tries = Some(Blank::over(line.start + digits.start()..line.start + digits.end()));
                (count, is_prose[number]) = (digits.as_str().parse().unwrap_or(0), false);
            } else if let ("", note @ Some(_)) = split_note(line.text) {
                is_added |= apply_note(&mut task, note, line.start)?;
                is_prose[number] = false;
            }
        }
        let prose: Vec<_> =
            lines.iter().zip(is_prose).filter_map(|(line, is)| is.then_some(line)).collect();
        task.description = if is_added { added_description(&prose) } else { description(&prose) };
        if task.description.is_empty() {
            return Err(Fault::new(
                0,
                "this spec is empty",
                "Say what is to be built, or remove the file.",
            ));
        }
        task.acceptance_criteria.extend(criteria(&prose));
        task.origin = Origin {
            layout: Layout::Spec,
            marks: Marks::DONE_OR_SKIPPED,
            tries: Some(count),
            is_in_line: true,
            // The description depends on what is a heading, which a new line can change.
            identity: (!is_added).then(|| {
                Digest::of_words(&Vec::from_iter(prose.iter().map(|it| it.text)).join(" "))
            }),
            ..Origin::default()
        };

        let mut blanks: Vec<_> = said.into_iter().map(|line| line.blank).collect();
        if blanks.is_empty() {
            blanks.push(place_for_status(&lines, end));
        }
        let gap = if text.ends_with(['\n', '\r']) { end.to_owned() } else { end.repeat(2) };
        let at_the_end =
            || Blank::new_at(text.len(), format!("{gap}<!-- NR_OF_TRIES: "), format!(" -->{end}"));
        // What is written after an open fence would be taken for code.
        let runaway = lines.iter().rev().take_while(|line| line.kind == Kind::RunawayCode).last();
        if let Some(fence) = runaway.filter(|_| !is_added && task.status == Status::Pending) {
            return Err(Fault::new(fence.start, "this code fence is never closed", "Close it."));
        }
        let tries = tries.or_else(|| (is_added || runaway.is_none()).then(at_the_end));
        let item = Item { task, start: 0, blanks, word: spec_status::word, tries };
        Ok(Document { items: vec![item], ..Document::default() })
    }

    fn append(&self, _: &str, _: &[&Task]) -> Result<String, Fault> {
        Err(Fault::new(0, "a spec holds only one task", "Name its folder with --task-file."))
    }
}

/// A spec for a task that wreck-it adds.
pub(in crate::sources) fn spec_text(task: &Task) -> String {
    let ((title, body), status) = (title_and_body(task), spec_status::word(task.status));
    let body = if body.is_empty() { String::new() } else { quoted(body, "", "\n") + "\n" };
    format!("# {title}\n\n## Status: {status}\n\n{body}{}\n", note_for(task))
}

fn added_description(prose: &[&Line]) -> String {
    let title = prose.first().map_or("", |line| line.text.strip_prefix("# ").unwrap_or(line.text));
    let body: Vec<_> = prose.iter().skip(1).map(|line| unquoted(line.text)).collect();
    format!("{title}\n\n{}", body.join("\n").trim()).trim().to_owned()
}

/// Its title comes first, since that becomes the commit's subject.
fn description(prose: &[&Line]) -> String {
    let is_content =
        |line: &&&Line| !line.is_blank() && !matches!(line.kind, Kind::FrontMatter | Kind::Comment);
    let titled =
        prose.iter().find(is_content).and_then(|line| Some((line.start, line.heading()?.1)));
    let preamble =
        pattern!(r"(?i)^((feature )?spec(ification)?( \d+)?\s*[:–—-]\s*|\d+\s*[:–—-]\s+)");
    let title = titled.map(|(_, title)| preamble.replace(title, "")).unwrap_or_default();
    let body = prose.iter().filter(|line| Some(line.start) != titled.map(|(start, _)| start));
    let body: Vec<_> = body.map(|line| line.text).collect();
    format!("{title}\n\n{}", body.join("\n").trim()).trim().to_owned()
}

/// The items of the lists under "Acceptance Criteria" and the like.
fn criteria(prose: &[&Line]) -> Vec<String> {
    let (mut found, mut under, mut is_labelled) = (Vec::new(), None, false);
    for line in prose.iter().filter(|line| !line.is_blank()) {
        let bullet = pattern!(r"^\s*(?:[-*+]|\d{1,9}[.)])\s+").find(line.text);
        if let Some((level, title)) = line.heading() {
            under = under.filter(|&above| above < level).or(names_criteria(title).then_some(level));
            is_labelled = false;
        } else if let Some(bullet) = bullet.filter(|_| line.kind == Kind::Prose) {
            let text =
                Checkbox::on(line).map_or(&line.text[bullet.end()..], |checkbox| checkbox.text);
            found.extend((under.is_some() || is_labelled).then(|| text.trim().to_owned()));
        } else if line.indent() == 0 {
            is_labelled = line.kind == Kind::Prose && names_criteria(line.text);
        } else if let Some(last) = found.last_mut().filter(|_| under.is_some() || is_labelled) {
            last.extend([" ", line.text.trim()]);
        }
    }
    found
}

/// Below the title or, with none, at the top.
fn place_for_status(lines: &[Line], end: &str) -> Blank {
    let first = lines.iter().find(|line| !line.is_blank() && line.kind != Kind::FrontMatter);
    match first {
        Some(title) if title.heading().is_some() && pattern!(r"^#{1,6}\s").is_match(title.text) => {
            Blank::new_at(title.end(), format!("{end}{end}## Status: "), "")
        }
        Some(first) => Blank::new_at(first.start, "## Status: ", end.repeat(2)),
        None => {
            Blank::new_at(lines.last().map_or(0, Line::end), format!("{end}{end}## Status: "), "")
        }
    }
}
