//! Reads one task from a JSON object, as people write them.
//!
//! Keys match in any case and with any separators. A number will do for text and the reverse, one
//! value for a list, and null for absent. Unknown keys are left alone, unless one looks like a slip
//! for a key that changes what runs.

use std::path::{Component, Path};
use std::str::FromStr;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use wreck_it_core::{Artefact, ArtefactKind, Problem, Task, text};
use wreck_it_host::Patterns;

use super::parse::{self, describe};
use crate::sources::document::Fault;

/// In the order in which they are written.
pub(super) const FIELDS: &[&str] = &[
    "id",
    "description",
    "context",
    "status",
    "role",
    "kind",
    "cooldown_seconds",
    "last_attempt_at",
    "phase",
    "depends_on",
    "parent_id",
    "priority",
    "complexity",
    "timeout_seconds",
    "max_retries",
    "acceptance_criteria",
    "verify",
    "may_edit",
    "inputs",
    "outputs",
    "labels",
    "agent",
    "runtime",
    "prerequisite_of",
    "generated_by",
];

/// Fields that would change what runs, and that wreck-it cannot honour.
const UNSUPPORTED: &[&str] = &["evaluation", "precondition_prompt", "system_prompt_override"];

const ALIASES: &[(&str, &str)] = &[
    ("blocked_by", "depends_on"),
    ("cooldown", "cooldown_seconds"),
    ("dependencies", "depends_on"),
    ("depends", "depends_on"),
    ("deps", "depends_on"),
    ("parent", "parent_id"),
    ("retries", "max_retries"),
    ("timeout", "timeout_seconds"),
    ("verify_command", "verify"),
];

/// Other tools' ways of saying that a task is done. Passing over one would do the task again.
const STATUS_LIKE: &[&str] = &["complete", "completed", "done", "passes", "state"];

/// The field that a key stands for.
pub(super) fn field_named(key: &str) -> Option<&'static str> {
    if let Some(field) = FIELDS.iter().find(|&&field| field == key) {
        return Some(field);
    }
    let key = text::fold(key);
    let own_names = FIELDS.iter().chain(UNSUPPORTED).map(|&field| (field, field));
    let mut names = own_names.chain(ALIASES.iter().copied());
    names
        .find(|(name, _)| name.chars().filter(|&c| c != '_').eq(key.chars()))
        .map(|(_, field)| field)
}

pub(super) fn task(object: &Object) -> Result<Task, Fault> {
    let mut fields: Vec<Field> = Vec::new();
    let mut unknown = Vec::new();
    for property in &object.properties {
        match field_named(property.name.as_str()) {
            Some(name) if fields.iter().any(|field| field.name == name) => {
                return Err(Fault::new(
                    property.start(),
                    format!("this task has \"{name}\" twice"),
                    "Remove one.",
                ));
            }
            Some(name) => fields.push(Field { name, value: &property.value }),
            None => unknown.push(property),
        }
    }
    let has_status = fields.iter().any(|field| field.name == "status");
    unknown.into_iter().try_for_each(|property| refuse_slip(property, has_status))?;
    fields.retain(|field| !matches!(field.value, Value::NullKeyword(_)));

    let required = |name: &str| {
        let missing = || {
            Fault::new(
                object.start(),
                format!("this task has no \"{name}\""),
                "Every task needs an id and a description.",
            )
        };
        let field = fields.iter().find(|field| field.name == name).ok_or_else(missing)?;
        if field.text()?.trim().is_empty() { Err(missing()) } else { Ok(field) }
    };
    let mut task = Task::new(required("id")?.word()?, required("description")?.text()?);
    fields.iter().try_for_each(|field| field.store_in(&mut task))?;
    Ok(task)
}

/// Lays the fields of a JSON object over a task, for formats that have no place for them. Says
/// whether the id was among them.
pub(in crate::sources) fn overlay(task: &mut Task, json: &str) -> Result<bool, Problem> {
    let mut lay = || {
        let Value::Object(object) = parse::root(json)? else {
            return Err(Fault::new(0, "expected fields", r#"Write them as {"verify": "…"}."#));
        };
        let mut has_id = false;
        for property in &object.properties {
            let field = |name| Field { name, value: &property.value };
            match field_named(property.name.as_str()) {
                Some("id") => (task.id, has_id) = (field("id").word()?, true),
                Some(name @ ("status" | "description")) => {
                    return Err(Fault::new(
                        0,
                        format!("\"{name}\" cannot be given here"),
                        "Remove it.",
                    ));
                }
                Some(name) => field(name).store_in(task)?,
                None => refuse_slip(property, true)?,
            }
        }
        Ok(has_id)
    };
    lay().map_err(|Fault(_, problem)| problem)
}

pub(super) fn refuse_slip(property: &ObjectProp, has_status: bool) -> Result<(), Fault> {
    let key = property.name.as_str();
    let folded = text::fold(key);
    let is_slip_for = |field: &&&str| {
        let slack = match field.len() {
            0..6 => return false,
            6..10 => 1,
            _ => 2,
        };
        field.len().abs_diff(folded.len()) <= 4
            && strsim::osa_distance(&folded, &text::fold(field)) <= slack
    };
    let meant = FIELDS
        .iter()
        .filter(|field| !["labels", "context", "prerequisite_of", "generated_by"].contains(field))
        .find(is_slip_for);
    match meant.or((!has_status && STATUS_LIKE.contains(&folded.as_str())).then_some(&"status")) {
        Some(field) => Err(Fault::new(
            property.start(),
            format!("\"{key}\" is not a task field, but looks like \"{field}\""),
            format!("Write \"{field}\", or give a field of your own a less similar name."),
        )),
        None => Ok(()),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) name: &'static str,
    pub(super) value: &'a Value<'a>,
}

impl Field<'_> {
    pub(super) fn store_in(self, task: &mut Task) -> Result<(), Fault> {
        match self.name {
            "id" | "description" => {}
            _ if matches!(self.value, Value::NullKeyword(_)) => {}
            // A blank is how a spreadsheet or a form says "none".
            _ if self.text().is_ok_and(|text| text.trim().is_empty()) => {}
            "status" => task.status = self.word()?,
            // Any other value is a note of the user's own.
            "context" => task.context = self.text().unwrap_or_default(),
            "role" => task.role = self.word()?,
            "kind" => task.kind = self.word()?,
            "runtime" => task.runtime = Some(self.word()?),
            "parent_id" => task.parent_id = Some(self.word()?),
            "cooldown_seconds" => task.cooldown_seconds = Some(self.number()?),
            "last_attempt_at" => task.last_attempt_at = Some(self.number()?),
            "phase" => task.phase = Some(self.number()?),
            "priority" => task.priority = self.number()?,
            "complexity" => task.complexity = self.number()?,
            "timeout_seconds" => {
                task.timeout_seconds = Some(self.number::<std::num::NonZeroU64>()?.get())
            }
            "max_retries" => task.max_retries = Some(self.number()?),
            "agent" => task.agent = Some(self.text()?.trim().to_owned()),
            "verify" => task.verify = Some(self.text()?),
            "depends_on" => task.depends_on = self.list(Self::word)?,
            "prerequisite_of" => task.prerequisite_of = self.list(Self::word)?,
            "generated_by" => task.generated_by = self.word().ok(),
            "inputs" => task.inputs = self.list(Self::word)?,
            "outputs" => task.outputs = self.list(Self::artefact)?,
            "acceptance_criteria" => task.acceptance_criteria = self.list(Self::text)?,
            "labels" => task.labels = self.list(Self::text)?,
            "may_edit" => {
                task.may_edit = self.list(Self::text)?;
                Patterns::new(&task.may_edit, Path::new(""))
                    .map_err(|problem| Fault(self.value.start(), problem))?;
            }
            // Judging by a command is what wreck-it always does.
            "evaluation"
                if self
                    .part("mode")
                    .is_some_and(|mode| mode.text().is_ok_and(|mode| mode == "command")) => {}
            unsupported => task.unsupported_fields.push(unsupported.to_owned()),
        }
        Ok(())
    }

    pub(super) fn expected(self, what: &str) -> Fault {
        let message = format!("\"{}\" cannot be {}", self.name, describe(self.value));
        Fault::new(self.value.start(), message, format!("Give it {what}."))
    }

    pub(super) fn text(self) -> Result<String, Fault> {
        match self.value {
            Value::StringLit(string) => Ok(string.value.to_string()),
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            _ => Err(self.expected("text in double quotes")),
        }
    }

    pub(super) fn word<T: FromStr<Err = Problem>>(self) -> Result<T, Fault> {
        self.text()?.parse().map_err(|problem| Fault(self.value.start(), problem))
    }

    fn number<T: FromStr>(self) -> Result<T, Fault> {
        let text = self.text().unwrap_or_default();
        let whole = text
            .trim()
            .split_once('.')
            .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
        let what = match self.name {
            "priority" => "a whole number; higher starts sooner",
            "timeout_seconds" => "a whole number above 0",
            _ => "a whole number, 0 or more",
        };
        whole.map_or(text.trim(), |(whole, _)| whole).parse().map_err(|_| self.expected(what))
    }

    pub(super) fn list<T>(self, item: impl Fn(Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        match self.value {
            Value::Array(array) => {
                array.elements.iter().map(|value| item(Self { value, ..self })).collect()
            }
            _ => Ok(vec![item(self)?]),
        }
    }

    fn part(self, name: &'static str) -> Option<Self> {
        Some(Self { name, value: &parse::property(self.value.as_object()?, &[name])?.value })
    }

    fn artefact(self) -> Result<Artefact, Fault> {
        let shape =
            || self.expected(r#"entries like {"kind": "file", "name": "spec", "path": "spec.md"}"#);
        let (name, path) = self.part("name").zip(self.part("path")).ok_or_else(shape)?;
        let text = path.text()?;
        let stays_inside = |part| {
            matches!(part, Component::CurDir)
                || matches!(part, Component::Normal(name) if name != ".git")
        };
        if text.is_empty() || !Path::new(&text).components().all(stays_inside) {
            return Err(path.expected("a relative path inside the work directory"));
        }
        let kind = self.part("kind").map_or(Ok(ArtefactKind::File), Self::word)?;
        Ok(Artefact { kind, name: name.text()?, path: text })
    }
}
