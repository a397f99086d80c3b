//! The prompt of an agent that does a task.

use std::path::PathBuf;

use wreck_it_core::{Input, Role, Task, TaskId, text};

use super::{Page, Prompts, TASK_FORMAT, bullets, paragraphs, quoted_bullets};

/// A larger input is left for the agent to read from its file.
const INPUT_BYTES: usize = 16_000;
const MESSAGE_BYTES: usize = 3_000;

const ASKING: &str = "Only if you cannot go on without a decision or a fact that a person has to give, stop, and \
                      end your reply with the question between `<question>` and `</question>`. The task \
                      then waits, perhaps for hours, so never ask what you could find out or sensibly choose.";

const PROMISING: &str = "Once the whole spec is built and each of its criteria is met, end your reply with \
`<promise>DONE</promise>` on a line of its own. If you stop short of that, leave it out and say what remains: \
your files are kept for the next agent.";

/// What the dispatcher knows about a task's surroundings when it starts it.
#[derive(Debug, Default)]
pub(crate) struct Context {
    /// What the source says besides its tasks.
    pub(crate) background: String,
    /// What the task is a part of, from the nearest outwards.
    pub(crate) goals: Vec<String>,
    /// One line for each of some other tasks that failed.
    pub(crate) failed: Vec<String>,
    /// The last words of the tasks that it waited for.
    pub(crate) parents: Vec<(TaskId, String)>,
    pub(crate) memory: Option<String>,
    /// The re-planner's wording of it.
    pub(crate) revision: Option<String>,
    pub(crate) answers: Vec<(String, String)>,
    pub(crate) notes: Vec<String>,
    /// The backlog, for the roles that add to it.
    pub(crate) outline: String,
}

/// What is in the slot when an agent starts.
#[derive(Debug, Default)]
pub(crate) struct Given {
    pub(crate) check: Option<String>,
    pub(crate) inputs: Vec<GivenInput>,
    /// Whether the files hold an earlier attempt's work.
    pub(crate) resumes: bool,
    pub(crate) conflicts: Vec<PathBuf>,
    /// What the critic has against the files as they are.
    pub(crate) objections: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct GivenInput {
    pub(crate) input: Input,
    /// Within the work directory.
    pub(crate) path: PathBuf,
    /// `None` if it has not been produced.
    pub(crate) content: Option<Vec<u8>>,
}

/// For an implementer, or an agent that is asked for ideas.
pub(crate) fn worker(prompts: &Prompts, task: &Task, context: &Context, given: &Given) -> String {
    let mut page = prompts.start(task.role);
    if task.role == Role::Ideas {
        page.section("Tasks", "", TASK_FORMAT);
    }
    page.asking();
    page.section("When you are done", "", if task.is_spec() { PROMISING } else { "" });
    page.checks(task, given);
    page.section("The backlog", "", &context.outline);
    page.section(
        "Earlier attempts at this task",
        "",
        context.memory.as_deref().unwrap_or_default(),
    );
    page.section("Where the files stand", "", state_of_files(given));
    page.section(
        "Other tasks that failed",
        "Their work is not in the repository. Do not rely on it.",
        quoted_bullets(&context.failed),
    );
    page.materials(context, given);
    page.task("Your task", task, context);
    page.section(
        "What a reviewer objects to",
        "The work so far is in the files (`git diff HEAD`). Mend each of these, and leave the rest. If one is \
         mistaken, make the code or a comment show why.",
        quoted_bullets(&given.objections),
    );
    page.0
}

impl Page {
    pub(super) fn asking(&mut self) {
        self.section("Questions", "", ASKING);
    }

    pub(super) fn checks(&mut self, task: &Task, given: &Given) {
        let checks = given.check.iter().chain(&task.verify).map(|command| text::fenced(command));
        self.section(
            "Checks",
            "Each of these must pass when run in the folder where you start:",
            paragraphs(checks),
        );
    }

    /// What other tasks have left for this one.
    pub(super) fn materials(&mut self, context: &Context, given: &Given) {
        let said = |(id, message): &(TaskId, String)| {
            format!("{id}:\n{}", text::fenced(&text::excerpt(message, MESSAGE_BYTES)))
        };
        self.section(
            "What the agents of earlier tasks said",
            "",
            paragraphs(context.parents.iter().map(said)),
        );
        self.section(
            "Inputs",
            "Other tasks produced these.",
            paragraphs(given.inputs.iter().map(input)),
        );
    }

    /// All that says what a task is to do.
    pub(super) fn task(&mut self, title: &str, task: &Task, context: &Context) {
        self.section("From the plan", "What the plan says besides its tasks.", &context.background);
        self.section(
            "The larger goal",
            "The task is one part of this. Others do the rest.",
            paragraphs(context.goals.clone()),
        );
        self.section(&format!("{title}: {}", task.id), "", &task.description);
        self.section("More about the task", "", &task.context);
        self.section(
            "The task as it was re-planned",
            "Earlier attempts failed, and another agent proposed this way of doing it. All of the above still has to be met.",
            context.revision.as_deref().map(text::fenced).unwrap_or_default(),
        );
        self.section("Acceptance criteria", "", bullets(&task.acceptance_criteria));
        let answer = |(asked, answer): &(String, String)| {
            format!("An agent asked:\n{}\nThe user answered: {answer}", text::fenced(asked))
        };
        self.section(
            "Questions that have been answered",
            "",
            paragraphs(context.answers.iter().map(answer)),
        );
        self.section("Notes from the user", "", paragraphs(context.notes.clone()));
        let outputs =
            task.outputs.iter().map(|output| format!("{} ({})", output.path, output.kind));
        self.section("Files that the task must produce", "", bullets(outputs));
        self.section(
            "Files that define the checks, which this task may change",
            "",
            bullets(&task.may_edit),
        );
    }
}

fn state_of_files(Given { resumes, conflicts, .. }: &Given) -> String {
    match (resumes, conflicts.is_empty()) {
        (false, _) => String::new(),
        (true, true) => "The last attempt's changes are still in the files (`git diff HEAD`). \
                         Correct them, or discard them and start again."
            .to_owned(),
        (true, false) => format!(
            "The last attempt's changes are still in the files (`git diff HEAD`), but conflict with work \
             that has landed since. Keep what both sides meant, and remove any conflict markers in:\n\n{}",
            bullets(conflicts.iter().map(|path| path.to_string_lossy()))
        ),
    }
}

fn input(GivenInput { input, path, content }: &GivenInput) -> String {
    let Some(bytes) = content else { return format!("{input} has not been produced.") };
    match str::from_utf8(bytes) {
        Ok(text) if text.len() <= INPUT_BYTES => {
            format!("{input}, in {}:\n{}", path.display(), text::fenced(text))
        }
        _ => format!("{input} is in {} ({} bytes). Read it there.", path.display(), bytes.len()),
    }
}
