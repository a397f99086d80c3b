//! Reads other tools' tasks: the stories of a `prd.json`, and Task Master's tasks and subtasks.

use std::collections::{HashMap, HashSet};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use wreck_it_core::{Marks, Status, Task, TaskId, text};

use super::fields::{Field, field_named, refuse_slip};
use super::parse::{FLAGS, property};
use super::write::blank;
use crate::sources::document::{Blank, Fault, Item, put_aside, within_limit};
use crate::sources::naming::{Namer, sequence};

/// The keys whose text makes up a task's description, in order, each with the label that it gets.
const TEXTS: &[(&str, &str)] = &[
    ("title", ""),
    ("description", ""),
    ("details", ""),
    ("steps", "Steps:\n"),
    ("teststrategy", "Test strategy:\n"),
];

/// wreck-it's fields that mean the same wherever they are found. The others count only in
/// wreck-it's own spelling and with a value that it knows, since `role` may as well be "admin".
const UNMISTAKABLE: &[&str] =
    &["depends_on", "verify", "may_edit", "timeout_seconds", "max_retries"];

pub(super) fn stories(text: &str, objects: &[Object]) -> Result<Vec<Item>, Fault> {
    let (mut items, mut namer, ranks) = (Vec::new(), Namer::default(), ranks(objects));
    let flag = usual_flag(objects);
    for object in objects {
        let mut task = task(object, &mut namer)?;
        // The lowest number goes first. Counted from the last, so that an added task goes there.
        if let Some(rank) = rank(object) {
            task.priority = (ranks.len() - ranks.partition_point(|&other| other <= rank)) as i64;
        }
        let word: fn(Status) -> &'static str;
        let blank = if property(object, FLAGS).is_none() && field(object, "status").is_some() {
            (task.status, task.origin.marks) = (status(object)?, Marks::ALL_BUT_FAILED);
            word = status_word;
            blank(text, object, &["status"])
        } else {
            (task.status, task.origin.marks) = (flagged(object)?, Marks::DONE);
            word = |status| if status == Status::Completed { "true" } else { "false" };
            if status(object).is_ok_and(|status| status == Status::Skipped) {
                put_aside(&mut task);
            }
            let own =
                property(object, FLAGS).map(|it| Blank::over(it.value.start()..it.value.end()));
            own.unwrap_or_else(|| blank(text, object, &[flag]))
        };
        items.push(Item { task, start: object.start(), blanks: vec![blank], word, tries: None });
    }
    // Group 0 is for those that run by themselves.
    let group = |object| field(object, "parallelgroup")?.text().ok().filter(|group| group != "0");
    let listed =
        objects.iter().enumerate().filter(|&(at, _)| items[at].task.generated_by.is_none());
    let steps: Vec<_> = listed.map(|(at, object)| (at, group(object))).collect();
    if steps.iter().any(|(_, group)| group.is_some()) {
        sequence(&mut items, &steps);
    }
    Ok(items)
}

/// The numbers that stories give as their priority, from the first to the last.
pub(super) fn ranks(objects: &[Object]) -> Vec<f64> {
    let mut ranks: Vec<_> = objects.iter().filter_map(rank).collect();
    ranks.sort_by(f64::total_cmp);
    ranks.dedup();
    ranks
}

/// "P1" is a number too.
fn rank(story: &Object) -> Option<f64> {
    let priority = field(story, "priority")?.text().ok()?;
    priority
        .trim()
        .trim_start_matches(['P', 'p'])
        .parse()
        .ok()
        .filter(|rank: &f64| rank.is_finite())
}

/// The key by which these stories say that they are done.
pub(super) fn usual_flag(objects: &[Object]) -> &'static str {
    let is_used = |flag: &&str| objects.iter().any(|object| property(object, &[flag]).is_some());
    FLAGS.iter().copied().find(is_used).unwrap_or(FLAGS[0])
}

fn flagged(story: &Object) -> Result<Status, Fault> {
    let Some(flag) = property(story, FLAGS) else { return Ok(Status::Pending) };
    let name = FLAGS.iter().find(|&&name| name == text::fold(flag.name.as_str()));
    let field = Field { name: name.unwrap_or(&FLAGS[0]), value: &flag.value };
    let word = match &flag.value {
        Value::BooleanLit(flag) => flag.value.to_string(),
        Value::NullKeyword(_) => String::new(),
        _ => text::fold(&field.text().map_err(|_| field.expected("true or false"))?),
    };
    match word.as_str() {
        "true" | "yes" | "1" => Ok(Status::Completed),
        "false" | "no" | "0" | "" => Ok(Status::Pending),
        _ => Err(field.expected("true or false")),
    }
}

pub(super) fn task_master(text: &str, objects: &[Object]) -> Result<Vec<Item>, Fault> {
    let mut items = Vec::new();
    add_family(text, &Vec::from_iter(objects), None, &mut items)?;
    let ids: HashSet<_> = items.iter().map(|item| item.task.id.clone()).collect();
    let last_part = |id: &TaskId| Some((id.as_str().rsplit_once('.')?.1.parse().ok()?, id.clone()));
    let by_own_name: HashMap<TaskId, _> =
        items.iter().rev().filter_map(|item| last_part(&item.task.id)).collect();
    for Item { task, .. } in items.iter_mut().filter(|item| item.task.generated_by.is_none()) {
        for needed in &mut task.depends_on {
            let sibling =
                task.parent_id.as_ref().and_then(|it| format!("{it}.{needed}").parse().ok());
            let is_slug = needed.as_str().parse::<u64>().is_err() && !ids.contains(needed);
            let cousin = by_own_name.get(needed).filter(|_| is_slug).cloned();
            let sibling = sibling.filter(|id| ids.contains(id) && *id != task.id);
            if let Some(meant) = sibling.or(cousin) {
                *needed = meant;
            }
        }
        // To be part of a task is all that can be meant by that.
        task.depends_on.retain(|needed| Some(needed) != task.parent_id.as_ref());
    }
    Ok(items)
}

/// Adds tasks that have one parent, each followed by its subtasks.
fn add_family(
    text: &str,
    siblings: &[&Object],
    parent: Option<&Task>,
    items: &mut Vec<Item>,
) -> Result<(), Fault> {
    let mut namer = Namer::default();
    let tasks = siblings.iter().map(|object| task(object, &mut namer));
    let tasks = tasks.collect::<Result<Vec<_>, _>>()?;
    // Subtasks that say nothing of their order are steps.
    let are_steps = parent.is_some() && tasks.iter().all(|task| task.depends_on.is_empty());
    let mut previous = None;
    for (mut task, object) in tasks.into_iter().zip(siblings) {
        (task.status, task.origin.marks) = (status(object)?, Marks::ALL_BUT_FAILED);
        if let Some(parent) = parent {
            let id = format!("{}.{}", parent.id, task.id);
            if !task.id.as_str().starts_with(&format!("{}.", parent.id)) {
                task.id = id.parse().map_err(|problem| Fault(object.start(), problem))?;
            }
            task.parent_id = Some(parent.id.clone());
            let word = field(object, "status").and_then(|it| it.text().ok()).unwrap_or_default();
            task.origin.holds_its_epic =
                task.status == Status::Skipped && !text::fold(&word).starts_with("cancel");
            // Its own counts only among its siblings, which their order settles as well.
            task.priority = parent.priority;
        }
        if are_steps && task.status != Status::Skipped {
            task.depends_on.extend(previous.replace(task.id.clone()));
        }
        let subtasks = field(object, "subtasks").and_then(|list| list.value.as_array());
        let subtasks = subtasks.into_iter().flat_map(|list| &list.elements).map(|value| {
            value.as_object().ok_or_else(|| Field { name: "subtasks", value }.expected("tasks"))
        });
        let subtasks = subtasks.collect::<Result<Vec<_>, _>>()?;
        let epic = (!subtasks.is_empty()).then(|| task.clone());
        let blanks = vec![blank(text, object, &["status"])];
        items.push(Item { task, start: object.start(), blanks, word: status_word, tries: None });
        within_limit(items.len(), object.start())?;
        add_family(text, &subtasks, epic.as_ref(), items)?;
    }
    Ok(())
}

fn status(object: &Object) -> Result<Status, Fault> {
    let Some(status) = field(object, "status") else { return Ok(Status::Pending) };
    match text::fold(&status.text()?).as_str() {
        "" => Ok(Status::Pending),
        // Both wait for a person.
        "review" | "blocked" => Ok(Status::Skipped),
        _ => status.word(),
    }
}

pub(super) fn status_word(status: Status) -> &'static str {
    match status {
        Status::Pending | Status::Failed => r#""pending""#,
        Status::InProgress => r#""in-progress""#,
        Status::Completed => r#""done""#,
        Status::Skipped => r#""deferred""#,
    }
}

/// All but the status, and a priority that is a number.
fn task(object: &Object, namer: &mut Namer) -> Result<Task, Fault> {
    let mut parts: Vec<String> = Vec::new();
    for &(key, label) in TEXTS {
        let part = field(object, key).or_else(|| field(object, "name").filter(|_| key == "title"));
        let part = part.map(prose).unwrap_or_default();
        if !part.is_empty() && !parts.contains(&part) {
            parts.push(format!("{label}{part}"));
        }
    }
    let Some(title) = parts.first() else {
        let fix = "Give it a \"title\" or a \"description\".";
        return Err(Fault::new(object.start(), "this task does not say what is to be done", fix));
    };
    let id = field(object, "id").map_or_else(|| Ok(namer.name(title, "")), Field::word)?;
    let mut task = Task::new(id, parts.join("\n\n"));
    task.context = field(object, "notes").map(prose).unwrap_or_default();
    task.labels.extend(field(object, "category").and_then(|it| it.text().ok()));
    for property in &object.properties {
        let key = property.name.as_str();
        match field_named(key).map(|name| Field { name, value: &property.value }) {
            Some(Field { name: "status", .. }) => {}
            Some(field @ Field { name: "priority", .. }) => {
                let word = text::fold(&field.text().unwrap_or_default());
                task.priority = crate::sources::priority_of(&word).unwrap_or(0);
            }
            Some(field @ Field { name: "acceptance_criteria", .. }) => {
                task.acceptance_criteria = entries(field);
            }
            Some(field) if UNMISTAKABLE.contains(&field.name) => field.store_in(&mut task)?,
            Some(field) if field.name == key => drop(field.store_in(&mut task)),
            None if text::fold(key).starts_with("dep") => refuse_slip(property, true)?,
            Some(_) | None => {}
        }
    }
    Ok(task)
}

fn field<'a>(object: &'a Object<'a>, name: &'static str) -> Option<Field<'a>> {
    let value = &property(object, &[name])?.value;
    value.as_null_keyword().is_none().then_some(Field { name, value })
}

/// Text, or a list as bullets.
fn prose(field: Field) -> String {
    let bullet = if field.value.as_array().is_some() { "- " } else { "" };
    Vec::from_iter(entries(field).iter().map(|entry| format!("{bullet}{entry}"))).join("\n")
}

/// The texts in a value, however it is built.
fn entries(field: Field) -> Vec<String> {
    let within = |value| entries(Field { value, ..field });
    match field.value {
        Value::Array(list) => list.elements.iter().flat_map(within).collect(),
        Value::Object(object) => {
            let parts: Vec<_> = object.properties.iter().flat_map(|it| within(&it.value)).collect();
            Vec::from_iter((!parts.is_empty()).then(|| parts.join(": ")))
        }
        _ => {
            let text = field.text().unwrap_or_default();
            Vec::from_iter(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        }
    }
}
