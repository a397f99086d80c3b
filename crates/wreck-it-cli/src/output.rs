//! The files that commands such as `report` write.

use std::path::Path;

use wreck_it_core::Problem;
use wreck_it_host::files;

use crate::view::Terminal;

/// Writes a command's output. A file that is there is replaced only if it has `mark`, as an earlier
/// output of the same kind does.
pub(crate) fn save(path: &Path, text: &str, mark: &str) -> Result<(), Problem> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
        && !files::read_text(path)?.contains(mark)
    {
        let message = format!("{} is some other file, and was left as it is", path.display());
        return Err(Problem::new(message, "Name another with --output."));
    }
    files::write(path, text)?;
    Terminal::stderr().line(&format!("Wrote {}.", path.display()));
    Ok(())
}
