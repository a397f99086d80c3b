//! Reads what programs and services send, in bounded memory and whatever is missing from it.

use std::borrow::Cow;

use serde_json::Value;

/// The last bytes of a stream.
#[derive(Debug, Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    const BYTES: usize = 256 << 10;

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if self.0.len() > 2 * Self::BYTES {
            self.0.drain(..self.0.len() - Self::BYTES);
        }
        self.0.extend_from_slice(bytes);
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0[self.0.len().saturating_sub(Self::BYTES)..]
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).trim().to_owned()
    }

    pub(crate) fn last_line(&self) -> String {
        wreck_it_core::text::headline(self.text().lines().last().unwrap_or_default(), 300)
    }
}

/// A string as it is, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// A count that may be missing.
pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u64::from(u32::MAX) << 8)
}

/// The items of an array that may be missing.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Cuts a stream into lines, and drops any that is too long to be an event worth reading.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    partial: Vec<u8>,
    too_long: bool,
}

impl Lines {
    const MAX_BYTES: usize = 8 << 20;

    pub(crate) fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.too_long |= self.partial.len() + piece.len() > Self::MAX_BYTES;
            if !self.too_long {
                self.partial.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                if !std::mem::take(&mut self.too_long) {
                    on_line(&self.partial);
                }
                self.partial.clear();
            }
        }
    }
}

/// A shell tool's command, or else all of a tool's arguments.
pub(crate) fn tool_input(arguments: &Value) -> Cow<'_, str> {
    plain(arguments.get("command").unwrap_or(arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_across_chunks_and_giants_are_dropped() {
        let (mut lines, mut seen) = (Lines::default(), Vec::new());
        for chunk in
            [b"o".to_vec(), b"ne\nxx".to_vec(), vec![b'x'; Lines::MAX_BYTES], b"x\ntwo\n".to_vec()]
        {
            lines.push(&chunk, |line| seen.push(String::from_utf8_lossy(line).into_owned()));
        }
        assert_eq!(seen, ["one\n", "two\n"]);
    }
}
