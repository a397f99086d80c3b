//! The git configuration that is in force in a checkout.

use bstr::{BStr, BString, ByteSlice, ByteVec};

use super::Repo;
use crate::{Result, files};

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) scope: BString,
    /// Section and name are in lower case.
    pub(crate) key: BString,
    pub(crate) value: BString,
}

/// Every setting, in git's order, with includes followed. Conditional includes depend on where a
/// repository is, so a slot could not work this out for itself.
#[derive(Clone, Debug)]
pub struct Settings(pub(crate) Vec<Setting>);

impl Settings {
    pub async fn read(repo: &Repo) -> Result<Self> {
        let output = repo.git("config --list --show-scope -z").run().await?;
        let fields: Vec<&[u8]> = output.split_str("\0").collect();
        let settings = fields.as_chunks().0.iter().map(|&[scope, setting]| {
            // A key with no value is git's shorthand for true.
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
            Setting { scope: scope.into(), key: key.into(), value: value.into() }
        });
        Ok(Self(settings.collect()))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&BStr> {
        self.0.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_bstr())
    }

    pub(crate) fn is_on(&self, key: &str) -> bool {
        let parse = |value: &BStr| gix::config::Boolean::try_from(value).ok();
        self.get(key).and_then(parse).is_some_and(|on| on.0)
    }

    /// Whether there is such a hook, as a file or, as newer gits allow, in the settings.
    pub(crate) fn has_hook(&self, repo: &Repo, hook: &str) -> bool {
        let names_it =
            |setting: &Setting| setting.key.starts_with(b"hook.") && setting.value == hook;
        files::is_executable(&repo.hooks_dir.join(hook)) || self.0.iter().any(names_it)
    }

    /// The text of a config file that holds these settings.
    pub(crate) fn render<'a>(settings: impl IntoIterator<Item = (&'a [u8], &'a [u8])>) -> Vec<u8> {
        let quoted = |text: &[u8]| {
            let escaped = text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
            [b"\"", &escaped[..], b"\""].concat()
        };
        let mut file = Vec::new();
        for (key, value) in settings {
            let Some((heading, name)) = key.rsplit_once_str(".") else { continue };
            let heading = match heading.split_once_str(".") {
                Some((section, subsection)) => [section, b" ", &quoted(subsection)].concat(),
                None => heading.to_vec(),
            };
            file.push_str(
                [b"[", &heading[..], b"]\n\t", name, b" = ", &quoted(value), b"\n"].concat(),
            );
        }
        file
    }
}
