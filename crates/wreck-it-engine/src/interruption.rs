//! The signal that ends a run, for all that has to give way to it.

use std::time::Duration;

use tokio::sync::watch;

/// The signal that ends a run early. Every part of the run that can take long waits on it.
#[derive(Clone)]
pub(crate) struct Interruption(pub(crate) watch::Receiver<Option<i32>>);

impl Interruption {
    pub(crate) fn so_far(&self) -> Option<i32> {
        *self.0.borrow()
    }

    pub(crate) async fn arrival(mut self) -> i32 {
        let arrived = self.0.wait_for(Option::is_some).await.ok().and_then(|signal| *signal);
        match arrived {
            Some(signal) => signal,
            None => std::future::pending().await,
        }
    }

    /// Resolves at the time limit, or `grace` after the signal.
    pub(crate) async fn or_after(self, limit: Duration, grace: Duration) {
        let interrupted = async {
            self.arrival().await;
            tokio::time::sleep(grace).await;
        };
        let _ = tokio::time::timeout(limit, interrupted).await;
    }
}
