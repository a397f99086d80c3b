//! The prompts of the critic and the evaluator.

use wreck_it_core::{Role, Task, TaskId, text};

use super::{Context, Given, Prompts, bullets, diff, quoted_bullets};

const VERDICT_FORMAT: &str = include_str!("verdict.md");
const CUT: &str = "Where lines are left out, read the file itself.";

/// A task that an evaluator is to look at.
#[derive(Debug)]
pub(crate) struct Landed {
    pub(crate) id: TaskId,
    pub(crate) description: String,
    pub(crate) commit: Option<wreck_it_core::CommitId>,
}

/// With an empty `patch`, the question is whether the work was there already.
pub(crate) fn critic(
    prompts: &Prompts,
    task: &Task,
    context: &Context,
    given: &Given,
    patch: &str,
    claim: &str,
) -> String {
    let mut page = prompts.start(Role::Critic);
    page.section("Your reply", "", VERDICT_FORMAT);
    page.materials(context, given);
    page.task("The task", task, context);
    page.section(
        "What the last review objected to",
        "The agent has since been asked to mend these.",
        quoted_bullets(&given.objections),
    );
    let is_research = task.role == Role::Ideas;
    if (patch.is_empty() || is_research) && !claim.is_empty() {
        page.section("What the agent said", "", text::fenced(claim));
    }
    match (patch.is_empty(), is_research) {
        (false, _) => {
            page.section("The change", CUT, text::fenced(&diff::cut(patch, diff::PROMPT_BYTES)))
        }
        (true, false) => page.section(
            "There is no change",
            "",
            "Approve only if you find, in the files, that all of the task is done already.",
        ),
        (true, true) => page.section(
            "There is no change",
            "",
            "Approve only if the task asks for nothing but findings, and the agent has given them.",
        ),
    }
    page.0
}

pub(crate) fn evaluator(
    prompts: &Prompts,
    task: &Task,
    context: &Context,
    given: &Given,
    landed: &[Landed],
    patch: &str,
) -> String {
    let mut page = prompts.start(Role::Evaluator);
    page.asking();
    page.section("Your reply", "", VERDICT_FORMAT);
    page.checks(task, given);
    page.section("Earlier evaluations", "", context.memory.as_deref().unwrap_or_default());
    page.section("The tasks whose work you are evaluating", "", listed(landed));
    if !patch.is_empty() {
        page.section("What they changed", CUT, text::fenced(&diff::cut(patch, diff::PROMPT_BYTES)));
    }
    page.materials(context, given);
    page.task("Your task", task, context);
    page.0
}

pub(super) fn listed(landed: &[Landed]) -> String {
    let line = |Landed { id, description, commit }: &Landed| {
        let commit = commit
            .as_ref()
            .map(|commit| format!(" (commit {})", commit.short()))
            .unwrap_or_default();
        format!("{id}{commit}: {}", text::excerpt(description, 1_000))
    };
    bullets(landed.iter().map(line))
}
