//! `turnkeep serve`: the chat page, a proxy that hides the key, and a bridge to local agents.

mod bridge;
mod guard;
mod options;
mod page;
mod proxy;
mod redact;
mod refusal;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::{Method, Uri},
    middleware::{from_fn_with_state, map_response_with_state},
    routing::get,
    serve::ListenerExt,
};
use serde_json::json;
use tokio::net::TcpListener;
use turnkeep::Result;
use turnkeep_core::backend::MAX_REQUEST_BYTES;

pub use self::options::ServeOptions;
use self::{bridge::Bridge, page::Page, proxy::Upstream};
use crate::{
    exit::{Exit, usage},
    output::{self, Stdout},
    signals::Signals,
};

pub async fn serve(options: &ServeOptions) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let bridge = Arc::new(Bridge::new(&options.bridge, signals.clone()).await?);
    let page = Arc::new(Page::load(options.page.as_deref())?);
    let upstream = Upstream::new(&options.bridge).await?;
    let (listener, address) = listen(SocketAddr::new(options.host, options.port)).await?;
    let token = guard::new_token();
    announce(address, &token, upstream.as_ref(), &bridge)?;

    let site = api(upstream, bridge.clone(), token)
        .fallback(async move |method: Method, uri: Uri| page.respond(&method, uri.path()))
        .layer(from_fn_with_state(options.host, guard::own_site));
    // A small piece of an answer must not wait for the next.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    signals.unless_stopped(axum::serve(listener, site).into_future()).await;
    bridge.close().await.map(|()| Exit::Cancelled)
}

/// The routes that need the token.
fn api(upstream: Option<Upstream>, bridge: Arc<Bridge>, token: Arc<str>) -> Router {
    let key = upstream.as_ref().map(|it| it.secrets.clone()).unwrap_or_default();
    let about = json!({"proxied": upstream.as_ref().map(|it| &it.page_options), "agents": bridge.offers, "folder": bridge.folder});
    Router::new()
        .route("/api/server", get(Json(about)))
        .merge(proxy::routes(upstream))
        .merge(bridge::routes(bridge))
        .route_layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .route_layer(map_response_with_state(key, redact::hide_key))
        .route_layer(from_fn_with_state(token, guard::token_holder))
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address).await;
    listener.and_then(|it| it.local_addr().map(|address| (it, address))).map_err(|error| {
        let flag = if error.kind() == io::ErrorKind::AddrNotAvailable { "host" } else { "port" };
        usage(format!("could not listen on {address}: {error}; choose another --{flag}"))
    })
}

fn announce(
    mut address: SocketAddr,
    token: &str,
    upstream: Option<&Upstream>,
    bridge: &Bridge,
) -> Result<()> {
    if !address.ip().is_loopback() {
        output::warning(
            "other machines can connect, and the token and all else travel unencrypted",
        );
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    output::note(&match upstream {
        Some(upstream) => format!("Model: calls go to {}, and any key stays here.", upstream.host),
        None => "Model: GEMINI_API_KEY is not set. Try the demo, give the page a key, or add --provider.".into(),
    });
    let names = Vec::from_iter(bridge.offers.iter().map(|offer| offer.name.as_str()));
    output::note(&match names.is_empty() {
        true => "Agents: none. Add one with --backend gemini-cli or --agent 'COMMAND'.".into(),
        false => format!("Agents: {}, in {}", names.join(", "), bridge.folder),
    });
    output::note("Open this link, and keep it to yourself. Ctrl-C stops the server.");
    // A browser sends a fragment to nobody, not even as a referrer.
    Stdout::default().text(&format!("http://{address}/#token={token}\n"))
}
