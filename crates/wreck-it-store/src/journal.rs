//! The durable record: a line that gives the format, then one event a line.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wreck_it_core::{Entry, Event, History, Problem};
use wreck_it_host::{IoContext, Result, faults, files};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    wreck_it_journal: u32,
}

/// How far a journal has been read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bookmark {
    bytes: u64,
    lines: usize,
}

impl Bookmark {
    /// Passes on the entries that follow. A last line with no end is being written, or is what a
    /// crash or a full disk leaves, and never happened.
    pub(crate) fn read_on(&mut self, path: &Path, mut take: impl FnMut(Entry)) -> Result<()> {
        let Some(mut file) = files::if_present(File::open(path)).doing("read", path)? else {
            return Ok(());
        };
        file.seek(SeekFrom::Start(self.bytes)).doing("read", path)?;
        let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line).doing("read", path)?;
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            let damaged =
                |error: serde_json::Error| {
                    let fix =
                        "Delete that line. If a later wreck-it wrote it, use that version instead.";
                    Problem::new(format!("the journal cannot be read: {error}"), fix)
                        .at(format_args!("{}:{}", path.display(), self.lines + 1))
                };
            if self.lines > 0 {
                take(serde_json::from_slice(&line).map_err(damaged)?);
            } else if serde_json::from_slice::<Header>(&line).map_err(damaged)?.wreck_it_journal
                > FORMAT
            {
                let problem = Problem::new(
                    "a later version of wreck-it wrote this journal",
                    "Upgrade wreck-it.",
                );
                return Err(problem.at(path.display()).into());
            }
            *self = Self { bytes: self.bytes + line.len() as u64, lines: self.lines + 1 };
        }
    }
}

/// Also says how many of the journal's bytes are whole lines.
pub(crate) fn replay(path: &Path) -> Result<(History, u64)> {
    let (mut history, mut bookmark) = (History::default(), Bookmark::default());
    bookmark.read_on(path, |entry| history.apply(&entry))?;
    Ok((history, bookmark.bytes))
}

/// Appends to a journal. The caller holds the writer's lock.
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    /// Entries that are written only if one that matters follows. `None` once all are to be.
    held: Option<Vec<Entry>>,
}

impl Journal {
    /// `length` is the one that [`replay`] gave.
    pub(crate) fn open(path: &Path, length: u64) -> Result<Self> {
        files::create_dir(path.parent().unwrap_or(path))?;
        let file = File::options().create(true).append(true).open(path).doing("open", path)?;
        file.set_len(length).doing("write", path)?;
        let mut journal = Self { path: path.to_owned(), file, length, held: None };
        if length == 0 {
            journal.write_line(&Header { wreck_it_journal: FORMAT }, true)?;
        }
        Ok(journal)
    }

    /// For a shared journal, in which a run that finds nothing to do is to leave no trace.
    pub(crate) fn hold_incidentals(&mut self) {
        self.held = Some(Vec::new());
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    /// Whether the file at its path is still the one that it writes to.
    pub(crate) fn is_in_place(&self) -> bool {
        files::is_at(&self.file, &self.path)
    }

    /// Every event survives the death of the process. Those from which recovery works out the rest
    /// also survive a power cut.
    pub(crate) fn append(&mut self, entry: &Entry) -> Result<()> {
        if let Some(held) = self.held.as_mut().filter(|_| entry.event.is_incidental()) {
            held.push(entry.clone());
            return Ok(());
        }
        self.held
            .take()
            .iter()
            .flatten()
            .try_for_each(|earlier| self.write_line(earlier, false))?;
        let durable = matches!(
            entry.event,
            Event::LandingStarted { .. } | Event::StatusSet { .. } | Event::RunEnded { .. }
        );
        self.write_line(entry, durable)
    }

    fn write_line(&mut self, value: &impl Serialize, durable: bool) -> Result<()> {
        let mut line = serde_json::to_vec(value).doing("write", &self.path)?;
        line.push(b'\n');
        let written = faults::step()
            .and_then(|()| self.file.write_all(&line))
            .and_then(|()| if durable { self.file.sync_data() } else { Ok(()) });
        match written {
            Ok(()) => self.length += line.len() as u64,
            // A later line must not be joined to half of this one.
            Err(_) => drop(self.file.set_len(self.length)),
        }
        written.doing("write", &self.path)
    }
}
