//! What can go wrong on the host.

use std::io;
use std::path::{Path, PathBuf};

use wreck_it_core::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("`git {command}` failed: {output}")]
    Git { command: String, output: String },
    #[error("cannot use the repository's objects: {0}")]
    Objects(#[from] gix::Error),
    /// Something that a person has to put right.
    #[error(transparent)]
    Problem(#[from] Problem),
}

/// How programs report ENOSPC.
pub(crate) const NO_SPACE: &str = "No space left on device";

impl Error {
    pub fn lack_of_space(path: &Path) -> Self {
        Self::Io {
            action: "write in",
            path: path.to_owned(),
            source: io::Error::new(io::ErrorKind::StorageFull, NO_SPACE),
        }
    }

    pub(crate) fn is_lack_of_space(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::StorageFull)
            || self.to_string().contains(NO_SPACE)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let fix = match error {
            Error::Problem(problem) => return problem,
            _ if error.is_lack_of_space() => "Free some space, then run the same command again.",
            _ => "Put that right, then run the same command again.",
        };
        Self::new(error.to_string(), fix)
    }
}

/// Adds what was being done, and to which path, to an I/O error.
pub trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source: source.into() })
    }
}
