//! The prompts of the planner and the re-planner.

use wreck_it_core::{Role, Status, Task, text};
use wreck_it_store::Backlog;

use super::{Context, Given, Page, Prompts, TASK_FORMAT, diff, quoted_bullets};

const MOST_OUTLINED: usize = 150;

pub(crate) fn planner(prompts: &Prompts, goal: &str, context: &Context, given: &Given) -> String {
    let mut page = start(prompts, Role::Planner);
    let check = given.check.as_deref().map_or("There is none yet.".to_owned(), text::fenced);
    page.section("The project's check", "", check);
    page.section("The backlog so far", "Your tasks may depend on these.", &context.outline);
    page.section("The goal", "", goal);
    page.0
}

/// `patch` is the last attempt's, and `log` the branch's latest commits.
pub(crate) fn replanner(
    prompts: &Prompts,
    task: &Task,
    context: &Context,
    given: &Given,
    [patch, log]: [&str; 2],
    may_add: bool,
) -> String {
    let mut page = start(prompts, Role::Replanner);
    page.checks(task, given);
    page.section("The backlog", "", &context.outline);
    page.section(
        "The latest commits",
        "",
        if log.is_empty() { String::new() } else { text::fenced(log) },
    );
    page.section("How the attempts failed", "", context.memory.as_deref().unwrap_or_default());
    let changes = if patch.is_empty() {
        "It changed nothing.".to_owned()
    } else {
        text::fenced(&diff::cut(patch, diff::PROMPT_BYTES / 2))
    };
    page.section("The last attempt's changes", "", changes);
    page.task("The failed task", task, context);
    if task.is_spec() {
        page.section("It is a spec", "", "Propose the smaller specs into which it should be split. A person will read them, and decide.");
    }
    if !may_add {
        page.section(
            "No more tasks",
            "",
            "This task came of splitting others, so it can only be rewritten.",
        );
    }
    page.0
}

fn start(prompts: &Prompts, role: Role) -> Page {
    let mut page = prompts.start(role);
    page.section("Your reply", "End with one JSON array of tasks.", TASK_FORMAT);
    page
}

/// A line for each task. In a long backlog, those that are still to do come first.
pub(crate) fn backlog_outline(backlog: &Backlog) -> String {
    let tasks = backlog.plan().tasks();
    let mut shown: Vec<_> = (0..tasks.len()).collect();
    shown.sort_by_key(|&task| backlog.record_of(task).status == Status::Completed);
    shown.truncate(MOST_OUTLINED);
    shown.sort_unstable();
    let line = |&position: &usize| {
        let Task { id, description, depends_on, .. } = &tasks[position];
        let after = if depends_on.is_empty() {
            String::new()
        } else {
            format!(", after {}", text::list(depends_on, 8))
        };
        format!(
            "{id} ({}{after}): {}",
            backlog.record_of(position).status,
            text::headline(description, 160)
        )
    };
    let mut lines: Vec<_> = shown.iter().map(line).collect();
    lines.extend(
        (tasks.len() > shown.len()).then(|| format!("and {} more", tasks.len() - shown.len())),
    );
    quoted_bullets(&lines)
}
