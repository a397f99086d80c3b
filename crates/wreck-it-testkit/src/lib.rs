//! What wreck-it's tests are built from. Everything here panics rather than returns an error.

#![allow(clippy::unwrap_used)]

mod model;
mod process;
mod sandbox;

pub use model::{Dialect, ModelRequest, ModelServer, Turn};
pub use process::{Finished, Running, is_alive, wait_until};
pub use sandbox::Sandbox;
