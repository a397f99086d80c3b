//! Tokens and what they cost.

use serde::{Deserialize, Serialize};

/// What an agent has spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All tokens read, cached ones included.
    pub input_tokens: u64,
    /// The part of the input that came from a prompt cache.
    pub cache_read_tokens: u64,
    /// The part of the input that went into one.
    pub cache_write_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    /// `None` when the cost is unknown, which is not the same as 0.
    pub cost_usd: Option<f64>,
    /// Whether a figure is an estimate, or leaves out work that an agent did not report.
    pub approximate: bool,
}

impl Usage {
    /// All that were read and written.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// `None` if there is nothing to add up. One unknown cost makes the total unknown.
    pub fn total(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        parts.into_iter().reduce(|sum, part| Self {
            input_tokens: sum.input_tokens.saturating_add(part.input_tokens),
            cache_read_tokens: sum.cache_read_tokens.saturating_add(part.cache_read_tokens),
            cache_write_tokens: sum.cache_write_tokens.saturating_add(part.cache_write_tokens),
            output_tokens: sum.output_tokens.saturating_add(part.output_tokens),
            cost_usd: sum.cost_usd.zip(part.cost_usd).map(|(sum, part)| sum + part),
            approximate: sum.approximate || part.approximate,
        })
    }
}

/// What earlier runs have used of a budget that they share with the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub usage: Option<Usage>,
    pub seconds: u64,
}

/// A model's price as the user gives it, in dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Price {
    input: Rate,
    output: Rate,
    /// Where these two are left out, cached tokens cost the same as other input.
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Rate(f64);

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        let is_valid = rate.is_finite() && rate >= 0.0;
        is_valid.then_some(Self(rate)).ok_or("a price is a number of dollars, 0 or more")
    }
}

impl Price {
    /// What `usage` costs, in dollars.
    pub fn of(&self, usage: &Usage) -> f64 {
        let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
        let parts = [
            (usage.input_tokens.saturating_sub(cached), self.input),
            (usage.cache_read_tokens, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|&(tokens, Rate(rate))| tokens as f64 * rate).sum::<f64>() / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_are_priced_once() {
        let price: Price =
            serde_json::from_str(r#"{"input": 3, "output": 15, "cache_read": 0.5}"#).unwrap();
        let usage = Usage {
            input_tokens: 4_000_000,
            cache_read_tokens: 2_000_000,
            cache_write_tokens: 1_000_000,
            output_tokens: 1_000_000,
            ..Usage::default()
        };
        assert_eq!((price.of(&usage), usage.tokens()), (3.0 + 1.0 + 3.0 + 15.0, 5_000_000));
    }
}
