//! Tells webhooks, Telegram and a command of the user's what a run does.
//!
//! Each receiver has a queue and a task of its own, so none can hold up the run or another receiver.

mod news;
mod receiver;
mod shapes;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::{self, Sender};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use wreck_it_core::text;
use wreck_it_engine::Listener;
use wreck_it_host::Secrets;

use self::news::{News, Newsdesk};
use self::receiver::Receiver;
pub use self::receiver::Receivers;

/// Past this, a receiver misses what is new.
const MOST_WAITING: usize = 10_000;
/// How long all receivers together get once the run is over.
const FLUSH: Duration = Duration::from_secs(5);

type Warn = Arc<dyn Fn(String) + Send + Sync>;

pub struct Notifier {
    routes: Vec<Route>,
    warn: Warn,
}

struct Route {
    receiver: Arc<Receiver>,
    queue: Sender<String>,
    undelivered: Arc<AtomicUsize>,
    sending: JoinHandle<()>,
}

impl Notifier {
    /// `warn` is told when a receiver starts to fail. No address with a secret in it is ever named.
    pub fn start(Receivers(receivers): Receivers, warn: Warn) -> Self {
        let routes = receivers
            .into_iter()
            .map(|receiver| Route::open(Arc::new(receiver), Arc::clone(&warn)))
            .collect();
        Self { routes, warn }
    }

    /// Passes each event on to `listener` too.
    pub fn overhear(&self, secrets: &Secrets, mut listener: Listener) -> Listener {
        if self.routes.is_empty() {
            return listener;
        }
        let ends = |route: &Route| {
            (Arc::clone(&route.receiver), route.queue.clone(), Arc::clone(&route.undelivered))
        };
        let (routes, mut desk) =
            (Vec::from_iter(self.routes.iter().map(ends)), Newsdesk::new(secrets.clone()));
        let post = move |news: &News| {
            for (receiver, queue, undelivered) in &routes {
                if let Some(body) = receiver.shape.body(news) {
                    undelivered.fetch_add(1, Relaxed);
                    let _ = queue.try_send(body);
                }
            }
        };
        Box::new(move |entry, plan, history| {
            desk.hear(entry, plan, history).iter().for_each(&post);
            listener(entry, plan, history);
        })
    }

    /// Waits a little for what is still on its way, once the listener is gone.
    pub async fn flush(self) {
        let deadline = Instant::now() + FLUSH;
        for Route { receiver, queue, undelivered, mut sending } in self.routes {
            drop(queue);
            if timeout_at(deadline, &mut sending).await.is_err() {
                sending.abort();
                receiver.give_up().await;
            }
            if let missed @ 1.. = undelivered.load(Relaxed) {
                (self.warn)(format!(
                    "{} missed {}",
                    receiver.name,
                    text::count(missed, "notification")
                ));
            }
        }
    }
}

impl Route {
    fn open(receiver: Arc<Receiver>, warn: Warn) -> Self {
        let ((queue, mut waiting), undelivered) =
            (mpsc::channel::<String>(MOST_WAITING), Arc::<AtomicUsize>::default());
        let (target, count) = (Arc::clone(&receiver), Arc::clone(&undelivered));
        let sending = tokio::spawn(async move {
            let mut is_failing = false;
            while let Some(body) = waiting.recv().await {
                let delivered = target.deliver(&body, is_failing).await;
                match &delivered {
                    Ok(()) => drop(count.fetch_sub(1, Relaxed)),
                    Err(why) if !is_failing => {
                        warn(format!("{} could not be told: {why}", target.name))
                    }
                    Err(_) => {}
                }
                is_failing = delivered.is_err();
            }
        });
        Self { receiver, queue, undelivered, sending }
    }
}
