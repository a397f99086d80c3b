//! What wreck-it tells those who are not watching: a report, graphs, an export and notifications.

mod graph;
mod html;
mod notify;
mod openclaw;

pub use graph::Graph;
pub use html::report;
pub use notify::Notifier;
pub use openclaw::export_openclaw;
