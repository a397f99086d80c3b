//! Adds to a JSON plan, leaving every other byte as it was.

use jsonc_parser::ast::Object;
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};
use wreck_it_core::{Status, Task};

use super::fields::FIELDS;
use super::foreign;
use super::parse::{self, Dialect, List, property};
use crate::sources::PRIORITIES;
use crate::sources::document::{Blank, Fault};

type Fields = Vec<(&'static str, Value)>;

/// The value of one of `keys`, or a place for the first that is laid out like the task's last field.
pub(super) fn blank(file: &str, task: &Object, keys: &[&str]) -> Blank {
    if let Some(old) = property(task, keys) {
        return Blank::over(old.value.start()..old.value.end());
    }
    let last = task.properties.last().expect("a task says what is to be done");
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
    Blank::new_at(last.end(), format!(",{gap}\"{}\"{colon}", keys[0]), "")
}

pub(super) fn append(file: &str, list: &List, tasks: &[&Task]) -> Result<String, Fault> {
    let root = CstRootNode::parse(file, &parse::OPTIONS)?;
    let array = match list.path.split_last() {
        None => root.array_value(),
        Some((key, tags)) => (root.object_value())
            .and_then(|top| tags.iter().try_fold(top, |object, tag| object.object_value(tag)))
            .and_then(|object| object.array_value(key)),
    };
    let array = array.expect("the file was read as a list of tasks");
    for task in tasks {
        let fields = match list.dialect {
            Dialect::Own => own_fields(task),
            Dialect::Stories => story_fields(task, &list.objects),
            Dialect::TaskMaster => task_master_fields(task),
        };
        let fields = fields.iter().map(|(key, value)| ((*key).to_owned(), input(value)));
        array.append(CstInputValue::Object(fields.collect()));
    }
    Ok(root.to_string())
}

pub(in crate::sources) fn own_file(tasks: &[Task]) -> String {
    let object = |task| {
        let field = |(key, value): &(_, Value)| format!("    \"{key}\": {value}");
        format!("  {{\n{}\n  }}", Vec::from_iter(own_fields(task).iter().map(field)).join(",\n"))
    };
    format!("[\n{}\n]\n", Vec::from_iter(tasks.iter().map(object)).join(",\n"))
}

/// What a task has besides its description and its status, as one line that is safe inside an HTML
/// comment.
pub(in crate::sources) fn particulars(task: &Task) -> String {
    let field = |(key, value): &(_, Value)| format!("\"{key}\": {value}");
    let fields = own_fields_except(task, &["description", "status"]);
    let object = format!("{{{}}}", Vec::from_iter(fields.iter().map(field)).join(", "));
    object.replace('<', "\\u003c").replace('>', "\\u003e")
}

/// Those that differ from their defaults.
fn own_fields(task: &Task) -> Fields {
    let [values, defaults] = [task, &Task::new(task.id.clone(), "")].map(|task| json!(task));
    let is_given =
        |field: &&str| ["id", "status"].contains(field) || values[field] != defaults[field];
    FIELDS.iter().copied().filter(is_given).map(|field| (field, values[field].clone())).collect()
}

fn own_fields_except(task: &Task, others: &[&str]) -> Fields {
    own_fields(task).into_iter().filter(|(field, _)| !others.contains(field)).collect()
}

/// Another tool's fields, between those that all have and those that only wreck-it reads.
fn foreign_fields(task: &Task, theirs: Fields) -> Fields {
    let description = task.description.trim();
    let (title, rest) = description.split_once('\n').unwrap_or((description, ""));
    // A description that only repeats the title is passed over when it is read.
    let (title, rest) = if title.trim() == rest.trim() { (description, "") } else { (title, rest) };
    let id = task.id.as_str();
    let number = id.parse::<u32>().ok().filter(|number| number.to_string() == id);
    let all = [
        ("id", number.map_or(json!(id), |number| json!(number))),
        ("title", json!(title.trim())),
        ("description", json!(rest.trim())),
    ];
    let said = ["id", "description", "status", "priority", "depends_on", "acceptance_criteria"];
    all.into_iter().chain(theirs).chain(own_fields_except(task, &said)).collect()
}

fn story_fields(task: &Task, others: &[Object]) -> Fields {
    let ranks = foreign::ranks(others);
    let from_last = usize::try_from(task.priority).unwrap_or(0);
    let rank = ranks.iter().rev().nth(from_last).or(ranks.first());
    let number = |rank: &f64| rank.to_string().parse::<Value>().unwrap_or_default();
    let mut fields = vec![("acceptanceCriteria", json!(task.acceptance_criteria))];
    fields.extend(rank.map(|rank| ("priority", number(rank))));
    fields.push((foreign::usual_flag(others), json!(task.status == Status::Completed)));
    fields.extend((!task.depends_on.is_empty()).then(|| ("dependsOn", json!(task.depends_on))));
    let mut fields = foreign_fields(task, fields);
    // Story ids are text, whatever they look like.
    fields[0].1 = json!(task.id);
    fields
}

fn task_master_fields(task: &Task) -> Fields {
    let priority = PRIORITIES.iter().find(|(_, level)| *level <= task.priority);
    let mut fields = vec![
        ("status", json!(foreign::status_word(task.status).trim_matches('"'))),
        ("priority", json!(priority.map_or("low", |(word, _)| word))),
        ("dependencies", json!(task.depends_on)),
        ("subtasks", json!([])),
    ];
    let criteria = &task.acceptance_criteria;
    fields.extend((!criteria.is_empty()).then(|| ("acceptanceCriteria", json!(criteria))));
    foreign_fields(task, fields)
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
