//! A Markdown checklist: SpecKit's `tasks.md`, a `fix_plan.md`, or anyone's `TODO.md`.

mod walk;

use std::collections::{HashMap, HashSet};

use wreck_it_core::{Layout, Marks, Origin, Status, Task, TaskId};

use self::walk::{Draft, Walk};
use super::entry::{self, Checkbox, Wording};
use super::{apply_note, note_for, quoted, split_note, title_and_body, unquoted};
use crate::sources::document::{Document, Fault, Format, Item, line_end, put_aside};
use crate::sources::naming::{Namer, identity, sequence};

const ADDED: &str = "## Added by wreck-it";
/// More would be a slip, and could make the graph huge.
const LONGEST_RANGE: usize = 200;

pub(in crate::sources) struct Checklist;

/// What an item's text says of the order.
struct Order {
    is_parallel: bool,
    heading_number: usize,
    phase: u32,
    /// Whether wreck-it wrote it, with its order in its note.
    is_added: bool,
}

impl Format for Checklist {
    const EMPTY: &str = "# Plan\n";

    fn parse(&self, text: &str) -> Result<Document, Fault> {
        let Walk { drafts, background, passed_over, .. } = Walk::through(text)?;
        let (mut items, mut orders, mut namer) = (Vec::new(), Vec::new(), Namer::default());
        let wordings: Vec<_> = drafts.iter().map(|it| Wording::of(split_note(it.text).0)).collect();
        namer.expect(wordings.iter().map(|wording| wording.title.as_str()));
        for (draft, wording) in drafts.into_iter().zip(wordings) {
            let parent = draft.parent.map(|parent| -> &Item { &items[parent] });
            let (item, order) = item(draft, wording, parent.map(|it| &it.task), &mut namer)?;
            items.push(item);
            orders.push(order);
        }
        link(&mut items, &orders);
        let mut document = Document { items, background, passed_over, may_be_empty: false };
        document.settle_epics();
        arrange(&mut document.items, &orders);
        Ok(document)
    }

    fn append(&self, text: &str, tasks: &[&Task]) -> Result<String, Fault> {
        let (end, mut longer) = (line_end(text), text.to_owned());
        if !longer.is_empty() && !longer.ends_with(['\n', '\r']) {
            longer += end;
        }
        let last_heading = text.rsplit(['\n', '\r']).find(|line| line.starts_with('#'));
        if last_heading.map(str::trim_end) != Some(ADDED) {
            longer += &format!("{end}{ADDED}{end}{end}");
        }
        for task in tasks {
            let ((title, body), mark) = (title_and_body(task), Checkbox::word(task.status));
            longer +=
                &format!("- [{mark}] {title} {}{end}{}", note_for(task), quoted(body, "  ", end));
        }
        Ok(longer)
    }
}

fn item(
    draft: Draft,
    mut wording: Wording,
    parent: Option<&Task>,
    namer: &mut Namer,
) -> Result<(Item, Order), Fault> {
    let (text, note) = split_note(draft.text);

    let unnamed: TaskId = "(none)".parse().map_err(|problem| Fault(draft.start, problem))?;
    let mut task = Task {
        parent_id: parent.map(|parent| parent.id.clone()),
        priority: wording.priority.or(parent.map(|it| it.priority)).unwrap_or(draft.priority),
        acceptance_criteria: draft.criteria,
        labels: std::mem::take(&mut wording.labels),
        origin: Origin {
            layout: Layout::Checklist,
            marks: Marks::DONE_OR_SKIPPED,
            ..Origin::default()
        },
        ..Task::new(unnamed, "")
    };
    if !draft.heading_path.is_empty() {
        task.context = format!("It is listed under: {}", draft.heading_path);
    }
    if !draft.closed_steps.is_empty() {
        task.context +=
            &format!("\n\nThese steps are not to be done:\n{}", draft.closed_steps.join("\n"));
    }
    let described = |title: &str, details: Vec<&str>| {
        format!("{title}\n{}", details.join("\n")).trim_end().to_owned()
    };
    let mut added = Task { origin: task.origin.clone(), ..Task::new(task.id.clone(), "") };
    let is_added = apply_note(&mut added, note, draft.start)?;
    if is_added {
        let description =
            described(text, draft.details.iter().map(|line| unquoted(line)).collect());
        task = Task { description, ..added };
        namer.claim(&task.id);
    } else {
        apply_note(&mut task, note, draft.start)?;
        let given = draft.section.as_ref().and_then(|section| section.id.clone()).or(wording.id);
        let place = parent.map_or(&draft.heading_path, |parent| &parent.description);
        task.id =
            given.filter(|id| namer.claim(id)).unwrap_or_else(|| namer.name(&wording.title, place));
        task.description =
            described(&wording.title, draft.details.iter().map(String::as_str).collect());
        let is_a_line = draft.section.is_none();
        task.origin.identity =
            is_a_line.then(|| identity(&wording.title, &task.acceptance_criteria));
    }
    let (mut blanks, mut word) = (draft.boxes, Checkbox::word as fn(Status) -> &'static str);
    if blanks.iter().any(|blank| blank.shows != Some(Status::Skipped)) {
        blanks.retain(|blank| blank.shows != Some(Status::Skipped));
    }
    if let Some(section) = draft.section.filter(|_| blanks.is_empty()) {
        (blanks, task.origin.marks) = (vec![section.tick], Marks::DONE);
        word = |status| if status == Status::Completed { " ✅" } else { "" };
    }
    let shown = [Status::InProgress, Status::Pending, Status::Completed];
    let is_shown = |status: &Status| blanks.iter().any(|blank| blank.shows == Some(*status));
    task.status = shown.into_iter().find(is_shown).unwrap_or(Status::Skipped);
    if !is_added && (draft.is_for_later || wording.is_for_later) {
        put_aside(&mut task);
    }
    let order = Order {
        is_parallel: wording.is_parallel && !is_added,
        heading_number: draft.heading_number,
        phase: draft.phase,
        is_added,
    };
    Ok((Item { task, start: draft.start, blanks, word, tries: None }, order))
}

/// Turns "depends on T012" into a dependency.
fn link(items: &mut [Item], orders: &[Order]) {
    let ids: Vec<_> = items.iter().map(|item| item.task.id.clone()).collect();
    let positions: HashMap<_, _> =
        ids.iter().enumerate().map(|(at, id)| (id.as_str(), at)).collect();
    let family = |id: &str| id.chars().take_while(|c| !c.is_ascii_digit()).collect::<String>();
    for (Item { task, .. }, _) in items.iter_mut().zip(orders).filter(|(_, order)| !order.is_added)
    {
        let mut needed: Vec<TaskId> = Vec::new();
        for (first, last) in entry::dependencies(&task.description) {
            match positions.get(first).zip(last.and_then(|last| positions.get(last))) {
                Some((&from, &to)) if from < to && to - from < LONGEST_RANGE => {
                    needed.extend_from_slice(&ids[from..=to]);
                }
                // One that only looks like an id, as "UTF-8" does, is no dependency. One that is of
                // this file's kind and does not exist is an error.
                _ => needed.extend(
                    ([first].into_iter().chain(last))
                        .filter(|id| {
                            positions.contains_key(id) || family(id) == family(task.id.as_str())
                        })
                        .filter_map(|id| id.parse().ok()),
                ),
            }
        }
        needed.retain(|id| *id != task.id);
        task.depends_on.extend(needed);
    }
}

/// A list runs in its order, one task at a time. Only `[P]` lets neighbours run side by side.
fn arrange(items: &mut [Item], orders: &[Order]) {
    let epics: HashSet<_> = items.iter().filter_map(|item| item.task.parent_id.clone()).collect();
    let has_parallels = orders.iter().any(|order| order.is_parallel);
    let step = |(at, order): (usize, &Order)| {
        let group = if has_parallels {
            order.is_parallel.then_some(order.heading_number)
        } else {
            Some(order.phase as usize)
        };
        (items[at].task.generated_by.is_none() && !epics.contains(&items[at].task.id))
            .then_some((at, group))
    };
    let steps: Vec<_> = orders.iter().enumerate().filter_map(step).collect();
    if has_parallels || orders.iter().any(|order| order.phase > 0) {
        sequence(items, &steps);
    }
    items.iter_mut().for_each(|item| item.task.origin.is_in_line = !has_parallels);
}
