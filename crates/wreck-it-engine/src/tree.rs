//! The files of one commit, for the code that reads a project's conventions from them.

use std::path::{Path, PathBuf};

use wreck_it_core::CommitId;
use wreck_it_host::Result;
use wreck_it_host::git::Repo;
use wreck_it_host::process::quote;

/// Paths are relative to the root of the repository.
pub(crate) trait Tree {
    fn text(&self, path: &Path) -> Result<Option<String>>;

    /// The names in a folder, each with whether it is a folder itself.
    fn list(&self, folder: &Path) -> Result<Vec<(PathBuf, bool)>>;

    fn has(&self, path: &Path) -> Result<bool> {
        Ok(self.text(path)?.is_some())
    }

    /// The `package.json` of a folder. One that does not parse is `null`, and so has no keys.
    fn package(&self, folder: &Path) -> Result<Option<serde_json::Value>> {
        let parse = |text: String| {
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
        };
        Ok(self.text(&folder.join("package.json"))?.map(parse))
    }
}

pub(crate) struct Commit<'a>(pub(crate) &'a Repo, pub(crate) &'a CommitId);

impl Tree for Commit<'_> {
    fn text(&self, path: &Path) -> Result<Option<String>> {
        Ok(self.0.read(self.1, path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn list(&self, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
        self.0.list(self.1, folder)
    }
}

/// A command that starts in `from` and runs `command` in `folder`.
pub(crate) fn run_in(folder: &Path, from: &Path, command: &str) -> String {
    let shared = from.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let way: PathBuf =
        from.iter().skip(shared).map(|_| "..".as_ref()).chain(folder.iter().skip(shared)).collect();
    match way.to_string_lossy().as_ref() {
        "" => command.to_owned(),
        up if up.starts_with("..") => format!("cd {} && {command}", quote(up)),
        down => format!("cd ./{} && {command}", quote(down)),
    }
}

#[cfg(test)]
pub(crate) type Files<'a> = &'a [(&'a str, &'a str)];

#[cfg(test)]
impl Tree for Files<'_> {
    fn text(&self, path: &Path) -> Result<Option<String>> {
        Ok(self
            .iter()
            .rfind(|(name, _)| Path::new(name) == path)
            .map(|(_, text)| (*text).to_owned()))
    }

    fn list(&self, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
        let inside = self.iter().filter_map(|(name, _)| Path::new(name).strip_prefix(folder).ok());
        Ok(inside
            .filter_map(|rest| Some((rest.iter().next()?.into(), rest.iter().count() > 1)))
            .collect())
    }
}
