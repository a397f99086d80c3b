//! Stores a program's output in flat memory and bounded disk space, with secrets redacted.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use wreck_it_core::text;

use crate::{IoContext, Result, Secrets, files};

/// How much of the start and of the end of an output is stored.
const HEAD_BYTES: usize = 2 << 20;
const TAIL_BYTES: usize = 512 << 10;
/// How much of it is quoted in a failure.
const EXCERPT_BYTES: usize = 9_000;
/// Past the start, at least this much of the latest is in a second file, for whoever is watching.
const LIVE_BYTES: usize = 128 << 10;

/// Appends the start of an output to a file as it arrives, and the end when it is finished.
pub struct Capture<'a> {
    path: PathBuf,
    secrets: &'a Secrets,
    /// Not yet redacted, because a secret may continue in the next chunk.
    pending: Vec<u8>,
    /// The first bytes, for the excerpt.
    opening: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    written: Result<()>,
    /// The length of that second file.
    live: usize,
}

impl<'a> Capture<'a> {
    pub fn new(path: PathBuf, secrets: &'a Secrets) -> Self {
        let (pending, opening, tail) = Default::default();
        Self { path, secrets, pending, opening, tail, total: 0, written: Ok(()), live: 0 }
    }

    /// The latest of what is being, or was, captured at `path`, and whether more came before that.
    pub fn latest(path: &Path) -> Result<(Vec<u8>, bool)> {
        let read = || {
            let live = files::if_present(File::open(Self::live_file(path)))?;
            let is_live = live.is_some();
            let Some(mut file) = live.or(files::if_present(File::open(path))?) else {
                return Ok((Vec::new(), false));
            };
            let (start, mut bytes) =
                (file.metadata()?.len().saturating_sub(LIVE_BYTES as u64), Vec::new());
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut bytes).map(|_| (bytes, is_live || start > 0))
        };
        read().doing("read", path)
    }

    /// Where the latest bytes are, once the file at `path` is full.
    pub fn live_file(path: &Path) -> PathBuf {
        path.with_extension("live")
    }

    /// Takes any bytes, in any amount.
    pub fn record(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.release(self.pending.len() - self.secrets.margin(&self.pending));
    }

    /// Completes the file, and returns an excerpt of the output that fits in a prompt.
    pub fn finish(mut self) -> Result<String> {
        self.release(self.pending.len());
        self.written?;
        let tail = self.tail.make_contiguous();
        let last = |bytes: u64| &tail[tail.len().saturating_sub(bytes as usize)..];
        let unwritten = self.total.saturating_sub(HEAD_BYTES as u64);
        if unwritten > 0 {
            files::append(&self.path, with_gap(&[], unwritten, last(unwritten)))?;
            files::remove(&Self::live_file(&self.path))?;
        }
        let after_opening = self.total - self.opening.len() as u64;
        let ending = last(after_opening.min((EXCERPT_BYTES - self.opening.len()) as u64));
        let excerpt = with_gap(&self.opening, after_opening, ending);
        Ok(String::from_utf8_lossy(&excerpt).trim().to_owned())
    }

    fn release(&mut self, end: usize) {
        let mut bytes = Vec::with_capacity(end);
        let used = self.secrets.redact_up_to(&self.pending, end, &mut bytes);
        self.pending.drain(..used);

        let fitting =
            |limit: usize| &bytes[..bytes.len().min(limit.saturating_sub(self.total as usize))];
        self.opening.extend_from_slice(fitting(EXCERPT_BYTES / 3));
        if self.written.is_ok() && !fitting(HEAD_BYTES).is_empty() {
            self.written = files::append(&self.path, fitting(HEAD_BYTES));
        }
        self.total += bytes.len() as u64;
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        if self.total > HEAD_BYTES as u64 {
            self.keep_live(&bytes);
        }
    }

    /// Nothing depends on this file, so a failure to write it is passed over.
    fn keep_live(&mut self, latest: &[u8]) {
        let file = Self::live_file(&self.path);
        if (1..8 * LIVE_BYTES).contains(&self.live) {
            self.live += latest.len();
            let _ = files::append(&file, latest);
        } else {
            let tail = self.tail.make_contiguous();
            self.live = LIVE_BYTES;
            let _ = files::write(&file, &tail[tail.len().saturating_sub(LIVE_BYTES)..]);
        }
    }
}

/// `start`, then `end`, which is the last part of the `following` bytes.
fn with_gap(start: &[u8], following: u64, end: &[u8]) -> Vec<u8> {
    let left_out = following - end.len() as u64;
    let gap = if left_out > 0 { text::gap(left_out) } else { String::new() };
    [start, gap.as_bytes(), end].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::from_dotenv;

    fn capture(output: &str, chunk: usize) -> (String, String) {
        let dir = tempfile::tempdir().unwrap();
        let secrets = from_dotenv("TOKEN=hunter22");
        let mut capture = Capture::new(dir.path().join("log"), &secrets);
        output.as_bytes().chunks(chunk).for_each(|bytes| capture.record(bytes));
        (capture.finish().unwrap(), std::fs::read_to_string(dir.path().join("log")).unwrap())
    }

    #[test]
    fn a_secret_is_redacted_however_the_output_is_cut() {
        for chunk in 1..30 {
            let expected = "a [redacted][redacted] b hunter2".to_owned();
            assert_eq!(
                capture("a hunter22hunter22 b hunter2", chunk),
                (expected.clone(), expected)
            );
        }
    }

    #[test]
    fn the_latest_output_can_be_watched_however_much_came_before() {
        let (dir, secrets) = (tempfile::tempdir().unwrap(), from_dotenv("TOKEN=hunter22"));
        let path = dir.path().join("log");
        let mut capture = Capture::new(path.clone(), &secrets);
        capture.record(b"one hunt");
        assert_eq!(Capture::latest(&path).unwrap(), (b"one ".to_vec(), false));
        capture.record(format!("{}two", "x".repeat(HEAD_BYTES)).as_bytes());
        capture.record(b" three");
        assert!(Capture::latest(&path).unwrap().0.ends_with(b"xtwo three"));
    }

    #[test]
    fn long_output_keeps_its_ends() {
        let (excerpt, stored) = capture(&format!("first{}last", "x".repeat(3 << 20)), 65_536);
        for (text, most) in [(excerpt, EXCERPT_BYTES), (stored, HEAD_BYTES + TAIL_BYTES)] {
            assert!(text.starts_with("firstx") && text.ends_with("xlast"));
            assert!(text.contains("bytes left out") && text.len() < most + 50);
        }
        let whole = "y".repeat(HEAD_BYTES + 10);
        assert!(capture(&whole, 65_536).1 == whole);
    }
}
