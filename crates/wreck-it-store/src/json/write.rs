//! Edits a task file's text, leaving every other byte as it was.

use std::collections::{HashMap, HashSet};

use jsonc_parser::ast::Object;
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;
use wreck_it_core::{Status, StatusChange, Task};

use super::fields::{self, FIELDS};
use super::parse::{self, Fault};

/// The new text, and the changes that are in it.
pub(super) fn statuses(
    file: &str,
    changes: &[StatusChange],
) -> Result<(String, Vec<StatusChange>), Fault> {
    let wanted: HashMap<_, _> = changes.iter().map(|change| (&change.task, change)).collect();
    let (mut text, mut copied, mut made) = (String::with_capacity(file.len()), 0, Vec::new());
    for object in parse::objects(file)? {
        let task = fields::task(&object)?;
        let fits = |change: &&&StatusChange| {
            change.from == task.status && change.fingerprint == task.fingerprint()
        };
        if let Some(&change) = wanted.get(&task.id).filter(fits) {
            let (range, replacement) = status_edit(file, &object, change.to);
            text.extend([&file[copied..range.start], &replacement]);
            copied = range.end;
            made.push(change.clone());
        }
    }
    Ok((text + &file[copied..], made))
}

/// Replaces the status, or adds one laid out like the task's last field.
fn status_edit(file: &str, task: &Object, status: Status) -> (std::ops::Range<usize>, String) {
    let is_status = |key: &str| fields::field_named(key) == Some("status");
    if let Some(old) = task.properties.iter().find(|property| is_status(property.name.as_str())) {
        return (old.value.start()..old.value.end(), format!("\"{status}\""));
    }
    let last = task.properties.last().expect("a task has an id and a description");
    let before = &file[..last.start()];
    let mut gap = &before[before.trim_end().len()..];
    if let Some(newline) = gap.rfind('\n') {
        gap = &gap[gap[..newline].strip_suffix('\r').map_or(newline, str::len)..];
    }
    // A comment after the last field is about that field, and has to stay on its line.
    if file[last.end()..].trim_start_matches([' ', '\t', ',']).starts_with('/') {
        gap = " ";
    }
    let colon = if &file[last.name.end()..last.value.start()] == ":" { ":" } else { ": " };
    (last.end()..last.end(), format!(",{gap}\"status\"{colon}\"{status}\""))
}

/// The text with the tasks that it lacks added, giving only the fields that differ from their defaults.
pub(super) fn append(file: &str, tasks: &[Task]) -> Result<String, Fault> {
    let present: HashSet<_> = parse::listing(file)?.tasks.into_iter().map(|task| task.id).collect();
    let root = CstRootNode::parse(file, &parse::OPTIONS)?;
    let array = root.array_value().or_else(|| root.object_value()?.array_value("tasks"));
    let array = array.expect("the file was read as a list of tasks");
    for task in tasks.iter().filter(|task| !present.contains(&task.id)) {
        let [values, defaults] =
            [task, &Task::new(task.id.clone(), "")].map(|task| serde_json::json!(task));
        let given = FIELDS.iter().filter(|&&field| {
            ["id", "status"].contains(&field) || values[field] != defaults[field]
        });
        array.append(CstInputValue::Object(
            given.map(|&field| (field.to_owned(), input(&values[field]))).collect(),
        ));
    }
    Ok(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
