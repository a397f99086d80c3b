//! Money, tokens and time, as people type them in a flag or a setting.

use std::fmt;
use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Problem, text};

/// More than nothing: `5`, `0.50` or `$5`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Typed")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Dollars(pub f64);

/// More than none: `2000000`, `500k` or `2M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Typed")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tokens(pub u64);

/// More than none: `8h`, `1h30m`, `90 min`, or a plain number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Typed")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Seconds(pub u64);

impl Seconds {
    /// For a clock, so it may be 0.
    pub fn between(from: Timestamp, to: Timestamp) -> Self {
        Self(to.duration_since(from).as_secs().max(0).unsigned_abs())
    }
}

impl FromStr for Dollars {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let amount = positive(typed.trim().trim_start_matches('$'));
        amount.map(Self).ok_or_else(|| not_an_amount(typed, "dollars", "5 or 0.50"))
    }
}

impl FromStr for Tokens {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let word = typed.trim().replace('_', "").to_lowercase();
        let scaled = [("k", 1e3), ("m", 1e6), ("", 1.0)]
            .iter()
            .find_map(|(unit, scale)| Some(positive(word.strip_suffix(unit)?)? * scale));
        // 1.500 is fifteen hundred to many people.
        let whole = scaled.filter(|&count| count >= 1.0 && (count - count.round()).abs() < 1e-3);
        let count = whole.map(|count| Self(count.round() as u64));
        count.ok_or_else(|| not_an_amount(typed, "tokens", "2000000, 500k or 2M"))
    }
}

impl FromStr for Seconds {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let spelt_out = || {
            let span: Span = typed.trim().to_lowercase().parse().ok()?;
            Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
        };
        let seconds = positive(typed).or_else(spelt_out).filter(|&seconds| seconds > 0.0);
        let seconds = seconds.map(|seconds| Self(seconds.ceil() as u64));
        seconds.ok_or_else(|| not_an_amount(typed, "time", "8h, 1h30m or 45s"))
    }
}

fn positive(word: &str) -> Option<f64> {
    word.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
}

fn not_an_amount(typed: &str, of: &str, examples: &str) -> Problem {
    Problem::new(
        format!("{:?} is not an amount of {of} above 0", text::headline(typed, 40)),
        format!("Write it like {examples}."),
    )
}

impl fmt::Display for Dollars {
    /// In cents, unless that would make a real cost look like none.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            dollars if dollars > 0.0 && dollars < 0.1 => write!(f, "${:.4}", dollars.max(0.0001)),
            dollars => write!(f, "${dollars:.2}"),
        }
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", self.0)
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::from_secs(self.0.try_into().unwrap_or(i64::MAX)))
    }
}

/// A setting may be written with quotes or without.
#[derive(Deserialize)]
#[serde(untagged, expecting = "this takes a number, or an amount in quotes")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "NumberOrText"))]
pub(crate) enum Typed {
    Number(f64),
    Text(String),
}

macro_rules! read_from_settings {
    ($($amount:ty),+) => {$(
        impl TryFrom<Typed> for $amount {
            type Error = String;

            fn try_from(typed: Typed) -> Result<Self, String> {
                match typed {
                    Typed::Number(number) => number.to_string().parse(),
                    Typed::Text(text) => text.parse(),
                }
                .map_err(|problem: Problem| problem.with_fix())
            }
        }
    )+};
}
read_from_settings!(Dollars, Tokens, Seconds);

#[cfg(test)]
mod tests {
    use super::*;

    fn shown<T: FromStr + ToString>(typed: &str) -> String {
        let show = |word: &str| word.parse::<T>().map_or("no".to_owned(), |it| it.to_string());
        typed.split('|').map(show).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn amounts_are_read_as_people_type_them_or_refused() {
        assert_eq!(
            shown::<Dollars>("5|$0.5|0.004|0|-1|nan|1,50"),
            "$5.00|$0.50|$0.0040|no|no|no|no"
        );
        assert_eq!(
            shown::<Tokens>("1_000|1.1k|2M|0|1.500|1,500"),
            "1000 tokens|1100 tokens|2000000 tokens|no|no|no"
        );
        assert_eq!(
            shown::<Seconds>("45|8H|1h30m|90 min|1.5h|2d|0|-1h|soon"),
            "45s|8h|1h 30m|1h 30m|1h 30m|48h|no|no|no"
        );
    }
}
