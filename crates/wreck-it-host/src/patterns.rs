//! Lists of path patterns, which are written like the lines of a `.gitignore`.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use wreck_it_core::Problem;

#[derive(Clone, Debug)]
pub struct Patterns {
    matcher: Gitignore,
    folder: PathBuf,
}

impl Patterns {
    /// Patterns that were written for `folder`, a path within the repository.
    pub fn new(patterns: &[String], folder: &Path) -> Result<Self, Problem> {
        let fault = |error: ignore::Error| {
            Problem::new(error.to_string(), "Write the pattern like a line of a .gitignore.")
        };
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            builder.add_line(None, pattern.trim_start_matches("./")).map_err(fault)?;
        }
        Ok(Self { matcher: builder.build().map_err(fault)?, folder: folder.to_owned() })
    }

    /// Whether a path within the repository is covered. A path outside the folder that the patterns
    /// were written for is matched from the repository's root.
    pub fn cover(&self, path: &Path, is_dir: bool) -> bool {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        self.matcher.matched_path_or_any_parents(relative, is_dir).is_ignore()
    }
}
