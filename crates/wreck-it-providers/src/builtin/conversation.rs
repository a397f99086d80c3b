//! What the model has been told and has said. It only grows, until it has to be made to fit.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use wreck_it_core::{Digest, text};

use super::dialects::{Answer, Dialect, user};

const DROPPED: &str = "[This output was dropped to save room. Get it again if you need it.]";
const GO_ON: &str = "Your reply was cut off. Go on from there, in smaller steps.";
/// The latest turns keep their output, since the model has yet to act on it.
const RECENT_TURNS: usize = 2;

static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9.]+ ?(?:[mµn]?s|sec|seconds)\b|[0-9]+:[0-9]{2}:[0-9.]+").expect("it is valid")
});

pub(super) struct Conversation {
    prompt: String,
    /// Of turns that are gone.
    summary: Option<String>,
    turns: Vec<Turn>,
    /// Each different turn so far.
    seen: HashSet<Digest>,
    repeats: u32,
}

struct Turn {
    answer: Answer,
    /// One for each of its calls.
    results: Vec<String>,
}

impl Conversation {
    pub(super) fn new(prompt: String) -> Self {
        Self { prompt, summary: None, turns: Vec::new(), seen: HashSet::new(), repeats: 0 }
    }

    pub(super) fn entries(&self, dialect: &dyn Dialect) -> Vec<Value> {
        let mut entries = vec![user(&self.opening())];
        for Turn { answer, results } in &self.turns {
            entries.extend(dialect.replay(answer));
            let results: Vec<_> =
                answer.calls.iter().zip(results.iter().map(String::as_str)).collect();
            entries.extend(if results.is_empty() {
                vec![user(GO_ON)]
            } else {
                dialect.results(&results)
            });
        }
        entries
    }

    fn opening(&self) -> String {
        match &self.summary {
            Some(summary) => format!(
                "{}\n\n## Your notes on what you have done so far\n\n{summary}",
                self.prompt
            ),
            None => self.prompt.clone(),
        }
    }

    /// Adds a turn, and says how many in a row have now made calls that were made before, with the
    /// same results. Times in results do not count.
    pub(super) fn add(&mut self, answer: Answer, results: Vec<String>) -> u32 {
        let calls = answer.calls.iter().flat_map(|call| [call.name.as_str(), &call.arguments]);
        let outputs = results.iter().flat_map(|result| TIMES.split(result));
        let is_new = self.seen.insert(Digest::of(calls.chain(outputs).collect::<String>()));
        self.repeats = if is_new { 0 } else { self.repeats + 1 };
        self.turns.push(Turn { answer, results });
        self.repeats
    }

    /// Adds to the last result, before it has been sent.
    pub(super) fn remark(&mut self, remark: &str) {
        if let Some(result) = self.turns.last_mut().and_then(|turn| turn.results.last_mut()) {
            let _ = write!(result, "\n\n[{remark}]");
        }
    }

    /// Drops old tool output if that frees at least `wanted` bytes, and says whether it did. Less is
    /// not worth the loss of the prompt cache.
    pub(super) fn drop_old_output(&mut self, wanted: usize) -> bool {
        let old = self.turns.len().saturating_sub(RECENT_TURNS);
        let results = self.turns[..old].iter_mut().flat_map(|turn| &mut turn.results);
        let long: Vec<_> = results.filter(|result| result.len() > DROPPED.len()).collect();
        let is_enough =
            long.iter().map(|result| result.len() - DROPPED.len()).sum::<usize>() >= wanted.max(1);
        long.into_iter().filter(|_| is_enough).for_each(|result| DROPPED.clone_into(result));
        is_enough
    }

    /// A request of about `bytes` for notes that can take the place of the first `turns`.
    pub(super) fn request_for_summary(&self, turns: usize, bytes: usize) -> String {
        let mut log = self.summary.clone().unwrap_or_default();
        let each = (bytes / turns / 2).max(300);
        for Turn { answer, results } in &self.turns[..turns] {
            let _ = write!(log, "\n{}", text::excerpt(&answer.text, each));
            for (call, result) in answer.calls.iter().zip(results) {
                let _ = write!(
                    log,
                    "\n> {} {}\n{}",
                    call.name,
                    text::excerpt(&call.arguments, each),
                    text::excerpt(result, each)
                );
            }
        }
        format!(
            "You were given this task:\n\n{}\n\nThis is a log of your work on it:\n\n{}\n\nWrite the notes that you \
             would need to carry on without the log: what you found, which files you changed and how, what \
             failed, and what is left. Be exact and brief.",
            text::fenced(&text::excerpt(&self.prompt, bytes / 4)),
            text::fenced(&text::excerpt(&log, bytes * 3 / 4)),
        )
    }

    pub(super) fn turns(&self) -> usize {
        self.turns.len()
    }

    pub(super) fn summarise(&mut self, turns: usize, summary: String) {
        self.summary = Some(summary);
        self.turns.drain(..turns);
    }
}
