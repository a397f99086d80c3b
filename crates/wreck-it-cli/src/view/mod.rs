//! Turns events and overviews into text.

mod log;
mod summary;
mod tasks;
mod terminal;

pub(crate) use log::{Format, Log, setup};
pub(crate) use summary::{advice, advice_titled, answering, handover, questions, stop, summary};
pub(crate) use tasks::{order, table};
pub(crate) use terminal::Terminal;
pub(crate) use wreck_it_engine::words::{Tone, counts, describe, local, spending};
