//! Finds secret values, and keeps them out of what is stored or shown.

mod recognition;

use std::collections::BTreeMap;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};

use self::recognition::Place;
use crate::TextFile;

/// wreck-it's own credentials, which no agent or check needs.
pub(crate) const OWN_VARIABLES: &[&str] = &[
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "COPILOT_API_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "TG_BOT_TOKEN",
    "TG_CHAT_ID",
    "WRECK_IT_NOTIFY_WEBHOOK",
];

const MIN_LENGTH: usize = 6;

/// Secret values, each with the name of its variable.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    values: Vec<(String, String)>,
    matcher: Option<AhoCorasick>,
}

impl Secrets {
    /// What stands in a secret's place.
    pub const REDACTED: &str = "[redacted]";

    /// The secrets in this process's environment, and in those of `files` that are of a kind to have any.
    pub fn gather<'a>(files: impl IntoIterator<Item = &'a Path>) -> Self {
        let in_environment = std::env::vars_os().filter_map(|(name, value)| {
            Some(Place::Environment.secrets_in(name.to_str()?, value.to_str()?))
        });
        Self::new(in_environment.chain(files.into_iter().map(in_file)).flatten())
    }

    /// These too, which go by `name`.
    #[must_use]
    pub fn with(self, name: &str, values: &[String]) -> Self {
        let more = values.iter().filter(|value| value.len() >= MIN_LENGTH);
        Self::new(self.values.into_iter().chain(more.map(|value| (value.clone(), name.to_owned()))))
    }

    fn new(values: impl IntoIterator<Item = (String, String)>) -> Self {
        let values: Vec<_> = values.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
        let matcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(values.iter().map(|(value, _)| value));
        Self { matcher: matcher.ok().filter(|_| !values.is_empty()), values }
    }

    pub fn is_empty(&self) -> bool {
        self.matcher.is_none()
    }

    /// Each secret in `bytes`, as its variable's name and its value.
    pub fn find_in<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.matches(bytes).map(|found| {
            let (value, name) = &self.values[found.pattern()];
            (name.as_str(), value.as_str())
        })
    }

    pub fn redact(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_bytes(text.as_bytes())).into_owned()
    }

    pub fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut redacted = Vec::new();
        self.redact_up_to(bytes, bytes.len(), &mut redacted);
        redacted
    }

    /// How many bytes at the end of a stream to hold back, because a secret may begin with them.
    pub(crate) fn margin(&self, bytes: &[u8]) -> usize {
        let longest =
            self.matcher.as_ref().map_or(0, AhoCorasick::max_pattern_len).min(bytes.len());
        let begins_one = |&length: &usize| {
            self.values
                .iter()
                .any(|(value, _)| value.as_bytes().starts_with(&bytes[bytes.len() - length..]))
        };
        (1..=longest).rfind(begins_one).unwrap_or(0)
    }

    /// Redacts the first `end` bytes, and the rest of a secret that begins in them. Returns how many
    /// bytes that was.
    pub(crate) fn redact_up_to(&self, bytes: &[u8], end: usize, output: &mut Vec<u8>) -> usize {
        let mut done = 0;
        for found in self.matches(bytes).take_while(|found| found.start() < end) {
            output.extend_from_slice(&bytes[done..found.start()]);
            output.extend_from_slice(Self::REDACTED.as_bytes());
            done = found.end();
        }
        output.extend_from_slice(&bytes[done..end.max(done)]);
        end.max(done)
    }

    fn matches<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = aho_corasick::Match> {
        self.matcher.iter().flat_map(move |matcher| matcher.find_iter(bytes))
    }
}

/// Whether a file's name says that it is one of environment variables.
pub(crate) fn is_dotenv(file: &Path) -> bool {
    Place::of(file) == Some(Place::Dotenv)
}

/// The secrets in a file, as (value, name).
pub(crate) fn in_file(path: &Path) -> Vec<(String, String)> {
    let found = || Some(Place::of(path)?.secrets_in_file(&TextFile::read(path).ok()??.text));
    found().unwrap_or_default()
}

/// Whether an environment variable is a secret, or has one in it.
pub(crate) fn is_sensitive(name: &str, value: &str) -> bool {
    recognition::is_named_as_secret(name) || !Place::Environment.secrets_in(name, value).is_empty()
}

#[cfg(test)]
pub(crate) fn from_dotenv(text: &str) -> Secrets {
    Secrets::new(Place::Dotenv.secrets_in_file(text))
}
