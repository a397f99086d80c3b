//! What can be known of the terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use crate::is_ci;

/// Whether a person is at a terminal that this process may take over. A background job that tried
/// would be stopped.
pub fn is_interactive() -> bool {
    let in_front = rustix::termios::tcgetpgrp(io::stdin())
        .is_ok_and(|group| group == rustix::process::getpgrp());
    in_front
        && io::stdout().is_terminal()
        && !is_ci()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Whether the user has not asked for output with no colour.
pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Returns once there is input, a signal has come or the time is up. Fails if the terminal has gone.
pub fn wait_for_keys(patience: Duration) -> io::Result<()> {
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    let _ = poll(&mut watched, patience.try_into().ok().as_ref());
    if watched[0].revents().contains(PollFlags::HUP) {
        Err(io::ErrorKind::BrokenPipe.into())
    } else {
        Ok(())
    }
}
