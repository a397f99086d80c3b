//! Tasks as rows.

use unicode_width::UnicodeWidthStr;
use wreck_it_core::{Status, Task, text};
use wreck_it_engine::TaskView;
use wreck_it_engine::words::inert;

use super::{Terminal, Tone};

/// A longer id pushes its own row out, rather than every row.
const WIDEST_ID: usize = 32;

/// A row for each task: id, status, and whatever `detail` says.
pub(crate) fn table<'a>(
    terminal: &mut Terminal,
    tasks: impl Iterator<Item = TaskView<'a>> + Clone,
    detail: impl Fn(TaskView) -> String,
) {
    let width_of = |view: &TaskView| inert(view.task.id.as_str()).width();
    let column = tasks.clone().map(|view| width_of(&view)).max().unwrap_or(0).min(WIDEST_ID);
    for view in tasks {
        let padding = " ".repeat(column.saturating_sub(width_of(&view)));
        let tone = if view.status == Status::Failed { Tone::Bad } else { Tone::Plain };
        terminal.styled(
            tone,
            &format!("  {}{padding}  {:10}  {}", view.task.id, view.status, detail(view)),
        );
    }
}

/// A numbered list, with what each task waits for and what it is trusted with.
pub(crate) fn order<'a>(terminal: &mut Terminal, tasks: impl IntoIterator<Item = &'a Task>) {
    for (number, task) in (1..).zip(tasks) {
        terminal.line(&format!(
            "{number:4}. [{}] {}",
            task.id,
            text::headline(&task.description, 70)
        ));
        let details = [
            ("after", text::list(&task.depends_on, 8)),
            ("also checked by", task.verify.clone().unwrap_or_default()),
            ("may change the checks in", task.may_edit.join(", ")),
        ];
        for (what, detail) in details.iter().filter(|(_, detail)| !detail.is_empty()) {
            terminal.line(&format!("        {what} {detail}"));
        }
    }
}
