//! All output goes through here, so that no task's or agent's text can act on a terminal or a CI log.

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use wreck_it_engine::words::{Tone, inert};

/// Write errors are ignored: a closed pipe or terminal must not cut a run short.
pub(crate) struct Terminal {
    out: BufWriter<Box<dyn Write + Send + Sync>>,
    colour: bool,
}

impl Terminal {
    pub(crate) fn stdout() -> Self {
        Self {
            out: BufWriter::new(Box::new(io::stdout())),
            colour: wreck_it_host::wants_colour() && io::stdout().is_terminal(),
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

    /// For text that is all wreck-it's own.
    pub(crate) fn verbatim(&mut self, text: &[u8]) {
        let _ = self.out.write_all(text);
    }

    pub(crate) fn ring(&mut self) {
        let _ = self.out.write_all(b"\x07");
        self.flush();
    }

    pub(crate) fn flush(&mut self) {
        let _ = self.out.flush();
    }
}
