//! What the model can do. Whatever goes wrong is told to it, so that it can try again.

mod edit;
mod files;
mod shell;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use wreck_it_core::{Access, Request};

use self::files::Files;
use self::shell::Shell;

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    /// Each with its type.
    required: &'static [(&'static str, &'static str)],
    optional: &'static [(&'static str, &'static str)],
}

/// Those that change nothing come first.
const TOOLS: &[Tool] = &[
    Tool {
        name: "read",
        description: "Read a text file. A long one comes in parts: start is the first line wanted, from 1, and lines is how many.",
        required: &[("path", "string")],
        optional: &[("start", "integer"), ("lines", "integer")],
    },
    Tool {
        name: "list",
        description: "List a folder, two levels deep, without the files that git ignores.",
        required: &[],
        optional: &[("path", "string")],
    },
    Tool {
        name: "search",
        description: "Find the lines that match a regular expression, in the files under path whose names match glob.",
        required: &[("pattern", "string")],
        optional: &[("path", "string"), ("glob", "string")],
    },
    Tool {
        name: "edit",
        description: "Replace old with new in a file. old must match exactly, and only once unless all is true.",
        required: &[("path", "string"), ("old", "string"), ("new", "string")],
        optional: &[("all", "boolean")],
    },
    Tool {
        name: "write",
        description: "Create a file, or replace all of one. Folders are made as needed.",
        required: &[("path", "string"), ("content", "string")],
        optional: &[],
    },
    Tool {
        name: "shell",
        description: "Run a command in a new shell, with no input. It is ended after timeout_seconds, 600 by default. Outside the repository, write only under $TMPDIR.",
        required: &[("command", "string")],
        optional: &[("timeout_seconds", "integer")],
    },
];
const READING_TOOLS: usize = 3;

impl Tool {
    pub(super) fn schema(&self) -> Value {
        let typed = |&(name, kind): &(&str, &str)| (name.to_owned(), json!({"type": kind}));
        let properties: Map<_, _> = self.required.iter().chain(self.optional).map(typed).collect();
        json!({"type": "object", "properties": properties, "required": Vec::from_iter(self.required.iter().map(|(name, _)| name))})
    }

    /// Reads a call's arguments. Models often quote a number, or write null for what they leave out.
    fn arguments(&self, json: &str) -> Result<Map<String, Value>, String> {
        let json = if json.trim().is_empty() { "{}" } else { json };
        let mut given: Map<_, _> = serde_json::from_str(json).map_err(|error| {
            format!("the arguments are not a whole JSON object ({error}). If they were cut off, do less in one call.")
        })?;
        given.retain(|_, value| !value.is_null());
        for (name, _) in self.optional.iter().filter(|&&(_, kind)| kind != "string") {
            if let Some(value) = given.get_mut(*name)
                && let Some(unquoted) = value.as_str().and_then(|text| text.parse().ok())
            {
                *value = unquoted;
            }
        }
        Ok(given)
    }
}

/// What a tool has to say, or why it could not do its job.
type Outcome = Result<String, String>;

pub(super) struct Toolbox {
    /// The most that one result may be.
    pub(super) output_bytes: usize,
    files: Arc<Files>,
    /// `None` for an agent that may only look.
    shell: Option<Shell>,
}

impl Toolbox {
    pub(super) fn new(request: &Request, output_bytes: usize) -> wreck_it_host::Result<Self> {
        let shell =
            (request.access == Access::Write).then(|| Shell::new(request.launch)).transpose()?;
        Ok(Self {
            files: Arc::new(Files::open(request.launch, output_bytes)?),
            shell,
            output_bytes,
        })
    }

    pub(super) fn offered(&self) -> &'static [Tool] {
        if self.shell.is_some() { TOOLS } else { &TOOLS[..READING_TOOLS] }
    }

    /// What the project tells agents, to go after the system prompt.
    pub(super) fn instructions(&self) -> String {
        self.files.instructions()
    }

    pub(super) async fn call(&mut self, name: &str, arguments: &str) -> String {
        self.try_call(name, arguments).await.unwrap_or_else(|why| format!("Error: {why}"))
    }

    async fn try_call(&mut self, name: &str, arguments: &str) -> Outcome {
        let tool = self.offered().iter().find(|tool| tool.name == name).ok_or_else(|| {
            let names: Vec<_> = self.offered().iter().map(|tool| tool.name).collect();
            format!("there is no tool named {name:?}. The tools are {}.", names.join(", "))
        })?;
        let given = tool.arguments(arguments)?;
        if let ("shell", Some(shell)) = (name, &mut self.shell) {
            return shell.run(typed(given)?).await;
        }
        let files = Arc::clone(&self.files);
        let working = tokio::task::spawn_blocking(move || match tool.name {
            "read" => files.read(&typed(given)?),
            "list" => files.list(&typed(given)?),
            "search" => files.search(&typed(given)?),
            "edit" => files.edit(&typed(given)?),
            "write" => files.write(&typed(given)?),
            other => Err(format!("{other} cannot be used here")),
        });
        working.await.map_err(|error| error.to_string())?
    }
}

fn typed<T: DeserializeOwned>(given: Map<String, Value>) -> Result<T, String> {
    serde_json::from_value(given.into()).map_err(|error| format!("wrong arguments: {error}"))
}
