//! Commands that a test has started.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// Long enough for a loaded machine. It only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(300);

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_with(condition, || what.to_owned());
}

#[track_caller]
pub(crate) fn wait_with(mut condition: impl FnMut() -> bool, what: impl Fn() -> String) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {}", what());
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_micros(100), Duration::from_millis(3)),
        );
    }
}

/// The exit code or, negated, the signal that killed it.
#[track_caller]
pub(crate) fn exit_code(child: &mut Child) -> i32 {
    wait_until("the command ends", || child.try_wait().unwrap().is_some());
    let status = child.wait().unwrap();
    status.code().or(status.signal().map(|signal| -signal)).unwrap()
}

pub(crate) fn end(child: &mut Child) {
    if let Ok(None) = child.try_wait() {
        send(child.id(), Signal::TERM.as_raw());
        let _ = child.wait();
    }
}

/// Whether a process exists and is not merely waiting to be reaped.
pub fn is_alive(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
}

/// It is ended when dropped, so a failing test leaves nothing behind.
pub struct Running {
    pub(crate) child: Child,
    pub(crate) stdout: PathBuf,
    pub(crate) stderr: PathBuf,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, number: i32) {
        send(self.pid(), number);
    }

    /// Kills the process and, with `and_children`, the ones that it has running at that moment.
    pub fn kill(&self, and_children: bool) {
        send(self.pid(), Signal::STOP.as_raw());
        let threads =
            std::fs::read_dir(format!("/proc/{}/task", self.pid())).into_iter().flatten().flatten();
        for thread in threads.filter(|_| and_children) {
            let children =
                std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            children
                .split_whitespace()
                .for_each(|child| send(child.parse().unwrap(), Signal::KILL.as_raw()));
        }
        send(self.pid(), Signal::KILL.as_raw());
    }

    #[track_caller]
    pub fn wait_to_say(&self, text: &str) {
        wait_until(text, || read(&self.stdout).contains(text));
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let code = exit_code(&mut self.child);
        Finished { code, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        end(&mut self.child);
    }
}

pub(crate) fn send(pid: u32, signal: i32) {
    let pid = Pid::from_raw(pid.try_into().unwrap()).unwrap();
    let _ = kill_process(pid, Signal::from_named_raw(signal).unwrap());
}

fn read(path: &PathBuf) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}

#[derive(Clone, Debug)]
pub struct Finished {
    /// The exit code or, negated, the signal that killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "exit code of:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "{text:?} is not in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "{text:?} is in:\n{}", self.output());
        self
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
