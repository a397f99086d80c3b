//! A receiver of notifications, on loopback.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tiny_http::{Response, Server};

pub struct Webhook {
    server: Arc<Server>,
    received: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Webhook {
    /// It answers with these statuses, and after them with 200. Only what got a 200 is kept.
    pub fn answering(statuses: &'static [u16]) -> Self {
        let hook = Self {
            server: Arc::new(Server::http("127.0.0.1:0").unwrap()),
            received: Arc::default(),
        };
        let (server, received) = (Arc::clone(&hook.server), Arc::clone(&hook.received));
        std::thread::spawn(move || {
            for (mut request, &status) in
                server.incoming_requests().zip(statuses.iter().chain(std::iter::repeat(&200)))
            {
                let body = serde_json::from_reader(request.as_reader()).unwrap();
                received
                    .lock()
                    .unwrap()
                    .extend((status == 200).then(|| (request.url().to_owned(), body)));
                let _ = request.respond(Response::empty(status));
            }
        });
        hook
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The bodies that were sent to a path, in order.
    pub fn bodies(&self, path: &str) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .filter(|(to, _)| to == path)
            .map(|(_, body)| body.clone())
            .collect()
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
