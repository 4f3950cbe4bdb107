//! `turnkeep serve`: the chat page's server, with a bridge to local agents.

mod bridge;
mod options;

use std::sync::Arc;

use serde_json::json;
use turnkeep::{Result, internal::PageServer};

use self::bridge::Bridge;
pub use self::options::ServeOptions;
use crate::{
    exit::Exit,
    output::{self, Stdout},
    signals::Signals,
};

pub async fn serve(options: &ServeOptions) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let bridge = Arc::new(Bridge::new(&options.bridge, signals.clone()).await?);
    let server = PageServer::listen(&options.site, options.bridge.page_chat().await?).await?;

    let names = Vec::from_iter(bridge.offers.iter().map(|offer| offer.name.as_str()));
    let agents = (!names.is_empty()).then(|| format!("{}, in {}", names.join(", "), bridge.folder));
    output::note(&server.introduction(agents.as_deref()));
    Stdout::default().text(&format!("{}\n", server.link()))?;

    let routes = bridge::routes(bridge.clone());
    signals.unless_stopped(server.run(json!(bridge.offers), &bridge.folder, routes)).await;
    bridge.close().await.map(|()| Exit::Cancelled)
}
