//! Finds the list of tasks in a file's text, and tells whose format it is.

use jsonc_parser::ast::{Array, Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions};
use wreck_it_core::text;

use super::{USUAL_TAG, has_no_tags};
use crate::sources::document::{Fault, within_limit};

/// Comments and trailing commas are harmless. Guessing at a missing comma or quote is not.
pub(super) const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const SHAPE: &str = r#"A task file is a list of tasks: [{"id": "1", "description": "…"}]."#;

/// The keys by which a story says that it is done.
pub(super) const FLAGS: &[&str] = &["passes", "completed", "complete", "done", "passed"];
const STORY_LISTS: &[&str] = &["userstories", "stories", "features"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Own,
    Stories,
    TaskMaster,
}

pub(super) struct List<'a> {
    pub(super) dialect: Dialect,
    /// The keys that lead to it from the top of the file.
    pub(super) path: Vec<String>,
    pub(super) objects: Vec<Object<'a>>,
    /// What the file says of the project.
    pub(super) background: String,
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Self {
        let message =
            format!("this is not valid JSON: {} (column {})", error.kind(), error.column_display());
        let fix = "Look for a missing comma, bracket or straight double quote there.";
        Self::new(error.range().start, message, fix)
    }
}

pub(super) fn root(text: &str) -> Result<Value<'_>, Fault> {
    if text.trim_start().starts_with("```") {
        let fix = "Remove the lines with ```.";
        return Err(Fault::new(0, "the file is in a Markdown code fence", fix));
    }
    let empty = || Fault::new(0, "the file is empty", format!("{SHAPE} With no tasks, write []."));
    jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &OPTIONS)?.value.ok_or_else(empty)
}

impl<'a> List<'a> {
    pub(super) fn find(text: &'a str, tag: Option<&str>) -> Result<Self, Fault> {
        let (mut path, mut background, mut dialect) = (Vec::new(), String::new(), None);
        let array = match root(text)? {
            Value::Array(array) => array,
            Value::Object(mut object) => {
                if let Some(tag) = chosen_tag(&object, tag)? {
                    object = object.take_object(&tag).expect("a tag's value is an object");
                    path.push(tag);
                    dialect = Some(Dialect::TaskMaster);
                }
                background = about(&object);
                let (key, array) = take_list(object)?;
                if STORY_LISTS.contains(&text::fold(&key).as_str()) {
                    dialect = Some(Dialect::Stories);
                }
                path.push(key);
                array
            }
            other => {
                let message = format!("expected a list, found {}", describe(&other));
                return Err(Fault::new(other.start(), message, SHAPE));
            }
        };
        if tag.is_some_and(|tag| tag != USUAL_TAG) && path.len() < 2 {
            return Err(Fault(0, has_no_tags()));
        }
        within_limit(array.elements.len(), array.start())?;
        let objects = array.elements.into_iter().map(task_object).collect::<Result<Vec<_>, _>>()?;
        let dialect = dialect.unwrap_or_else(|| dialect_of(&objects));
        Ok(Self { dialect, path, objects, background })
    }
}

/// The property with the first of these keys that the object has, in any case and with any
/// separators. `keys` are folded.
pub(super) fn property<'a, 'b>(
    object: &'b Object<'a>,
    keys: &[&str],
) -> Option<&'b ObjectProp<'a>> {
    let is_named = |property: &ObjectProp, key: &str| {
        let letters = property.name.as_str().chars().filter(char::is_ascii_alphanumeric);
        letters.map(|c| c.to_ascii_lowercase()).eq(key.chars())
    };
    keys.iter().find_map(|key| object.properties.iter().find(|property| is_named(property, key)))
}

fn list_in<'a, 'b>(object: &'b Object<'a>) -> Option<&'b ObjectProp<'a>> {
    let mut keys = STORY_LISTS[..2].iter().chain(&["tasks"]).chain(&STORY_LISTS[2..]);
    keys.find_map(|key| property(object, &[key]).filter(|it| it.value.as_array().is_some()))
}

fn take_list(mut object: Object<'_>) -> Result<(String, Array<'_>), Fault> {
    let key = list_in(&object).map(|list| list.name.as_str().to_owned());
    key.and_then(|key| Some((object.take_array(&key)?, key)))
        .map(|(list, key)| (key, list))
        .ok_or_else(|| {
            let fix = format!("{SHAPE} It may be under \"tasks\" or \"userStories\".");
            Fault::new(object.start(), "expected a list, found an object", fix)
        })
}

/// `None` if the file has no tags.
fn chosen_tag(top: &Object, wanted: Option<&str>) -> Result<Option<String>, Fault> {
    let is_tag = |it: &&ObjectProp| it.value.as_object().and_then(list_in).is_some();
    let tags: Vec<_> = top.properties.iter().filter(is_tag).map(|it| it.name.as_str()).collect();
    let message = match (wanted, &tags[..]) {
        _ if tags.is_empty() || list_in(top).is_some() => return Ok(None),
        (None, [only]) => return Ok(Some((*only).to_owned())),
        _ if tags.contains(&wanted.unwrap_or(USUAL_TAG)) => {
            return Ok(Some(wanted.unwrap_or(USUAL_TAG).to_owned()));
        }
        (Some(wanted), _) => format!("there is no tag \"{wanted}\""),
        (None, _) => "there are several tags".to_owned(),
    };
    let fix = format!("Choose one with --tag: {}.", text::list(tags, 20));
    Err(Fault::new(top.start(), message, fix))
}

fn about(top: &Object) -> String {
    let keys = [&["project", "projectname", "name"][..], &["description"]];
    let texts = keys.iter().filter_map(|keys| property(top, keys)?.value.as_string_lit());
    texts.map(|text| &*text.value).collect::<Vec<_>>().join("\n\n")
}

fn task_object(element: Value<'_>) -> Result<Object<'_>, Fault> {
    match element {
        Value::Object(object) => Ok(object),
        Value::Array(inner) => Err(Fault::new(
            inner.start(),
            "expected a task, found a list inside the list",
            "Remove the inner [ and ].",
        )),
        other => {
            let message = format!("expected a task, found {}", describe(&other));
            Err(Fault::new(other.start(), message, SHAPE))
        }
    }
}

/// wreck-it's own tasks may have any further keys, so it takes more than one to make a list another
/// tool's.
fn dialect_of(objects: &[Object]) -> Dialect {
    let sign = |object: &Object| {
        let has = |keys: &[&str]| property(object, keys).is_some();
        let has_title = has(&["title"]);
        if !has_title && has(&["status"]) {
            None
        } else if !has(&["status"])
            && has(FLAGS)
            && (has_title || !has(&["id"]) || has(&["passes"]))
        {
            Some(Dialect::Stories)
        } else if has_title && has(&["subtasks", "details", "teststrategy"]) {
            Some(Dialect::TaskMaster)
        } else {
            (has_title && !has(&["id"]) && !has(&["status"])).then_some(Dialect::Stories)
        }
    };
    objects.iter().find_map(sign).unwrap_or(Dialect::Own)
}

pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::StringLit(string) => format!("{:?}", text::headline(&string.value, 40)),
        Value::NumberLit(number) => text::headline(number.value, 40),
        Value::BooleanLit(boolean) => boolean.value.to_string(),
        Value::Object(_) => "an object".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::NullKeyword(_) => "null".to_owned(),
    }
}
