//! The HTTP client for requests that carry a key: to the API, and to MCP servers.

use std::{error::Error, iter, net::IpAddr};

use reqwest::{Client, Url, redirect::Policy};

/// A client for addresses like `url`. It follows no redirect, which would be shown the key.
pub fn client(url: &Url) -> reqwest::Result<Client> {
    let is_local = is_loopback(url);
    let builder = || {
        let builder = Client::builder().redirect(Policy::none());
        // A proxy would look for `localhost` on its own machine, and would be shown the key.
        if is_local { builder.no_proxy() } else { builder }
    };
    // Plain HTTP must work on a machine with no certificates. Only a proxy could need them.
    let without_certificates = || builder().tls_certs_only([]).build();
    match url.scheme() {
        "http" if is_local => without_certificates(),
        "http" => builder().build().or_else(|_| without_certificates()),
        _ => builder().build(),
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

/// `error` with all its sources. reqwest's own message says only that a request failed, and not
/// why.
pub fn causes(error: &dyn Error) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
