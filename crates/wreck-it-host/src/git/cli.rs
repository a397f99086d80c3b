//! Runs one `git` command.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use wreck_it_core::{CommitId, text};

use crate::process::Program;
use crate::{Error, Result};

pub(crate) struct Git {
    program: Program,
    subcommand: &'static str,
}

impl Git {
    /// A command that runs no hook, starts no maintenance, takes no lock that it can do without,
    /// and reads paths literally. `words` are fixed; anything else goes through [`Self::arg`].
    pub(crate) fn new(dir: &Path, words: &'static str) -> Self {
        let options =
            ["--literal-pathspecs", "--no-optional-locks", "-c", "core.hooksPath=/dev/null"];
        Self::from_program(Program::new("git").may_prompt(false).args(options), dir, words)
    }

    /// A command that runs the hooks in `hooks`.
    pub(crate) fn with_hooks(dir: &Path, hooks: &Path, words: &'static str) -> Self {
        let mut setting = OsStr::new("core.hooksPath=").to_owned();
        setting.push(hooks);
        Self::from_program(Program::new("git").args(["-c".into(), setting]), dir, words)
    }

    pub(crate) fn from_program(program: Program, dir: &Path, words: &'static str) -> Self {
        let program = program.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        let program = program.args(words.split(' ')).dir(dir).env("GIT_TERMINAL_PROMPT", "0");
        Self { program, subcommand: words.split(' ').next().unwrap_or_default() }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.with(|program| program.args(args))
    }

    /// Gives paths on stdin, each ended by NUL.
    pub(crate) fn paths_in(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut input = Vec::new();
        for path in paths {
            input.extend_from_slice(path.as_ref().as_os_str().as_bytes());
            input.push(0);
        }
        self.with(|program| program.input(input))
    }

    pub(crate) fn with(self, change: impl FnOnce(Program) -> Program) -> Self {
        Self { program: change(self.program), ..self }
    }

    pub(crate) fn into_program(self) -> Program {
        self.program
    }

    /// Its output, or `None` if it exits with 1, which is how git answers "no".
    pub(crate) async fn ask(self) -> Result<Option<Vec<u8>>> {
        self.finish(true).await
    }

    pub(crate) async fn run(self) -> Result<Vec<u8>> {
        Ok(self.finish(false).await?.unwrap_or_default())
    }

    pub(crate) async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run().await?).trim_end().to_owned())
    }

    pub(crate) async fn commit_id(self) -> Result<CommitId> {
        Ok(self.text().await?.try_into()?)
    }

    pub(crate) async fn any_commit_id(self) -> Result<Option<CommitId>> {
        let hex = self.ask().await?.map(|hex| String::from_utf8_lossy(&hex).trim_end().to_owned());
        Ok(hex.map(CommitId::try_from).transpose()?)
    }

    async fn finish(self, may_say_no: bool) -> Result<Option<Vec<u8>>> {
        let output = self.program.output().await?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) if may_say_no => Ok(None),
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                let said = Some(text::excerpt(said.trim(), 2_000)).filter(|said| !said.is_empty());
                let output = said.map_or_else(|| output.status.to_string(), Into::into);
                Err(Error::Git { command: self.subcommand.to_owned(), output })
            }
        }
    }
}

pub(crate) fn nul_separated(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// A path as git prints it, less the slash that ends a folder's.
pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes.strip_suffix(b"/").unwrap_or(bytes)).into()
}
