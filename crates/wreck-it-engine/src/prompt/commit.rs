//! The words that go on a task's commit.

use wreck_it_core::{Task, text};
use wreck_it_host::Secrets;

/// A subject from the first sentence of the task, the rest as the body, and the task's trailer.
pub(crate) fn commit_message(task: &Task, secrets: &Secrets) -> String {
    // First, since a secret that has been cut short is no longer known.
    let description = secrets
        .redact(&task.description)
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "");
    let description = description.trim();
    let first_line = description.lines().next().unwrap_or_default();
    let ends_sentence =
        |&(at, _): &(usize, &str)| at >= 16 && first_line[at + 2..].starts_with(char::is_uppercase);
    let sentence = first_line
        .match_indices(". ")
        .find(ends_sentence)
        .map_or(first_line, |(at, _)| &first_line[..at]);
    let subject = text::headline(sentence.trim_end_matches('.'), 72);
    let body = if subject == description.trim_end_matches('.') {
        String::new()
    } else {
        format!("{}\n\n", text::excerpt(description, 4_000))
    };
    let subject = if subject.is_empty() { task.id.as_str() } else { &subject };
    format!("{subject}\n\n{body}Wreck-It-Task: {}\n", task.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commit_messages_have_a_short_subject_and_a_trailer() {
        let message = |description| {
            commit_message(&Task::new("a b".parse().unwrap(), description), &Secrets::default())
        };
        assert_eq!(message("Add a login page."), "Add a login page\n\nWreck-It-Task: a b\n");
        assert_eq!(
            message("Add a page, e.g. for login. Test\0 it."),
            "Add a page, e.g. for login\n\nAdd a page, e.g. for login. Test it.\n\nWreck-It-Task: a b\n"
        );
    }
}
