//! `wreck-it init --specs`

use std::path::Path;

use wreck_it_core::{Problem, text};
use wreck_it_engine::{CONSTITUTION, Project, SPECS_FOLDER};
use wreck_it_host::files;

use crate::view::Terminal;

const PRINCIPLES: &[&str] = &[
    "Prefer the simplest design that meets the spec.",
    "Every change in behaviour comes with a test.",
    "Follow the conventions of the code that is there.",
];
const FIRST_SPEC: &str = "Explain in the README how to build and test the project";
const FIRST_CRITERIA: &[&str] = &[
    "README.md says what the project is for",
    "It gives the commands that build it and run its tests, and they work",
];

#[derive(Debug, clap::Args)]
#[group(requires = "specs", multiple = true)]
pub(super) struct Answers {
    /// The project's name [default: the folder's]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// What the project is for
    #[arg(long, value_name = "TEXT")]
    purpose: Option<String>,

    /// A rule for all work. May be repeated [default: three general ones]
    #[arg(long, value_name = "TEXT")]
    principle: Vec<String>,

    /// The first thing to build [default: a README that says how to build and test]
    #[arg(long, value_name = "TEXT")]
    feature: Option<String>,

    /// What has to be true once that is built. May be repeated
    #[arg(long, value_name = "TEXT")]
    criterion: Vec<String>,
}

/// A constitution that is there stays, and so do specs.
pub(super) fn write(
    project: &Project,
    answers: Answers,
    terminal: &mut Terminal,
) -> Result<(), Problem> {
    let Answers { name, purpose, principle, feature, criterion } = answers;
    let dir = project.work_dir();
    let has_constitution = files::occupied(&dir.join(CONSTITUTION));
    let is_spec = |path: &std::path::PathBuf| {
        path.extension().is_some_and(|it| it == "md") || path.join("spec.md").exists()
    };
    let has_specs = files::children(&dir.join(SPECS_FOLDER))?.iter().any(is_spec);
    if has_constitution && (name.is_some() || purpose.is_some() || !principle.is_empty()) {
        return Err(Problem::new(
            format!("{CONSTITUTION} already exists"),
            "Edit it, and leave out the flags about it.",
        ));
    } else if has_specs && (feature.is_some() || !criterion.is_empty()) {
        return Err(Problem::new(
            format!("{SPECS_FOLDER} already has specs"),
            "Add another as a file there, or with `wreck-it tasks add`.",
        ));
    }

    // All is asked first, so that Ctrl+C leaves nothing behind.
    let constitution = (!has_constitution).then(|| {
        let folder = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = name.or_else(|| ask(terminal, &format!("The project's name [{folder}]:")));
        let purpose = purpose.or_else(|| ask(terminal, "What is it for?"));
        let principles = ask_list(terminal, principle, "A rule for all work");
        let purpose = purpose.map(|purpose| format!("{purpose}\n\n")).unwrap_or_default();
        let name = name.unwrap_or(folder);
        format!(
            "# The constitution of {name}\n\n{purpose}## Principles\n\n{}",
            bullets(&principles, PRINCIPLES)
        )
    });
    let spec = (!has_specs).then(|| {
        let feature = feature.or_else(|| ask(terminal, "The first thing to build [a README]:"));
        let criteria =
            ask_list(terminal, criterion, "Something that has to be true once it is built");
        let usual: &[&str] = if feature.is_some() {
            &["It works as described, and tests show that"]
        } else {
            FIRST_CRITERIA
        };
        first_spec(feature.as_deref().unwrap_or(FIRST_SPEC), &bullets(&criteria, usual))
    });

    for (file, text) in
        constitution.map(|text| (CONSTITUTION.to_owned(), text)).into_iter().chain(spec)
    {
        project.create(Path::new(&file), &text)?;
        terminal.line(&format!("Wrote {file}."));
    }
    let kept = [(has_constitution, CONSTITUTION), (has_specs, SPECS_FOLDER)];
    for (_, name) in kept.iter().filter(|(is_there, _)| *is_there) {
        terminal.line(&format!("{name} was there already, and was left as it is."));
    }
    Ok(())
}

/// Its file, and its text.
fn first_spec(feature: &str, criteria: &str) -> (String, String) {
    let title = text::headline(feature, 80);
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name =
        ["001"].into_iter().chain(words.take(5)).collect::<Vec<_>>().join("-").to_lowercase();
    let summary = if title == feature.trim() {
        String::new()
    } else {
        format!("## Summary\n\n{}\n\n", feature.trim())
    };
    (
        format!("{SPECS_FOLDER}/{name}.md"),
        format!("# {title}\n\n## Status: PENDING\n\n{summary}## Acceptance Criteria\n\n{criteria}"),
    )
}

fn bullets(given: &[String], usual: &[&str]) -> String {
    let items =
        given.iter().map(String::as_str).chain(usual.iter().copied().filter(|_| given.is_empty()));
    items.map(|item| format!("- {item}\n")).collect()
}

/// `None` for an empty answer, or with no terminal to ask on.
fn ask(terminal: &mut Terminal, question: &str) -> Option<String> {
    if !wreck_it_host::is_interactive() {
        return None;
    }
    terminal.line(question);
    terminal.flush();
    let answer = std::io::stdin().lines().next()?.ok()?;
    Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())
}

fn ask_list(terminal: &mut Terminal, given: Vec<String>, what: &str) -> Vec<String> {
    if !given.is_empty() {
        return given;
    }
    std::iter::from_fn(|| ask(terminal, &format!("{what} (Enter for no more):"))).collect()
}
