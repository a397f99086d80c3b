//! What wreck-it's tests are built from. Everything here panics rather than returns an error.

#![allow(clippy::unwrap_used)]

mod github;
mod mcp;
mod model;
mod process;
mod pty;
mod sandbox;
mod webhook;

pub use github::{Ci, FakeGitHub, Fault, Issue, Pull, World};
pub use mcp::McpClient;
pub use model::{Dialect, ModelRequest, ModelServer, Turn};
pub use process::{Finished, Running, is_alive, wait_until};
pub use pty::Pty;
pub use sandbox::Sandbox;
pub use webhook::Webhook;
