//! All output goes through here, so that no task's or agent's text can act on a terminal or a CI log.

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Good,
    Bad,
    Heading,
}

/// Write errors are ignored: a closed pipe or terminal must not cut a run short.
pub(crate) struct Terminal {
    out: BufWriter<Box<dyn Write + Send + Sync>>,
    colour: bool,
}

impl Terminal {
    pub(crate) fn stdout() -> Self {
        let wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            out: BufWriter::new(Box::new(io::stdout())),
            colour: wanted && io::stdout().is_terminal(),
        }
    }

    pub(crate) fn stderr() -> Self {
        Self { out: BufWriter::new(Box::new(io::stderr())), colour: false }
    }

    pub(crate) fn plain_if(mut self, plain: bool) -> Self {
        self.colour &= !plain;
        self
    }

    pub(crate) fn line(&mut self, text: &str) {
        self.styled(Tone::Plain, text);
    }

    /// One line, whatever `text` holds.
    pub(crate) fn styled(&mut self, tone: Tone, text: &str) {
        let style = match tone {
            Tone::Good if self.colour => AnsiColor::Green.on_default(),
            Tone::Bad if self.colour => AnsiColor::Red.on_default(),
            Tone::Heading if self.colour => Style::new().bold(),
            _ => Style::new(),
        };
        let _ = writeln!(self.out, "{style}{}{style:#}", inert(text).trim_end());
    }

    /// The first line as it is, and any others as a quotation.
    pub(crate) fn paragraph(&mut self, text: &str) {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        self.line(first);
        self.quotation(rest);
    }

    pub(crate) fn quotation(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(&format!("    | {line}")));
    }

    /// One line of JSON, or an indented document.
    pub(crate) fn json(&mut self, value: &impl serde::Serialize, indented: bool) {
        let json = if indented {
            serde_json::to_string_pretty(value)
        } else {
            serde_json::to_string(value)
        };
        let mut json =
            json.expect("wreck-it's own types are valid JSON").replace("##[", "#\\u0023[");
        // serde_json leaves DEL and the C1 controls as they are.
        while let Some(control) = json.chars().find(|c| ('\u{7f}'..='\u{9f}').contains(c)) {
            json = json.replace(control, &format!("\\u{:04x}", u32::from(control)));
        }
        let _ = writeln!(self.out, "{json}");
    }

    pub(crate) fn flush(&mut self) {
        let _ = self.out.flush();
    }
}

/// `text` with no escape sequence, control character or line break, and nothing that a CI runner
/// takes for a command: `::` at the start of a line, or `##[` and `##vso[` anywhere.
pub(super) fn inert(text: &str) -> String {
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
