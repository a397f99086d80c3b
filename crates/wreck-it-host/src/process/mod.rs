//! The one place where child processes start and end.
//!
//! Each child leads a process group, so Ctrl+C reaches wreck-it alone, which decides what to end and
//! when. One that might prompt leads a session too, so that it finds no terminal to stall on.

mod caches;
mod confinement;
mod family;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

pub use confinement::{Confinement, build_folder};
pub use family::end_all;
pub(crate) use family::git_is_running_in;
use process_wrap::tokio::{CommandWrap, ProcessGroup, ProcessSession};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use wreck_it_core::Launch;

use crate::{IoContext, Result, faults, files, secrets};

/// These would point a child's git at the repository of whoever started wreck-it, such as a hook.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];

/// How long, and how much, to keep reading once a program has exited and something that it left
/// behind still holds its output open.
const LINGER: Duration = Duration::from_millis(200);
const LINGER_BYTES: usize = 4 << 20;

/// Where a program of this name is on `PATH`.
pub fn find(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

/// Text as one word of a shell command.
pub fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A program to run. Its stdin is empty unless it is given input.
///
/// Dropping the future of a running program does not end it: [`end_all`] does.
#[derive(Debug)]
pub struct Program {
    command: Command,
    input: Option<UnboundedReceiver<Vec<u8>>>,
    may_prompt: bool,
    /// Where to note the program's session, in case it clears its environment.
    roster: Option<PathBuf>,
    /// The only places where it may write, if it is confined.
    writable: Option<Vec<PathBuf>>,
}

impl Program {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: None, may_prompt: true, roster: None, writable: None }
    }

    /// A command line that the user wrote.
    pub fn shell(line: &str) -> Self {
        Self::new("/bin/sh").args(["-c", "--", line])
    }

    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub fn dir(mut self, dir: &Path) -> Self {
        // Some programs trust PWD over their real directory.
        self.command.current_dir(dir).env("PWD", dir);
        self
    }

    #[must_use]
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    #[must_use]
    pub(crate) fn envs(self, variables: &[(&str, String)]) -> Self {
        variables.iter().fold(self, |program, (name, value)| program.env(name, value))
    }

    #[must_use]
    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Keeps wreck-it's own credentials from it.
    #[must_use]
    pub fn without_own_secrets(self) -> Self {
        secrets::OWN_VARIABLES.iter().fold(self, Self::without_env)
    }

    #[must_use]
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        let (sender, pieces) = mpsc::unbounded_channel();
        let _ = sender.send(input.into());
        self.input_from(pieces)
    }

    /// Its stdin stays open until the last sender is dropped.
    #[must_use]
    pub fn input_from(self, pieces: UnboundedReceiver<Vec<u8>>) -> Self {
        Self { input: Some(pieces), ..self }
    }

    /// A program that never prompts needs no session, and starts in half the time without one.
    #[must_use]
    pub(crate) fn may_prompt(self, may_prompt: bool) -> Self {
        Self { may_prompt, ..self }
    }

    /// Lets [`end_all`] find the program and everything that it starts.
    #[must_use]
    pub fn on_roster(self, roster: &Path) -> Self {
        self.env(family::marker(roster), "1")
    }

    /// Starts the program as one of an attempt's.
    #[must_use]
    pub fn under(mut self, launch: &Launch) -> Self {
        self.roster = Some(launch.roster.clone());
        let program = self.dir(&launch.dir).on_roster(&launch.roster);
        launch.env.iter().fold(program, |program, (name, value)| match value {
            Some(value) => program.env(name, value),
            None => program.without_env(name),
        })
    }

    /// Runs the program to its end and collects what it printed.
    pub async fn output(self) -> Result<std::process::Output> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let collect = |stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        };
        let status = self.stream(collect).await?;
        Ok(std::process::Output { status, stdout, stderr })
    }

    /// Like [`Self::output`], but gives `None` if it overruns, and then ends all that it started.
    pub async fn output_within(self, limit: Duration) -> Result<Option<std::process::Output>> {
        let scratch = files::scratch_dir()?;
        let roster = scratch.path().join("roster");
        match tokio::time::timeout(limit, self.on_roster(&roster).output()).await {
            Ok(output) => output.map(Some),
            Err(_) => end_all(&roster).await.map(|()| None),
        }
    }

    /// Runs the program to its end, passing on what it prints as it arrives.
    pub async fn stream(self, sink: impl FnMut(Stream, &[u8])) -> Result<ExitStatus> {
        let program = PathBuf::from(self.command.as_std().get_program());
        self.run(sink).await.doing("run", &program)
    }

    async fn run(mut self, mut sink: impl FnMut(Stream, &[u8])) -> io::Result<ExitStatus> {
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(self.command);
        if self.may_prompt {
            command.wrap(ProcessSession)
        } else {
            command.wrap(ProcessGroup::leader())
        };
        let mut group = match &self.writable {
            Some(writable) => confinement::spawn_within(writable, || command.spawn())?,
            None => command.spawn()?,
        };
        // The wrapper would wait for the whole group, and so for any server left running.
        let child = group.inner_mut();
        if let Some((roster, pid)) = self.roster.zip(child.id()) {
            family::enrol(&roster, pid)?;
        }
        faults::step()?;

        let stdin = child.stdin().take();
        let feed = async move {
            if let Some((mut stdin, mut pieces)) = stdin.zip(self.input) {
                while let Some(piece) = pieces.recv().await {
                    // A program is free not to read its input.
                    let _ = stdin.write_all(&piece).await;
                }
            }
            std::future::pending().await
        };
        let mut stdout = Pipe::new(child.stdout().take());
        let mut stderr = Pipe::new(child.stderr().take());
        let mut exit = std::pin::pin!(async {
            tokio::select! { status = child.wait() => status, never = feed => never }
        });
        let status = loop {
            tokio::select! {
                status = &mut exit => break status?,
                Some(bytes) = stdout.read() => sink(Stream::Stdout, bytes),
                Some(bytes) = stderr.read() => sink(Stream::Stderr, bytes),
            }
        };

        let deadline = tokio::time::Instant::now() + LINGER;
        stdout.drain(deadline, |bytes| sink(Stream::Stdout, bytes)).await;
        stderr.drain(deadline, |bytes| sink(Stream::Stderr, bytes)).await;
        Ok(status)
    }
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: Vec::with_capacity(64 << 10) }
    }

    /// The next bytes, or `None` once the pipe is closed.
    async fn read(&mut self) -> Option<&[u8]> {
        self.buffer.clear();
        if let Ok(1..) = self.reader.as_mut()?.read_buf(&mut self.buffer).await {
            return Some(&self.buffer);
        }
        self.reader = None;
        None
    }

    /// Reads what is left. What is already in the pipe is read even after the deadline.
    async fn drain(&mut self, deadline: tokio::time::Instant, mut sink: impl FnMut(&[u8])) {
        let mut total = 0;
        while total < LINGER_BYTES
            && let Ok(Some(bytes)) = tokio::time::timeout_at(deadline, self.read()).await
        {
            total += bytes.len();
            sink(bytes);
        }
    }
}
