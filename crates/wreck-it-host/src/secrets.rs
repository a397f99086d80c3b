//! Finds secret values, and keeps them out of what is stored or shown.

use std::collections::BTreeMap;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};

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

const SECRET_WORDS: &[&str] =
    &["SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK", "APIKEY"];
const SECRET_LAST_WORDS: &[&str] = &["KEY", "PASS", "PAT", "DSN", "AUTH", "SALT", "PWD"];

/// Values that are no secret, and so common in output that hiding them would garble it.
const STOCK_VALUES: &[&str] = &[
    "password",
    "postgres",
    "changeme",
    "secret",
    "example",
    "testing",
    "disabled",
    "enabled",
    "ollama",
    "lm-studio",
    "not-needed",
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

    /// The secrets in this process's environment and in the `.env` files among `files`.
    pub fn gather<'a>(files: impl IntoIterator<Item = &'a Path>) -> Self {
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut found: Vec<_> =
            environment.flat_map(|(name, value)| secrets_in(name, value, false)).collect();
        let is_dotenv = |file: &&Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(".env") || name.ends_with(".env")
        };
        for file in files
            .into_iter()
            .filter(is_dotenv)
            .filter_map(|path| TextFile::read(path).ok().flatten())
        {
            found.extend(
                dotenv_pairs(&file.text).flat_map(|(name, value)| secrets_in(name, value, true)),
            );
        }
        Self::new(found)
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

/// Each value both as a `.env` parser reads it and as it stands, since parsers disagree on `$`, `#`
/// and spaces, and `cat .env` shows the latter.
fn dotenv_pairs(text: &str) -> impl Iterator<Item = (String, String)> {
    let as_written = text.lines().filter_map(|line| {
        let (name, value) = line.split_once('=')?;
        let name = name.rsplit([' ', '#']).find(|word| !word.is_empty())?;
        Some((name.to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
    });
    dotenvy::from_read_iter(text.as_bytes()).flatten().chain(as_written)
}

pub(crate) fn is_named_as_secret(name: &str) -> bool {
    let upper = name.to_uppercase();
    let last_word =
        upper.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').rsplit('_').next();
    let is_lookalike = upper == "PWD" || upper.starts_with("GIT_CONFIG_KEY_");
    SECRET_WORDS.iter().any(|word| upper.contains(word))
        || last_word.is_some_and(|last| SECRET_LAST_WORDS.contains(&last)) && !is_lookalike
}

/// The secret parts of a variable, as (value, name).
fn secrets_in(
    name: String,
    value: String,
    in_dotenv: bool,
) -> impl Iterator<Item = (String, String)> {
    let looks_random = value.len() >= 16
        && value.contains(|c: char| c.is_ascii_digit())
        && !value.contains([' ', '/', '.', ':']);
    let is_setting = value.starts_with('/') && Path::new(&value).exists()
        || name.to_uppercase().ends_with("TOKENS")
        || STOCK_VALUES.contains(&value.to_lowercase().as_str());
    let password =
        url_password(&value).filter(|word| !STOCK_VALUES.contains(word)).map(str::to_owned);
    let whole =
        ((is_named_as_secret(&name) || in_dotenv && looks_random) && !is_setting).then_some(value);
    let secrets = whole.into_iter().chain(password).filter(|secret| secret.len() >= MIN_LENGTH);
    secrets.map(move |secret| (secret, name.clone()))
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn from_dotenv(text: &str) -> Secrets {
        Secrets::new(dotenv_pairs(text).flat_map(|(name, value)| secrets_in(name, value, true)))
    }

    #[test]
    fn secrets_are_told_from_settings() {
        let dotenv = "export API_KEY='sk-abc$123'\nNODE_ENV=development\nDB_PASSWORD=postgres\n\
                      DB=mysql://app:hunter22@db/app\nSEED=9f8e7d6c5b4a39281706\nMAX_TOKENS=200000\nAZURE_KEY_1=abcdefg\n";
        assert_eq!(
            from_dotenv(dotenv).redact(dotenv),
            "export API_KEY='[redacted]'\nNODE_ENV=development\nDB_PASSWORD=postgres\n\
             DB=mysql://app:[redacted]@db/app\nSEED=[redacted]\nMAX_TOKENS=200000\nAZURE_KEY_1=[redacted]\n"
        );
    }
}
