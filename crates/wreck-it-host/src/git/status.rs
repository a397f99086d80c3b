//! Reads `git status`.

use std::path::PathBuf;

use super::{Git, nul_separated, path_from};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// The file differs from the index.
    Edited,
    /// The file matches the index, which differs from HEAD.
    Staged,
    Untracked,
    Ignored,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StatusEntry {
    pub(crate) state: State,
    pub(crate) path: PathBuf,
    pub(crate) is_dir: bool,
}

impl StatusEntry {
    pub(crate) const COMMAND: &str = "status --porcelain -z --no-renames";

    /// Runs a command that was made from [`Self::COMMAND`].
    pub(crate) async fn list(status: Git) -> Result<Vec<Self>> {
        let output = status.run().await?;
        let entry = |line: &[u8]| {
            let (code, path) = line.split_at_checked(3)?;
            let state = match code[1] {
                b'?' => State::Untracked,
                b'!' => State::Ignored,
                b' ' => State::Staged,
                _ => State::Edited,
            };
            Some(Self { state, path: path_from(path), is_dir: path.ends_with(b"/") })
        };
        Ok(nul_separated(&output).filter_map(entry).collect())
    }
}
