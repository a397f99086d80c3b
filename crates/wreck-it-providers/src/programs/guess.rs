//! What a program that reports only at its end has spent, for when it never gets there.

use wreck_it_core::Usage;

use crate::prices::tokens_in;

/// The programs' own instructions and tools.
const OPENING_TOKENS: u64 = 12_000;
/// For each request's reasoning, which is not shown.
const THINKING_TOKENS: u64 = 500;
/// The programs shorten what is longer than these.
const MOST_RESULT_TOKENS: u64 = 10_000;
const MOST_CONTEXT_TOKENS: u64 = 250_000;

pub(super) struct Guess {
    usage: Usage,
    context: u64,
}

impl Guess {
    pub(super) fn new(prompt_bytes: usize) -> Self {
        let usage = Usage { approximate: true, ..Usage::default() };
        Self { usage, context: OPENING_TOKENS + tokens_in(prompt_bytes) }
    }

    /// Each tool call counts as a request that read the whole context. Gives the total so far.
    pub(super) fn add_call(&mut self, bytes: usize) -> Usage {
        let output = THINKING_TOKENS + tokens_in(bytes);
        // Not every request hits the cache.
        self.usage.cache_read_tokens = self.usage.input_tokens / 10 * 8;
        self.usage.input_tokens += self.context.min(MOST_CONTEXT_TOKENS);
        self.usage.output_tokens += output;
        self.context += output;
        self.usage
    }

    pub(super) fn add_result(&mut self, bytes: usize) {
        self.context += tokens_in(bytes).min(MOST_RESULT_TOKENS);
    }
}
