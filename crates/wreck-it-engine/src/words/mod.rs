//! How events and tasks are put into words, so that every view says the same thing.

mod events;
mod tasks;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use unicode_width::UnicodeWidthStr;

pub use self::events::{details, line, stop_reason, timed_line};
pub use self::tasks::{
    completion, cost, counts, describe, errand, outcome, round_number, spending, stage,
    status_counts,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Bad,
    Heading,
}

/// A moment in the user's time zone.
pub fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

/// In its two largest units: "0.4s", "42s", "3m 07s", "2h 05m".
pub fn duration(duration: SignedDuration) -> String {
    let seconds = duration.as_secs_f64().max(0.0);
    match seconds as u64 {
        ..10 => format!("{seconds:.1}s"),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// As much of one line as fits in so many columns.
pub fn fit(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let ends = text.char_indices().map(|(end, _)| end);
    let end = ends.take_while(|&end| text[..end].width() < columns).last();
    end.map(|end| format!("{}…", text[..end].trim_end())).unwrap_or_default()
}

/// `text` with no escape sequence, control character or line break, and nothing that a CI runner
/// takes for a command: `::` at the start of a line, or `##[` and `##vso[` anywhere.
pub fn inert(text: &str) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut text = text.replace('\t', "    ").replace(['\n', '\r'], " ");
    if text.contains(is_unsafe) {
        text = strip_ansi_escapes::strip_str(text).replace(is_unsafe, "");
    }
    if text.trim_start().starts_with("::") {
        text = text.replacen("::", ": :", 1);
    }
    text.replace("##[", "## [").replace("##vso[", "## vso[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_cut_by_their_columns() {
        assert_eq!(
            [6, 5, 4, 1, 0].map(|columns| fit("修理ab", columns)),
            ["修理ab", "修理…", "修…", "…", ""]
        );
    }

    #[test]
    fn text_stays_text() {
        for (text, shown) in [
            ("\x1b[31mred\x1b[0m \x1b]0;title\x07ok\x08", "red ok"),
            ("one\n::error::two\r", "one ::error::two "),
            ("  ::stop-commands::x", "  : :stop-commands::x"),
            ("a ##[error]b", "a ## [error]b"),
            ("修理 🚀 std::io", "修理 🚀 std::io"),
        ] {
            assert_eq!(inert(text), shown);
        }
    }
}
