//! `wreck-it generate`, which makes the files that are derived from the code.

use std::path::PathBuf;

use clap::CommandFactory;
use schemars::schema_for;
use wreck_it_core::{Config, Task};
use wreck_it_host::{IoContext, files};

use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    what: What,
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum What {
    /// The JSON Schemas and the list of commands
    Docs,
    Man,
}

pub(crate) fn execute(Args { what, folder }: Args) -> Outcome {
    let mut command = super::Cli::command().term_width(100).disable_help_subcommand(true);
    files::create_dir(&folder)?;
    if let What::Man = what {
        clap_mangen::generate_to(command, &folder).doing("write", &folder)?;
        return Ok(Exit::DONE);
    }
    for (name, schema) in [("tasks", schema_for!(Vec<Task>)), ("config", schema_for!(Config))] {
        files::write(
            &folder.join(format!("{name}.schema.json")),
            format!("{:#}\n", schema.as_value()),
        )?;
    }
    command.build();
    let page = format!(
        "# Commands\n\nThis page is generated from `--help`.\n{}",
        help_of(&command, "wreck-it")
    );
    files::write(&folder.join("commands.md"), page)?;
    Ok(Exit::DONE)
}

fn help_of(command: &clap::Command, name: &str) -> String {
    let help = command.clone().render_help().to_string();
    let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
    let within = command.get_subcommands().filter(|it| !it.is_hide_set());
    let within: String =
        within.map(|it| help_of(it, &format!("{name} {}", it.get_name()))).collect();
    format!("\n## {name}\n\n```text\n{}\n```\n{within}", lines.join("\n"))
}
