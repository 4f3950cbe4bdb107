//! The streamable HTTP transport.

use std::{collections::HashMap, sync::Arc, time::Duration};

use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::transport::{
    StreamableHttpClientTransport, common::client_side_sse::ExponentialBackoff,
    streamable_http_client::StreamableHttpClientTransportConfig,
};

use super::http_client::HttpClient;
use crate::http::{causes, client};

/// An error says what is wrong without quoting it, since a URL or a header may hold a token.
pub(super) fn transport(
    url: &str,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransport<HttpClient>, String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("its URL must start with https:// or http://, followed by a host")?;
    let headers = headers.iter().map(|(name, value)| {
        header(name, value)
            .ok_or(format!("header `{name}` has a character that HTTP does not allow"))
    });
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect::<Result<HashMap<_, _>, _>>()?);
    // By default a broken stream is resumed for ever, so a call would outlive a dead server.
    let mut retry = ExponentialBackoff::default();
    (retry.max_times, retry.base_duration) = (Some(4), Duration::from_millis(250));
    config.retry_config = Arc::new(retry);
    // The SDK would send a call again on any 404, which a tool may give after it has run.
    config.reinit_on_expired_session = false;
    let client = client(&url).map_err(|error| causes(&error))?;
    Ok(StreamableHttpClientTransport::with_client(HttpClient(client), config))
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_str(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}
