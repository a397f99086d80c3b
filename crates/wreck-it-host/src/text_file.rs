//! A text file that a person keeps, which is written back the way it was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use wreck_it_core::{Problem, text};

use crate::{IoContext, Result, files};

#[derive(Clone, Debug)]
pub struct TextFile {
    pub text: String,
    /// The encoding that the file's byte-order mark names, if it has one.
    marked: Option<&'static Encoding>,
}

impl TextFile {
    pub const MAX_MEGABYTES: u64 = 64;

    /// Reads UTF-8, or UTF-16 with a byte-order mark. `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(file) = files::if_present(File::open(path)).doing("read", path)? else {
            return Ok(None);
        };
        let limit = Self::MAX_MEGABYTES << 20;
        let mut bytes = Vec::new();
        file.take(limit + 1).read_to_end(&mut bytes).doing("read", path)?;
        if bytes.len() as u64 > limit {
            let message = format!("the file is larger than {} MB", Self::MAX_MEGABYTES);
            return Err(Problem::new(message, "Split it into several.").at(path.display()).into());
        }
        let (text, _, malformed) = UTF_8.decode(&bytes);
        if malformed {
            let line = text::line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            let problem = Problem::new("this line is not valid UTF-8", "Save the file as UTF-8.");
            return Err(problem.at(format_args!("{}:{line}", path.display())).into());
        }
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        Ok(Some(Self { text: text.into_owned(), marked }))
    }

    /// Replaces the file atomically, unless `go_ahead` says no at the last moment. Returns its answer.
    pub fn write_if(&self, path: &Path, go_ahead: impl FnOnce() -> bool) -> Result<bool> {
        let text = if self.marked.is_some() {
            format!("\u{feff}{}", self.text)
        } else {
            self.text.clone()
        };
        let bytes: Vec<u8> = match self.marked {
            Some(encoding) if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into_bytes(),
        };
        files::replace_if(path, &bytes, go_ahead)
    }
}
