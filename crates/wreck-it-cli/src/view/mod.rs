//! Turns events and overviews into text.

mod log;
mod summary;
mod tasks;
mod terminal;

pub(crate) use log::{Format, Log, setup};
pub(crate) use summary::{advice, advice_titled, answering, handover, questions, stop, summary};
pub(crate) use tasks::{completion, counts, describe, order, spending, table};
pub(crate) use terminal::{Terminal, Tone};

/// A moment in the user's time zone.
pub(crate) fn local(at: jiff::Timestamp, format: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}
