//! Finds the task objects in a file's text.

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions};
use wreck_it_core::{Listing, Problem, text};

use super::fields;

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

/// A problem at a byte offset.
#[derive(Debug)]
pub(super) struct Fault(usize, Problem);

impl Fault {
    pub(super) fn new(
        at: &impl Ranged,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::of(at, Problem::new(message, fix))
    }

    pub(super) fn of(at: &impl Ranged, problem: Problem) -> Self {
        Self(at.start(), problem)
    }

    pub(super) fn locate(self, name: &str, file: &str) -> Problem {
        self.1.at(format_args!("{name}:{}", text::line_at(file, self.0)))
    }
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Self {
        let message =
            format!("this is not valid JSON: {} (column {})", error.kind(), error.column_display());
        let fix = "Look for a missing comma, bracket or straight double quote there.";
        Self(error.range().start, Problem::new(message, fix))
    }
}

/// The objects in the file's array, which may be the value of `"tasks"`.
pub(super) fn objects(file: &str) -> Result<Vec<Object<'_>>, Fault> {
    if file.trim_start().starts_with("```") {
        return Err(Fault(
            0,
            Problem::new("the file is in a Markdown code fence", "Remove the lines with ```."),
        ));
    }
    let root = jsonc_parser::parse_to_ast(file, &CollectOptions::default(), &OPTIONS)?.value;
    let empty =
        || Fault(0, Problem::new("the file is empty", format!("{SHAPE} With no tasks, write [].")));
    let array = match root.ok_or_else(empty)? {
        Value::Array(array) => array,
        Value::Object(mut object) => object
            .take_array("tasks")
            .ok_or_else(|| Fault::new(&object, "expected a list, found an object", SHAPE))?,
        other => {
            return Err(Fault::new(
                &other,
                format!("expected a list, found {}", describe(&other)),
                SHAPE,
            ));
        }
    };
    let object = |element| match element {
        Value::Object(object) => Ok(object),
        Value::Array(inner) => Err(Fault::new(
            &inner,
            "expected a task, found a list inside the list",
            "Remove the inner [ and ].",
        )),
        other => {
            Err(Fault::new(&other, format!("expected a task, found {}", describe(&other)), SHAPE))
        }
    };
    array.elements.into_iter().map(object).collect()
}

pub(super) fn listing(file: &str) -> Result<Listing, Fault> {
    let mut listing = Listing::default();
    let (mut line, mut counted) = (1, 0);
    for object in objects(file)? {
        line += text::line_at(&file[counted..], object.start() - counted) - 1;
        counted = object.start();
        listing.tasks.push(fields::task(&object)?);
        listing.lines.push(line);
    }
    Ok(listing)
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
