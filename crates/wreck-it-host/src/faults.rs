//! Points at which tests can make a run fail. Without the `faults` feature they compile to nothing.
//!
//! With it, `WRECK_IT_FAULT=kill:N` kills the process at its Nth step, and `full:N` makes that step
//! and all later ones report a full disk. `panic:N` panics there.

use std::io;

/// Marks a step after which the disk or a child process has changed.
#[cfg(not(feature = "faults"))]
pub fn step() -> io::Result<()> {
    Ok(())
}

/// Marks a step after which the disk or a child process has changed.
#[cfg(feature = "faults")]
pub fn step() -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static STEPS: AtomicU64 = AtomicU64::new(1);
    static FAULT: LazyLock<Option<(String, u64)>> = LazyLock::new(|| {
        let fault = std::env::var("WRECK_IT_FAULT").ok()?;
        let (kind, step) = fault.split_once(':')?;
        Some((kind.to_owned(), step.parse().ok()?))
    });

    match &*FAULT {
        Some((kind, at)) if STEPS.fetch_add(1, Ordering::SeqCst) >= *at => {
            assert!(kind != "panic", "a fault was asked for");
            if kind == "kill" {
                kill_process(getpid(), Signal::KILL)?;
            }
            Err(io::ErrorKind::StorageFull.into())
        }
        _ => Ok(()),
    }
}
