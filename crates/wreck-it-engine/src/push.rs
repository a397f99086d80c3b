//! Pushes landed work in the background, so that a slow remote never holds up a landing.

use std::sync::Arc;

use std::time::Duration;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use wreck_it_core::Problem;
use wreck_it_host::Result;
use wreck_it_host::process::quote;

use crate::interruption::Interruption;
use crate::workshop::Workshop;

pub(crate) struct Pusher {
    landings: watch::Sender<()>,

    task: JoinHandle<Result<(), Problem>>,
}

impl Pusher {
    pub(crate) fn start(shop: Arc<Workshop>, remote: String, interruption: Interruption) -> Self {
        let (landings, mut landed) = watch::channel(());

        let task = tokio::spawn(async move {
            // A push that fails is tried again at the next landing. Only the last one's result counts.
            let mut last = Ok(());
            while landed.changed().await.is_ok() {
                last = push(&shop, &remote, interruption.clone()).await.map_err(|error| {
                    let message = shop
                        .secrets
                        .redact(&format!("the work has landed, but is not pushed: {error}"));
                    Problem::new(
                        message,
                        format!("git push {} {}", quote(&remote), quote(shop.target.name())),
                    )
                });
            }
            last
        });
        Self { landings, task }
    }

    pub(crate) fn branch_moved(&self) {
        self.landings.send_replace(());
    }

    /// Pushes once more.
    pub(crate) async fn finish(self) -> Result<(), Problem> {
        self.branch_moved();
        drop(self.landings);
        self.task.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
    }
}

async fn push(shop: &Workshop, remote: &str, interruption: Interruption) -> Result<()> {
    let Some(tip) = shop.target.tip().await? else { return Ok(()) };
    let give_up = interruption.or_after(shop.config.check_time_limit(), Duration::ZERO);
    shop.repo.push(remote, &tip, shop.target.name(), give_up).await
}
