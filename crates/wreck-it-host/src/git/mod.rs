//! The user's repository.
//!
//! gix reads and writes objects. `git` does whatever changes refs or an index, or involves hooks,
//! signing or a remote, where only it does all that users have configured.

mod cli;
mod committer;
mod handles;
mod intent;
mod landing;
mod objects;
mod remote;
mod repo;
mod settings;
mod state_branch;
mod status;

pub(crate) use cli::{Git, nul_separated, path_from};
pub use committer::Committer;
pub use landing::{Advance, Obstacle};
pub use objects::{Change, Replay, has_conflict_markers};
pub use repo::Repo;
pub use settings::Settings;
pub use state_branch::StateBranch;
pub(crate) use status::{State, StatusEntry};
