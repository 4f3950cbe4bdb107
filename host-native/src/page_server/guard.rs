//! Who may ask: our own page, at our own address, with the token.

use std::{net::IpAddr, sync::Arc};

use axum::{
    body::HttpBody,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;
use turnkeep_core::backend::MAX_REQUEST_BYTES;

use super::refusal::Refusal;
use crate::ErrorKind;

const RESPONSE_HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    // The page's own policy cannot say this, and a frame could trick a click on Allow.
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub fn new_token() -> Arc<str> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .expect("every system that tokio runs on has a source of randomness");
    format!("{:032x}", u128::from_le_bytes(bytes)).into()
}

/// For every request to a server that listens on `address`.
pub async fn own_site(State(address): State<IpAddr>, request: Request, next: Next) -> Response {
    let mut response = match check_site(address, &request) {
        Ok(()) => next.run(request).await,
        Err(why) => Refusal::new(StatusCode::FORBIDDEN, ErrorKind::Auth, why).into_response(),
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_site(address: IpAddr, request: &Request) -> Result<(), &'static str> {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let Some(host) = host.filter(|host| is_own_host(address, host)) else {
        return Err("the Host header does not name this server; use the link that it printed");
    };
    match request.headers().get(header::ORIGIN) {
        Some(origin) if *origin != format!("http://{host}") => {
            Err("the Origin header names another site; only this server's own page may call it")
        }
        _ => Ok(()),
    }
}

/// Any name but `localhost` could be another site's, pointed at our address. The port is not
/// checked, since a tunnel may change it.
fn is_own_host(address: IpAddr, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
        _ if host.contains('@') => false,
        Ok(named) => named.is_loopback() || named == address || address.is_unspecified(),
        Err(_) => authority.host().eq_ignore_ascii_case("localhost"),
    }
}

/// Guards every route but the page's files. The token is not a cookie, since a browser sends a
/// cookie to every port of a host.
pub async fn token_holder(
    State(token): State<Arc<str>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let given = request.headers().get(header::AUTHORIZATION);
    let given = given.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    if !bool::from(given.unwrap_or_default().ct_eq(token.as_bytes())) {
        let message =
            "the token is missing or out of date; open the link that turnkeep serve printed";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, ErrorKind::Auth, message));
    }
    // A body that does not declare its length is cut off where it is read.
    if request.body().size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(Refusal::too_large());
    }
    Ok(next.run(request).await)
}
