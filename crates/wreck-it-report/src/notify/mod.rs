//! Tells webhooks, Telegram and a command of the user's what happens to a backlog.
//!
//! Each receiver has a queue and a task of its own, so none can hold up a run or another receiver.

mod news;
mod receiver;
mod shapes;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use wreck_it_core::{Problem, text};
use wreck_it_engine::{Herald, Project};

use self::news::{News, Newsdesk};
use self::receiver::Receiver;

/// Past this, a receiver misses what is new.
const MOST_WAITING: usize = 10_000;
/// How long all receivers together get at the end.
const FLUSH: Duration = Duration::from_secs(5);
/// With more than this waiting at the end, `done` is left out, so that `stuck` and `end` get through.
const SHORT_QUEUE: usize = 3;

type Warn = Box<dyn Fn(String) + Send + Sync>;

pub struct Notifier {
    routes: Vec<(Arc<Route>, JoinHandle<()>)>,
    state: watch::Sender<State>,
}

struct State {
    warn: Warn,
    is_closing: bool,
}

struct Route {
    receiver: Receiver,
    /// Each body, and whether it can be spared.
    queue: mpsc::Sender<(String, bool)>,
    /// In the queue, or on their way.
    waiting: watch::Sender<usize>,
    undelivered: AtomicUsize,
}

impl Notifier {
    /// Becomes the project's herald, if its settings or the environment name any receiver. `warn` is
    /// told when one starts to fail, and is never given an address.
    pub fn start(
        project: &mut Project,
        warn: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let state = watch::Sender::new(State { warn: Box::new(warn), is_closing: false });
        let open = |receiver| {
            let (queue, bodies) = mpsc::channel(MOST_WAITING);
            let route = Arc::new(Route {
                receiver,
                queue,
                waiting: watch::Sender::new(0),
                undelivered: AtomicUsize::new(0),
            });
            (Arc::clone(&route), tokio::spawn(route.send_all(bodies, state.subscribe())))
        };
        let routes: Vec<_> = Receiver::all_of(project)?.into_iter().map(open).collect();
        project.herald = (!routes.is_empty())
            .then(|| herald(routes.iter().map(|(route, _)| Arc::clone(route)).collect()));
        Ok(Self { routes, state })
    }

    pub fn warn_through(&self, warn: impl Fn(String) + Send + Sync + 'static) {
        self.state.send_modify(|state| state.warn = Box::new(warn));
    }

    /// Waits a little for what is still on its way.
    pub async fn flush(self) {
        self.state.send_modify(|state| state.is_closing = true);
        let deadline = Instant::now() + FLUSH;
        for (route, sending) in self.routes {
            if timeout_at(deadline, route.waiting.subscribe().wait_for(|&waiting| waiting == 0))
                .await
                .is_err()
            {
                sending.abort();
                route.receiver.give_up().await;
            }
            if let missed @ 1.. = route.undelivered.load(Relaxed) {
                (self.state.borrow().warn)(format!(
                    "{} missed {}",
                    route.receiver.name,
                    text::count(missed, "notification")
                ));
            }
        }
    }
}

fn herald(routes: Arc<[Arc<Route>]>) -> Herald {
    Arc::new(move |secrets| {
        let (routes, mut desk) = (Arc::clone(&routes), Newsdesk::new(secrets));
        Box::new(move |entry, plan, history| {
            for news in desk.hear(entry, plan, history) {
                routes.iter().for_each(|route| route.post(&news));
            }
        })
    })
}

impl Route {
    fn post(&self, news: &News) {
        let Some(body) = self.receiver.shape.body(news) else { return };
        self.undelivered.fetch_add(1, Relaxed);
        if let Ok(place) = self.queue.try_reserve() {
            self.waiting.send_modify(|waiting| *waiting += 1);
            place.send((body, matches!(news, News::Milestone { event: "done", .. })));
        }
    }

    async fn send_all(
        self: Arc<Self>,
        mut bodies: mpsc::Receiver<(String, bool)>,
        state: watch::Receiver<State>,
    ) {
        let mut is_failing = false;
        while let Some((body, can_be_spared)) = bodies.recv().await {
            if !(can_be_spared && bodies.len() > SHORT_QUEUE && state.borrow().is_closing) {
                let delivered = self.receiver.deliver(&body, is_failing).await;
                match &delivered {
                    Ok(()) => drop(self.undelivered.fetch_sub(1, Relaxed)),
                    Err(why) if !is_failing => (state.borrow().warn)(format!(
                        "{} could not be told: {why}",
                        self.receiver.name
                    )),
                    Err(_) => {}
                }
                is_failing = delivered.is_err();
            }
            self.waiting.send_modify(|waiting| *waiting -= 1);
        }
    }
}
