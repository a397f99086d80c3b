//! The screen on which a run is watched and steered.
//!
//! It reads the journal and leaves commands in the inbox, as any other process would. So it is the
//! same whether the run is this process's or another's, and it can never hold that run up.

mod app;
mod draw;
mod keys;
mod pane;
mod rows;
mod session;
mod terminal;

pub use session::{Screen, Wish};

/// What the screen is to the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    /// Leaving the screen interrupts the run, and the screen can ask for another.
    Owner,
    /// The run goes on without it.
    Guest,
}
