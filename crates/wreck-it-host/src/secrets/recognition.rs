//! Tells secrets from settings, by their names and by how their values look.

use std::path::Path;

use super::MIN_LENGTH;

const SECRET_WORDS: &[&str] =
    &["SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK", "APIKEY"];
/// These name a secret at the end of a name. Elsewhere in it, the value has to look like one too.
const SHORT_WORDS: &[&str] = &["KEY", "PASS", "PAT", "DSN", "AUTH", "SALT", "PWD"];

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
const SETTINGS_ENDINGS: &[&str] =
    &["cfg", "conf", "ini", "json", "properties", "tfvars", "toml", "yaml", "yml"];
const RANDOM_LENGTH: usize = 16;

/// Where a name and a value were found, which decides how little it takes to be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// It is full of hashes and ids, so a random value counts only as part of a URL.
    Environment,
    /// Any random value counts.
    Dotenv,
    /// It may be generated, so both the name and the value have to look the part.
    Settings,
    /// All of it is secret.
    PrivateKey,
}

impl Place {
    /// `None` for a kind of file in which people keep no secrets.
    pub(super) fn of(file: &Path) -> Option<Self> {
        let name = file.file_name()?.to_str()?;
        let ending = name.rsplit('.').next()?;
        if name.starts_with(".env") || ["env", "vars"].contains(&ending) {
            Some(Self::Dotenv)
        } else if ["pem", "key"].contains(&ending) {
            Some(Self::PrivateKey)
        } else {
            (name.starts_with('.') || SETTINGS_ENDINGS.contains(&ending)).then_some(Self::Settings)
        }
    }

    /// The secrets in a file's text, as (value, name).
    pub(super) fn secrets_in_file(self, text: &str) -> Vec<(String, String)> {
        let pairs: Vec<(String, String)> = match self {
            Self::PrivateKey if !text.contains("PRIVATE KEY") => Vec::new(),
            Self::PrivateKey => vec![("a private key".to_owned(), text.to_owned())],
            // Parsers disagree on `$`, `#` and spaces, and `cat .env` shows a value as it stands.
            Self::Dotenv => {
                dotenvy::from_read_iter(text.as_bytes()).flatten().chain(as_written(text)).collect()
            }
            _ => as_written(text).collect(),
        };
        pairs.iter().flat_map(|(name, value)| self.secrets_in(name, value)).collect()
    }

    /// The secret parts of one value, as (value, name).
    pub(super) fn secrets_in(self, name: &str, value: &str) -> Vec<(String, String)> {
        let is_setting = value.starts_with('/') && Path::new(value).exists()
            || name.to_uppercase().ends_with("TOKENS");
        let (is_url, is_random) = (value.contains("://"), random_parts(value).next().is_some());
        let is_named = is_named_as_secret(name) || is_random && words_of(name).any(is_short_word);
        let is_whole = match self {
            Self::Environment => is_named,
            Self::Dotenv => is_named || is_random && !is_url && !value.contains(' '),
            Self::Settings => is_named && (is_random || is_like_a_password(value)),
            Self::PrivateKey => true,
        };
        let mut found = Vec::new();
        if is_whole && !is_setting {
            // A diff or an indent puts something between the lines of a key.
            let lines = value.lines().flat_map(|line| line.split("\\n"));
            found.extend(lines.filter(|line| !line.contains(' ') && looks_random(line)));
            found.push(value);
        }
        if is_url && self != Self::Settings {
            found.extend(random_parts(value));
        }
        found.extend(passwords_within(value));
        found.retain(|it| it.len() >= MIN_LENGTH && !STOCK_VALUES.contains(&&*it.to_lowercase()));
        found.into_iter().map(|secret| (secret.to_owned(), name.to_owned())).collect()
    }
}

/// Lines such as `NAME=value`, `name = "value"` and `"name": "value",`.
fn as_written(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().filter_map(|line| {
        let end = [line.find('='), line.find(": ")].into_iter().flatten().min()?;
        let name = line[..end].rsplit([' ', '#', ':', '"']).find(|word| !word.is_empty())?;
        let value = line[end + 1..].trim().trim_end_matches(',').trim_matches(['"', '\'']);
        Some((name.to_owned(), value.to_owned()))
    })
}

pub(super) fn is_named_as_secret(name: &str) -> bool {
    let upper = name.to_uppercase();
    let is_lookalike = upper == "PWD" || upper.starts_with("GIT_CONFIG_KEY_");
    SECRET_WORDS.iter().any(|word| upper.contains(word))
        || words_of(name).next_back().is_some_and(is_short_word) && !is_lookalike
}

fn words_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').split('_')
}

fn is_short_word(word: &str) -> bool {
    SHORT_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    let parts = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    parts.filter(|part| looks_random(part))
}

/// Unlike a name such as `claude-sonnet-4-20250514`, it keeps changing between kinds of character.
fn looks_random(text: &str) -> bool {
    let is_a_change = |[one, next]: &&[u8; 2]| {
        one.is_ascii_digit() && next.is_ascii_alphabetic()
            || one.is_ascii_alphabetic() && next.is_ascii_digit()
            || one.is_ascii_lowercase() && next.is_ascii_uppercase()
    };
    let is_long_with_digits =
        |word: &str| word.len() >= RANDOM_LENGTH && word.contains(|c: char| c.is_ascii_digit());
    text.len() >= RANDOM_LENGTH
        && (text.as_bytes().array_windows().filter(is_a_change).count() >= 5
            || text.split(['-', '_']).any(is_long_with_digits))
}

fn is_like_a_password(value: &str) -> bool {
    value.len() >= 8
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(char::is_alphabetic)
        && !value.contains([' ', '/', '{'])
}

/// That of `scheme://user:password@host`, and those of `Host=h;Password=p` or `?token=t`.
fn passwords_within(value: &str) -> impl Iterator<Item = &str> {
    let in_url = || {
        let authority = value.split_once("://")?.1.split('/').next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    };
    let fields = value.split([';', '&', '?', ' ']).filter_map(|field| field.split_once('='));
    let is_secret = |name: &str| is_named_as_secret(name) || name.eq_ignore_ascii_case("pwd");
    fields.filter(move |(name, _)| is_secret(name)).map(|(_, value)| value).chain(in_url())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Secrets;

    #[test]
    fn secrets_are_told_from_settings() {
        // What is in ‹these› is to be hidden.
        for (file, line) in [
            (".env", "export API_KEY='‹sk-abc$123›'"),
            (".env", "NODE_ENV=development\nDB_PASSWORD=postgres\nMAX_TOKENS=200000"),
            (".env", "MODEL=claude-sonnet-4-20250514\nKEY_PREFIX=shop_production"),
            (".env", "DB=mysql://app:‹hunter22›@db/app"),
            (".env", "SEED=‹9f8e7d6c5b4a39281706›\nAZURE_KEY_1=‹abcdefg›"),
            (".env", "MAIL=‹SG.a1B2c3D4e5F6g7H8i9.x›"),
            (".env", "RPC=https://node.example/v2/‹a1B2c3D4e5F6g7H8i9›"),
            (".env", "CONN=Server=db;Password=‹correcthorse›;Port=1"),
            (".dev.vars", "SESSION=‹3f2504e0-4f89-11d3-9a0c-0305e82c3301›"),
            (".npmrc", "//npm.example/:_authToken=‹npm_a1B2c3D4e5F6g7H8i9›"),
            ("prod.tfvars", "db_password = \"‹horse4battery›\""),
            ("local.json", "\"apiKey\": \"‹a1B2c3D4e5F6g7H8i9›\",\n\"token\": \"Identifier\""),
            ("cache.json", "\"hash\": \"9f8e7d6c5b4a39281706\""),
            ("parser.js", "token = 'a1B2c3D4e5F6g7H8i9'"),
        ] {
            let text = line.replace(['‹', '›'], "");
            let found = Place::of(file.as_ref()).map(|place| place.secrets_in_file(&text));
            let shown = line.split(['‹', '›']).step_by(2).collect::<Vec<_>>();
            assert_eq!(
                Secrets::new(found.unwrap_or_default()).redact(&text),
                shown.join(Secrets::REDACTED)
            );
        }
    }

    #[test]
    fn a_hash_in_the_environment_is_no_secret_but_a_key_in_a_url_is() {
        let found = |name, value| Place::Environment.secrets_in(name, value).len();
        assert_eq!(found("GITHUB_SHA", "9f8e7d6c5b4a39281706"), 0);
        assert_eq!(found("RPC_URL", "https://node.example/9f8e7d6c5b4a39281706"), 1);
        assert_ne!(found("STRIPE_KEY_LIVE", "9f8e7d6c5b4a39281706"), 0);
    }

    #[test]
    fn each_line_of_a_key_is_hidden_in_a_diff() {
        let key = "-----BEGIN PRIVATE KEY-----\na1B2c3D4e5F6g7H8i9\nj1K2l3M4n5O6p7Q8r9\n";
        let secrets = Secrets::new(Place::PrivateKey.secrets_in_file(key));
        let diff = key.replace('\n', "\n+");
        assert_eq!(
            secrets.redact(&diff),
            "-----BEGIN PRIVATE KEY-----\n+[redacted]\n+[redacted]\n+"
        );
    }
}
