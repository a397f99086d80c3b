//! The file tools. Every path is opened from a handle on the slot, which neither `..` nor a link
//! can lead out of, whatever the shell is doing at that moment.

use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cap_std::fs::Dir;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::bytes::Regex;
use serde::Deserialize;
use wreck_it_core::{Launch, text};
use wreck_it_host::{IoContext, Secrets};

use super::{Outcome, edit};

const MAX_MEGABYTES: u64 = 32;
const MOST_ENTRIES: usize = 300;
const MOST_MATCHES: usize = 100;
const INSTRUCTION_FILES: &[&str] = &["AGENTS.md", "CLAUDE.md"];

pub(super) struct Files {
    slot: Dir,
    root: PathBuf,
    /// Where the model's paths start, within the slot.
    start: PathBuf,
    output_bytes: usize,
}

#[derive(Deserialize)]
pub(super) struct Read {
    path: String,
    start: Option<usize>,
    lines: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct List {
    #[serde(default)]
    path: String,
}

#[derive(Deserialize)]
pub(super) struct Search {
    pattern: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    glob: String,
}

#[derive(Deserialize)]
pub(super) struct Edit {
    path: String,
    old: String,
    new: String,
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize)]
pub(super) struct Write {
    path: String,
    content: String,
}

impl Files {
    pub(super) fn open(launch: &Launch, output_bytes: usize) -> wreck_it_host::Result<Self> {
        let slot = Dir::open_ambient_dir(&launch.root, cap_std::ambient_authority())
            .doing("open", &launch.root)?;
        let start = launch.dir.strip_prefix(&launch.root).unwrap_or(Path::new("")).to_owned();
        Ok(Self { slot, root: launch.root.clone(), start, output_bytes })
    }

    /// From the root of the repository down to the folder where the agent starts.
    pub(super) fn instructions(&self) -> String {
        let in_folder = |folder: &Path| {
            INSTRUCTION_FILES.iter().map(|name| folder.join(name)).find_map(|file| {
                let bytes = self.bytes(&file).ok()?;
                let body = text::excerpt(&bytes.to_str_lossy(), self.output_bytes).into_owned();
                Some(format!("\n# The project's instructions, from {}\n\n{body}", file.display()))
            })
        };
        let nearest_first: Vec<_> = self.start.ancestors().filter_map(in_folder).collect();
        nearest_first.into_iter().rev().collect()
    }

    pub(super) fn read(&self, Read { path, start, lines }: &Read) -> Outcome {
        let bytes = self.bytes(&self.place(path)).map_err(about(path))?;
        if is_binary(&bytes) {
            return Err(format!("{path} is not text"));
        }
        let (total, skipped) = (bytes.lines().count(), start.unwrap_or(1).saturating_sub(1));
        let (mut shown, mut last) = (String::new(), skipped);
        for line in
            bytes.lines_with_terminator().skip(skipped).take(lines.unwrap_or(usize::MAX).max(1))
        {
            if last > skipped && shown.len() + line.len() + 100 > self.output_bytes {
                break;
            }
            shown += &line.to_str_lossy();
            last += 1;
        }
        Ok(match () {
            () if last == skipped => format!("[The file has {}.]", text::count(total, "line")),
            () if last - skipped == total => shown,
            () => format!("{shown}\n[Lines {} to {last} of {total}.]", skipped + 1),
        })
    }

    pub(super) fn list(&self, List { path }: &List) -> Outcome {
        let entries = self.walk(path)?.max_depth(Some(2)).build().flatten();
        let mut entries: Vec<_> =
            entries.filter(|entry| entry.depth() > 0 || !is_folder(entry)).collect();
        // What does not fit is the deeper part.
        entries.sort_by_key(ignore::DirEntry::depth);
        let left_out = entries.drain(entries.len().min(MOST_ENTRIES)..).count();
        let name =
            |entry| format!("{}{}", self.shown(entry), if is_folder(entry) { "/" } else { "" });
        let mut names: Vec<_> = entries.iter().map(name).collect();
        names.sort();
        names.extend((left_out > 0).then(|| format!("[And {left_out} more.]")));
        Ok(if names.is_empty() { "[Nothing is there.]".to_owned() } else { names.join("\n") })
    }

    pub(super) fn search(&self, Search { pattern, path, glob }: &Search) -> Outcome {
        let regex =
            |flags| Regex::new(&format!("{flags}{pattern}")).map_err(|error| error.to_string());
        let (in_line, in_file) = (regex("")?, regex("(?mR)")?);
        let mut names = OverrideBuilder::new(self.root.join(&self.start));
        let names =
            names.add(if glob.is_empty() { "*" } else { glob }).and_then(|names| names.build());
        let names = names.map_err(|error| error.to_string())?;
        let (mut found, mut matches) = (String::new(), 0);
        let entries = self.walk(path)?.build().flatten();
        for entry in entries.filter(|entry| !names.matched(entry.path(), false).is_ignore()) {
            let bytes =
                entry.path().strip_prefix(&self.root).ok().and_then(|file| self.bytes(file).ok());
            let Some(bytes) = bytes.filter(|bytes| !is_binary(bytes) && in_file.is_match(bytes))
            else {
                continue;
            };
            for (number, line) in
                (1..).zip(bytes.lines()).filter(|(_, line)| in_line.is_match(line))
            {
                if matches == MOST_MATCHES {
                    return Ok(found + "[There are more. Narrow the search.]");
                }
                matches += 1;
                let _ = writeln!(
                    found,
                    "{}:{number}: {}",
                    self.shown(&entry),
                    text::headline(&line.to_str_lossy(), 240)
                );
            }
        }
        Ok(if found.is_empty() { "[No line matches.]".to_owned() } else { found })
    }

    pub(super) fn edit(&self, Edit { path, old, new, all }: &Edit) -> Outcome {
        let place = self.place(path);
        self.refuse_redacted(&place, &[old.as_str(), new].concat())?;
        let (bytes, count) =
            edit::replace(&self.bytes(&place).map_err(about(path))?, old, new, *all)?;
        self.slot.write(&place, bytes).map_err(about(path))?;
        Ok(format!("Replaced in {} of {path}.", text::count(count, "place")))
    }

    pub(super) fn write(&self, Write { path, content }: &Write) -> Outcome {
        let place = self.place(path);
        self.refuse_redacted(&place, content)?;
        let write = || {
            match self.slot.metadata(&place) {
                Ok(there) => require_file(&there)?,
                Err(_) => self.slot.create_dir_all(place.parent().unwrap_or(&place))?,
            }
            self.slot.write(&place, content)
        };
        write().map_err(about(path))?;
        Ok(format!("Wrote {path}."))
    }

    /// The model sees a file with its secrets hidden, and must not write that back in their place.
    fn refuse_redacted(&self, place: &Path, text: &str) -> Result<(), String> {
        let lacks_it = |file: Vec<u8>| !file.contains_str(Secrets::REDACTED);
        if text.contains(Secrets::REDACTED) && self.bytes(place).is_ok_and(lacks_it) {
            return Err(format!(
                "{} is not in the file. Where you saw it, it hides a secret, so edit around it. If you do mean that very text, use the shell.",
                Secrets::REDACTED
            ));
        }
        Ok(())
    }

    /// A path of the model's as one within the slot. If it is not, opening it will fail.
    fn place(&self, path: &str) -> PathBuf {
        let inside = Path::new(path).strip_prefix(&self.root);
        Path::new(".").join(inside.map_or_else(|_| self.start.join(path), Path::to_owned))
    }

    fn bytes(&self, place: &Path) -> io::Result<Vec<u8>> {
        let file = self.slot.metadata(place)?;
        require_file(&file)?;
        if file.len() > MAX_MEGABYTES << 20 {
            return Err(io::Error::other(format!("it is over {MAX_MEGABYTES} MB; use the shell")));
        }
        self.slot.read(place)
    }

    /// It follows no links.
    fn walk(&self, path: &str) -> Result<WalkBuilder, String> {
        let top = self.slot.canonicalize(self.place(path)).map_err(about(path))?;
        let mut walk = WalkBuilder::new(self.root.join(top).components().collect::<PathBuf>());
        walk.hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp);
        Ok(walk)
    }

    /// A path as the model would give it.
    fn shown(&self, entry: &ignore::DirEntry) -> String {
        entry
            .path()
            .strip_prefix(self.root.join(&self.start))
            .unwrap_or(entry.path())
            .display()
            .to_string()
    }
}

/// Opening a pipe would hang.
fn require_file(metadata: &cap_std::fs::Metadata) -> io::Result<()> {
    if metadata.is_file() { Ok(()) } else { Err(io::Error::other("it is not a file")) }
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8_000)].contains(&0)
}

fn about(path: &str) -> impl Fn(io::Error) -> String {
    move |error| match (error.kind(), error.raw_os_error()) {
        // The system's own refusals have a number.
        (io::ErrorKind::PermissionDenied, None) => format!("{path} is outside the repository"),
        _ => format!("{path}: {error}"),
    }
}
