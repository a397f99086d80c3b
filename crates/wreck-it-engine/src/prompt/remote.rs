//! The prompt of an agent that works elsewhere, and can answer only by what it commits.

use wreck_it_core::{Role, Task};

use super::{Context, Given, Landed, Prompts, TASK_FORMAT, review};
use crate::follow_ups;

pub(crate) const VERDICT_FILE: &str = ".wreck-it/verdict.json";

pub(crate) fn remote(
    prompts: &Prompts,
    task: &Task,
    context: &Context,
    given: &Given,
    landed: &[Landed],
) -> String {
    let mut page = match task.role {
        Role::Implementer => prompts.start_with(include_str!("remote.md")),
        role => prompts.start(role),
    };
    let plan = format!("{}/{}.json", follow_ups::FOLDER, task.id.slug());
    let mut results = format!(
        "Nobody reads your reply or can answer a question, so all of your result has to be committed. Any tasks \
         that you propose go in `{plan}`, as a JSON array of objects with an `id` and a `description`."
    );
    if task.role == Role::Evaluator {
        results += &format!(
            " Your verdict goes in `{VERDICT_FILE}`, as a JSON object with `score` (0 to 1), `issues` (an array of \
             strings, each of which can be acted on alone) and `approved` (true or false)."
        );
    } else if task.role == Role::Ideas || task.is_recurring() {
        results += " If there is nothing to do, change nothing.";
    }
    page.section("Your result", "", results);
    page.section("Tasks", "", if task.role == Role::Ideas { TASK_FORMAT } else { "" });
    page.checks(task, given);
    page.task("Your task", task, context);
    page.section("The tasks whose work you are evaluating", "", review::listed(landed));
    // What follows may be long, and is the first to be cut.
    page.section(
        "Earlier attempts at this task",
        "",
        context.memory.as_deref().unwrap_or_default(),
    );
    page.materials(context, given);
    page.section("The backlog", "", &context.outline);
    page.0
}
