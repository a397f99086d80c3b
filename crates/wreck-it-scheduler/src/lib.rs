//! The two decisions of a run: which task starts next ([`Schedule`]), and in what order finished
//! work is checked and landed ([`Train`]).
//!
//! Both are pure. They are told what happened and the time, and answer with what to do.

mod amendment;
mod routing;
mod schedule;
mod speculation;
mod standing;
mod train;

pub use amendment::{Amender, Replan};
pub use routing::Routing;
pub use schedule::{Schedule, default_jobs};
pub use speculation::{Speculation, Start};
pub use standing::{Gives, Standing, next_round};
pub use train::{Report, Step, Train};
