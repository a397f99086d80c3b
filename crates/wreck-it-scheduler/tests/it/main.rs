//! Plans and their order as tables, and the train under random events.

#![allow(clippy::unwrap_used)]

mod order;
mod routing;
mod train;
