//! The chat page's server: its files, and a proxy that hides the key. The program adds the agents.

mod guard;
mod page;
mod proxy;
mod redact;
mod refusal;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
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
use serde_json::{Value, json};
use tokio::net::TcpListener;
use turnkeep_core::backend::MAX_REQUEST_BYTES;

use self::{page::Page, proxy::Upstream};
pub use self::{proxy::PageChat, refusal::Refusal};
use crate::{Result, mistake::usage};

/// The flags that say where the server listens and what it shows.
#[derive(clap::Args)]
pub struct Site {
    /// The port, or 0 for any free one; a browser keeps each port's conversations apart
    #[arg(long, default_value_t = 8357)]
    port: u16,
    /// The IP address to listen on; nothing is encrypted, so from another machine prefer a tunnel
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: IpAddr,
    /// The folder of the built page [default: the page that was built into this program]
    #[arg(long, value_name = "DIR")]
    page: Option<PathBuf>,
}

/// A server that has its port, and answers once it is [run](Self::run).
pub struct PageServer {
    listener: TcpListener,
    address: SocketAddr,
    token: Arc<str>,
    page: Page,
    upstream: Option<Upstream>,
}

impl PageServer {
    /// Reads the page, checks the settings of its chat, and takes the port.
    pub async fn listen(site: &Site, chat: PageChat) -> Result<Self> {
        let page = Page::load(site.page.as_deref())?;
        let upstream = Upstream::new(chat)?;
        let (listener, address) = bind(SocketAddr::new(site.host, site.port)).await?;
        if !address.ip().is_loopback() {
            tracing::warn!(
                "other machines can connect, and the token and all else travel unencrypted"
            );
        }
        Ok(Self { listener, address, token: guard::new_token(), page, upstream })
    }

    /// The lines to show before the link. `agents` says which are on offer, if any.
    pub fn introduction(&self, agents: Option<&str>) -> String {
        let model = match &self.upstream {
            Some(upstream) => format!("calls go to {}, and any key stays here.", upstream.host),
            None => {
                "GEMINI_API_KEY is not set. Try the demo, give the page a key, or add --provider."
                    .into()
            }
        };
        let agents =
            agents.unwrap_or("none. Add one with --backend gemini-cli or --agent 'COMMAND'.");
        format!(
            "Model: {model}\nAgents: {agents}\n\
             Open this link, and keep it to yourself. Ctrl-C stops the server."
        )
    }

    /// The link to open. The token is in the fragment, which a browser sends to nobody.
    pub fn link(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/#token={}", self.token)
    }

    /// Answers until it is dropped. The page is told of `agents`, which work in `folder` and are
    /// reached through `routes`.
    pub async fn run(self, agents: Value, folder: &str, routes: Router) -> io::Result<()> {
        let Self { listener, address, token, page, upstream } = self;
        let key = upstream.as_ref().map(|it| it.secrets.clone()).unwrap_or_default();
        let proxied = upstream.as_ref().map(|it| &it.page_options);
        let about = json!({"proxied": proxied, "agents": agents, "folder": folder});
        let page = Arc::new(page);
        let site = routes
            .route("/api/server", get(Json(about)))
            .merge(proxy::routes(upstream))
            .route_layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .route_layer(map_response_with_state(key, redact::hide_key))
            .route_layer(from_fn_with_state(token, guard::token_holder))
            // Only the page's own files need no token.
            .fallback(async move |method: Method, uri: Uri| page.respond(&method, uri.path()))
            .layer(from_fn_with_state(address.ip(), guard::own_site));
        // A small piece of an answer must not wait for the next.
        axum::serve(listener.tap_io(|connection| drop(connection.set_nodelay(true))), site).await
    }
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address).await;
    listener.and_then(|it| it.local_addr().map(|address| (it, address))).map_err(|error| {
        let flag = if error.kind() == io::ErrorKind::AddrNotAvailable { "host" } else { "port" };
        usage(format!("could not listen on {address}: {error}; choose another --{flag}"))
    })
}
