//! Plans in JSON, with comments and trailing commas allowed: wreck-it's own task file, `prd.json` in
//! its variants, and Task Master's. What is in a file says which it is, whatever its name.

mod fields;
mod foreign;
mod parse;
mod write;

use std::path::Path;

use jsonc_parser::ast::Object;
use jsonc_parser::common::Ranged;
use wreck_it_core::{Problem, Status, Task};
use wreck_it_host::TextFile;

pub(super) use self::fields::overlay;
use self::parse::{Dialect, List};
pub(super) use self::write::{own_file, particulars};
use super::document::{Document, Fault, Format, Item};

pub(super) const USUAL_TAG: &str = "master";

pub(super) struct Json {
    pub(super) tag: Option<String>,
}

impl Format for Json {
    const EMPTY: &str = "[]\n";

    fn parse(&self, text: &str) -> Result<Document, Fault> {
        let list = List::find(text, self.tag.as_deref())?;
        let items = match list.dialect {
            Dialect::Own => list
                .objects
                .iter()
                .map(|object| own_item(text, object))
                .collect::<Result<_, _>>()?,
            Dialect::Stories => foreign::stories(text, &list.objects)?,
            Dialect::TaskMaster => foreign::task_master(text, &list.objects)?,
        };
        let mut document = Document {
            items,
            background: list.background,
            may_be_empty: true,
            ..Document::default()
        };
        if list.dialect == Dialect::TaskMaster {
            document.settle_epics();
        }
        Ok(document)
    }

    fn append(&self, text: &str, tasks: &[&Task]) -> Result<String, Fault> {
        write::append(text, &List::find(text, self.tag.as_deref())?, tasks)
    }
}

fn own_item(text: &str, object: &Object) -> Result<Item, Fault> {
    let word = |status| match status {
        Status::Pending => r#""pending""#,
        Status::InProgress => r#""inprogress""#,
        Status::Completed => r#""completed""#,
        Status::Failed => r#""failed""#,
        Status::Skipped => r#""skipped""#,
    };
    Ok(Item {
        task: fields::task(object)?,
        start: object.start(),
        blanks: vec![write::blank(text, object, &["status"])],
        tries: None,
        word,
    })
}

/// Takes the text for wreck-it's own format, whatever it looks like.
pub(super) fn own_tasks(text: &str) -> Result<Vec<Task>, Fault> {
    List::find(text, None)?.objects.iter().map(fields::task).collect()
}

/// The tag that Task Master itself would use for the file at `path`.
pub(super) fn current_tag(path: &Path) -> Option<String> {
    let home = path.ancestors().nth(2).filter(|folder| folder.ends_with(".taskmaster"))?;
    let state = TextFile::read(&home.join("state.json")).ok()??;
    let state: serde_json::Value = serde_json::from_str(&state.text).ok()?;
    state["currentTag"].as_str().filter(|&tag| tag != USUAL_TAG).map(str::to_owned)
}

pub(super) fn has_no_tags() -> Problem {
    Problem::new("this is no Task Master file with tags", "Leave --tag out.")
}
