//! The signals that ask a run to end.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// The signal that Ctrl+C sends.
pub const INTERRUPT: i32 = SignalKind::interrupt().as_raw_value();

/// Takes over INT, TERM and HUP from now on. The future gives the number of the first to arrive.
pub fn interruption() -> io::Result<impl Future<Output = i32>> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let (mut interrupt, mut terminate) = (signal(kinds[0])?, signal(kinds[1])?);
    // Under `nohup` the user has asked for the run to outlive its terminal.
    let mut hangup = if is_ignored(kinds[2]) { None } else { Some(signal(kinds[2])?) };
    Ok(async move {
        let arrived = tokio::select! {
            _ = interrupt.recv() => kinds[0],
            _ = terminate.recv() => kinds[1],
            Some(()) = async { hangup.as_mut()?.recv().await } => kinds[2],
        };
        arrived.as_raw_value()
    })
}

/// Only Linux tells this without unsafe code. Elsewhere the answer is no.
fn is_ignored(signal: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal.as_raw_value() - 1) & 1 == 1)
}
