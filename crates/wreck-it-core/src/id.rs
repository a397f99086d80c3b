//! Names for tasks, attempts, commits and pieces of text.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Problem, text};

/// A task's id within its source: one line of text, in any script.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "crate::amounts::Typed")
)]
pub struct TaskId(Arc<str>);

impl TaskId {
    const MAX_CHARS: usize = 200;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form of the id that may appear in file and ref names.
    pub fn slug(&self) -> String {
        text::slug(&self.0)
    }
}

impl FromStr for TaskId {
    type Err = Problem;

    fn from_str(id: &str) -> Result<Self, Problem> {
        let id = id.trim();
        let fault = if id.is_empty() {
            "is empty".to_owned()
        } else if id.chars().any(char::is_control) {
            "holds a line break or another control character".to_owned()
        } else if id.chars().count() > Self::MAX_CHARS {
            format!("is longer than {} characters", Self::MAX_CHARS)
        } else {
            return Ok(Self(id.into()));
        };
        Err(Problem::new(format!("a task id {fault}"), "Use a short name, such as \"add-login\"."))
    }
}

impl TryFrom<String> for TaskId {
    type Error = Problem;

    fn try_from(id: String) -> Result<Self, Problem> {
        id.parse()
    }
}

impl From<TaskId> for String {
    fn from(id: TaskId) -> Self {
        id.as_str().to_owned()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Numbers every start of an agent in one source, and is never reused.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct AttemptId(pub u64);

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The full hexadecimal name of a git commit. It can never be mistaken for an option.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitId(String);

impl CommitId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The abbreviation that messages use.
    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

impl TryFrom<String> for CommitId {
    type Error = Problem;

    fn try_from(hex: String) -> Result<Self, Problem> {
        if matches!(hex.len(), 40 | 64) && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(hex))
        } else {
            Err(Problem::new(format!("{hex:?} is not a commit id"), "Give the full hash."))
        }
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A short fingerprint that is the same in every release. It is not cryptographic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    /// The same however the text is wrapped.
    pub fn of_words(text: &str) -> Self {
        Self::of(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// All 16 digits of the hash, for formats that are not wreck-it's own.
    pub fn in_full(bytes: impl AsRef<[u8]>) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()))
    }

    /// The same bytes give the same digest in every version.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!("{:012x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()) >> 16))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
