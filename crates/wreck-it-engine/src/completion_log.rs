//! A page in `completion_log/` for each task that completes.

use std::path::{Path, PathBuf};

use wreck_it_core::{Task, text};
use wreck_it_host::{Result, files};

use crate::words::local;

const MOST_FILES_DRAWN: usize = 20;

pub(crate) fn write(
    work_dir: &Path,
    task: &Task,
    summary: &str,
    changed: &[PathBuf],
) -> Result<()> {
    let now = jiff::Timestamp::now();
    let name = task.id.slug();
    let mut diagram = format!("flowchart LR\n  task[\"{}\"]\n", label(task.id.as_str()));
    for (number, path) in changed.iter().enumerate().take(MOST_FILES_DRAWN) {
        diagram += &format!("  task --> file{number}[\"{}\"]\n", label(&path.to_string_lossy()));
    }
    let page = format!(
        "# Completion Log: {name}\n\n**Timestamp:** {}\n\n**Spec:** {}\n\n## Summary\n\n{}\n\n\
         ## Mermaid Diagram\n\n```mermaid\n{diagram}```\n",
        local(now, "%Y-%m-%d %H:%M:%S"),
        text::headline(&task.description, 200),
        summary.trim_end(),
    );
    let file = format!("{}--{name}.md", local(now, "%Y-%m-%d--%H-%M-%S"));
    files::write(&work_dir.join("completion_log").join(file), page)
}

/// Text with nothing in it that Mermaid would act on.
fn label(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"./_- ".contains(c), "_")
}
