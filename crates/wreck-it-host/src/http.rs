//! What every HTTP client shares.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, Url, redirect};

const CONNECTING: Duration = Duration::from_secs(15);

/// A client for one address, which gives up on an answer after so long a `silence`.
pub fn client(address: &Url, silence: Duration) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("wreck-it/", env!("CARGO_PKG_VERSION")))
        // A redirect would take a key along, or turn a POST into a GET.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECTING)
        .read_timeout(silence);
    if is_local(address) {
        builder = builder.no_proxy();
    }
    if address.scheme() == "http" {
        // Spares loading the system's certificates, which a small container may not have.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

/// The innermost reason for a failure, which says what happened and does not quote the address.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    let innermost =
        std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    let text = innermost.to_string();
    match innermost.downcast_ref().and_then(reqwest::Error::url) {
        Some(url) => text.replace(url.as_str(), "…"),
        None => text,
    }
}
