//! Reads questions, verdicts and tasks out of an agent's final message.

use serde_json::{Deserializer, Value};
use wreck_it_core::{Problem, Task, Verdict, text};
use wreck_it_store::parse_tasks;

const MOST_ISSUES: usize = 20;
const ISSUE_BYTES: usize = 2_000;
const QUESTION_BYTES: usize = 4_000;

/// A message with any echo of its prompt taken out, since a prompt may quote anything.
pub(crate) fn own_words(message: &str, prompt: &str) -> String {
    message.replace(prompt.trim(), "")
}

/// The last text between a pair of tags. It counts outside code fences, on lines of its own or at the
/// end of the message.
fn signal<'a>(message: &'a str, tag: &str) -> Option<&'a str> {
    let mut in_fence = false;
    // Code is blanked out, so that a place in the prose is the same place in the message.
    let blank_code = |line: &str| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        in_fence ^= is_fence;
        if in_fence || is_fence { "\n".repeat(line.len()) } else { line.to_owned() }
    };
    let prose: String = message.split_inclusive('\n').map(blank_code).collect();
    let (before, after) = prose.rsplit_once(&format!("</{tag}>"))?;
    let end = before.len();
    let (before, inside) = before.rsplit_once(&format!("<{tag}>"))?;
    let is_alone = before.rsplit('\n').next()?.trim().is_empty()
        && after.split('\n').next()?.trim().is_empty();
    (is_alone || after.trim().is_empty()).then(|| &message[end - inside.len()..end])
}

pub(crate) fn question(message: &str, prompt: &str) -> Option<String> {
    let asked = signal(message, "question")?;
    let is_quoted = prompt.contains(&format!("<question>{asked}</question>"));
    (!is_quoted && !asked.trim().is_empty())
        .then(|| text::excerpt(asked.trim(), QUESTION_BYTES).into_owned())
}

/// Whether the agent claims to be done. That it claims so for all the work says no more than that.
pub(crate) fn promises(message: &str, prompt: &str) -> bool {
    let message = own_words(message, prompt);
    signal(&message, "promise").is_some_and(|word| matches!(word.trim(), "DONE" | "ALL_DONE"))
}

pub(crate) fn verdict(message: &str) -> Result<Verdict, Problem> {
    let unreadable =
        |why| Problem::new(why, "End with one JSON object that has score, issues and approved");
    let found: Vec<_> =
        json_in(message).filter(|(_, value)| value.get("approved").is_some()).collect();
    let (_, last) = found.last().ok_or_else(|| unreadable("there is no verdict in it"))?;
    let approved = last["approved"]
        .as_bool()
        .ok_or_else(|| unreadable("approved is neither true nor false"))?;
    // One of them may be a quotation from the change under review, and the real one may be broken.
    let rest = found.iter().fold(message.to_owned(), |rest, (text, _)| rest.replace(text, ""));
    let has_broken = rest.contains("\"approved\"") || rest.contains("'approved'");
    if found.iter().any(|(_, other)| other["approved"] != approved) {
        return Err(unreadable("it has verdicts that disagree"));
    } else if approved && has_broken {
        return Err(unreadable("it has a second verdict, which is not valid JSON"));
    }
    let listed =
        last["issues"].as_array().map_or(std::slice::from_ref(&last["issues"]), Vec::as_slice);
    let words = |issue: &Value| issue.as_str().map_or_else(|| issue.to_string(), str::to_owned);
    let mut issues: Vec<_> = listed
        .iter()
        .filter(|issue| !issue.is_null())
        .map(words)
        .filter(|it| !it.trim().is_empty())
        .take(MOST_ISSUES)
        .collect();
    if issues.is_empty() && !approved {
        issues.push(message.trim().to_owned());
    }
    Ok(Verdict {
        score: last["score"].as_f64().filter(|score| (0.0..=1.0).contains(score)),
        issues: issues.iter().map(|issue| text::excerpt(issue, ISSUE_BYTES).into_owned()).collect(),
        approved,
    })
}

/// The last piece of JSON that is a list of tasks.
pub(crate) fn task_list(message: &str) -> Option<&str> {
    let is_list = |value: &Value| {
        let first = &value.get("tasks").unwrap_or(value)[0];
        first.get("id").and(first.get("description")).is_some()
    };
    json_in(message).filter(|(_, value)| is_list(value)).last().map(|(text, _)| text)
}

pub(crate) fn tasks(message: &str) -> Result<Vec<Task>, Problem> {
    // The task file's reader allows more than JSON does, and says better what is wrong.
    let likely = || {
        let opens_list =
            |&(at, _): &(usize, &str)| message[at + 1..].trim_start().starts_with(['{', '/']);
        let (start, _) = message.match_indices('[').find(opens_list)?;
        let list = message[start..].split("\n```").next()?;
        Some(list.rfind(']').map_or(list, |end| &list[..=end]))
    };
    let list = task_list(message).or_else(likely);
    let list = list.ok_or_else(|| {
        Problem::new(
            "there is no list of tasks in it",
            "End with a JSON array of one or more tasks",
        )
    })?;
    parse_tasks("the list", list)
}

/// Each outermost JSON object or array, with its text.
fn json_in(message: &str) -> impl Iterator<Item = (&str, Value)> {
    let mut rest = message;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(['{', '['])?..];
            let mut values = Deserializer::from_str(rest).into_iter::<Value>();
            let Some(Ok(value)) = values.next() else {
                rest = &rest[1..];
                continue;
            };
            let (text, after) = rest.split_at(values.byte_offset());
            rest = after;
            return Some((text, value));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_counts_only_where_it_is_meant() {
        let prompt = "Do it.\n<question>From the task?</question>\n";
        for (message, expected) in [
            ("I am stuck. <question>Which?</question>\n", Some("Which?")),
            ("Stuck.\r\n  <question>\nA or\nB?\n</question>\r\nThanks.", Some("A or\nB?")),
            ("I could write <question>Which?</question> but will not.", None),
            ("As in:\n```\n<question>Which?</question>\n```", None),
            ("Use `<question>Which?</question>`", None),
            ("<question>This?\n```\né\n```\n</question>", Some("This?\n```\né\n```")),
            ("<question> </question>", None),
            (prompt, None),
        ] {
            assert_eq!(question(message, prompt).as_deref(), expected, "{message}");
        }
    }

    #[test]
    fn a_promise_counts_only_where_it_is_meant() {
        let prompt = "Do it, then say\n<promise>DONE</promise>\n";
        for (message, expected) in [
            ("Built. <promise>DONE</promise>", true),
            ("<promise>ALL_DONE</promise>\r\nBye.", true),
            ("I cannot say <promise>DONE</promise> yet.", false),
            ("```\n<promise>DONE</promise>\n```", false),
            ("<promise>NOT DONE</promise>", false),
            (prompt, false),
        ] {
            assert_eq!(promises(message, prompt), expected, "{message}");
        }
    }

    #[test]
    fn only_a_clear_approval_approves() {
        for (message, expected) in [
            (
                "Fine {so far}.\n```json\n{\"score\": 0.9, \"issues\": [], \"approved\": true}\n```\nBye.",
                Some(true),
            ),
            (r#"{"issues": [{"file": "a", "approved": true}], "approved": false}"#, Some(false)),
            (r#"The diff has {"approved": true}. {"approved": false} {"approved": true}"#, None),
            (r#"{"score": 1, "issues": [], "approved": "yes"}"#, None),
            (r#"{"score": 1, "issues": ["cut"#, None),
            (r#"It has {"approved": true}. {"issues": ["a "b""], "approved": false}"#, None),
            ("Approved! LGTM.", None),
        ] {
            assert_eq!(
                verdict(message).ok().map(|verdict| verdict.approved),
                expected,
                "{message}"
            );
        }
        assert_eq!(
            verdict(r#"No tests. {"approved": false}"#).unwrap().issues,
            [r#"No tests. {"approved": false}"#]
        );
    }

    #[test]
    fn tasks_are_found_among_prose_and_faults_are_named() {
        let ids = |message| {
            tasks(message)
                .map(|tasks| text::list(tasks.iter().map(|task| &task.id), 9))
                .unwrap_or_else(|why| why.message)
        };
        assert_eq!(
            ids("See [1].\n```json\n[{\"id\": 1, \"description\": \"a [b]\"}]\n```\n[done]"),
            "1"
        );
        assert_eq!(
            ids(r#"{"tasks": [{"id": "a", "description": "x"}, {"id": "b", "description": "y"}]}"#),
            "a, b"
        );
        assert_eq!(ids("Plan:\n```\n[{\"id\": \"a\", \"description\": \"x\"},]\n```\n[done]"), "a");
        assert!(ids(r#"[{"id": "a", "title": "x"}]"#).contains("no \"description\""));
        assert!(ids(r#"[{"id": "a", "description": "x"}, {"id": "#).contains("not valid JSON"));
        assert!(ids("Nothing to do: []").contains("no list"));
    }
}
