//! Reads `.wreck-it/config.toml`.

use std::path::Path;

use wreck_it_core::{Config, Problem, text};
use wreck_it_host::{Result, TextFile};

pub const PATH: &str = ".wreck-it/config.toml";

/// Keys of the earlier tool of this name. They would change what runs, so they are never ignored.
const UNSUPPORTED: &[&str] = &[
    "branch",
    "brute_mode",
    "evaluation_mode",
    "prompt_dir",
    "reviewers",
    "task_branch",
    "tasks_dir",
    "transient_backoff_secs",
];

/// Keys that only an agent's table takes.
const AGENT_ONLY: &[&str] =
    &["context_tokens", "escalate_to", "fallback", "labels", "max_turns", "roles"];

/// The configuration of a work directory. Having none is fine.
pub fn load(work_dir: &Path) -> Result<Config> {
    refuse_earlier_file(work_dir, ".wreck-it.toml")?;
    match TextFile::read(&work_dir.join(PATH))? {
        Some(file) => Ok(toml::from_str(&file.text).map_err(|error| explain(&error, &file.text))?),
        None => Ok(Config::default()),
    }
}

/// The earlier tool of this name kept settings in `.wreck-it.toml`. `name` is what to call it.
pub fn refuse_earlier_file(dir: &Path, name: &str) -> Result<()> {
    if dir.join(".wreck-it.toml").exists() {
        let fix = format!(
            "Move task_file, max_iterations and verify_command to {PATH}, and delete this file."
        );
        return Err(Problem::new("this file is not read", fix).at(name).into());
    }
    Ok(())
}

fn explain(error: &toml::de::Error, file: &str) -> Problem {
    let line = text::line_at(file, error.span().map_or(0, |span| span.start));
    // serde's message quotes the unknown key and then every known one.
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let problem = match quoted.next().filter(|_| error.message().starts_with("unknown field")) {
        Some(key) if UNSUPPORTED.contains(&key) => Problem::new(
            format!("this version of wreck-it does not support \"{key}\""),
            "Remove it.",
        ),
        Some(key) if key.starts_with(|c: char| c.is_ascii_digit()) => {
            Problem::new("a dot has split this name in two", "Put the name in double quotes.")
        }
        Some(key) if AGENT_ONLY.contains(&key) => Problem::new(
            format!("\"{key}\" is a setting of one agent"),
            "Move it under [agents.default], or another [agents.NAME].",
        ),
        Some(key) if belongs_at_the_top(key) => Problem::new(
            format!("\"{key}\" is inside a table, where it has no meaning"),
            "Move it above the file's first [table].",
        ),
        Some(key) => {
            let fix = match text::nearest(key, quoted).filter(|known| text::is_alike(key, known)) {
                Some(known) => format!("Did you mean \"{known}\"?"),
                None => "Remove it, or look its name up in the manual's reference page.".to_owned(),
            };
            Problem::new(format!("\"{key}\" is not a setting"), fix)
        }
        None => {
            let text = text::headline(file.lines().nth(line - 1).unwrap_or_default(), 60);
            Problem::new(error.message().trim(), format!("Correct this line: {text}"))
        }
    };
    problem.at(format_args!("{PATH}:{line}"))
}

fn belongs_at_the_top(key: &str) -> bool {
    let alone = toml::Table::from_iter([(key.to_owned(), true.into())]).try_into::<Config>();
    !alone.is_err_and(|error| error.message().starts_with("unknown field"))
}
