//! Reads a server's HTTP replies so that each one ends the call that it answers.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage},
    transport::{
        common::client_side_sse::BoxedSseResponse,
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Reply,
            StreamableHttpResponseLimits,
        },
    },
};

use super::client::MAX_MESSAGE_BYTES;
use crate::surrogates::without_lone_surrogates;

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<reqwest::Error>;

#[derive(Clone)]
pub(super) struct HttpClient(pub reqwest::Client);

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Reply, Error> {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = MAX_MESSAGE_BYTES;
        limits.max_json_response_size = MAX_MESSAGE_BYTES;
        let has_session = session.is_some();
        let reply =
            self.0.post_message_with_response_limits(uri, message, session, token, headers, limits);
        let refusal = match reply.await {
            Ok(Reply::Sse(events, session)) => return Ok(Reply::Sse(mended(events), session)),
            // Without an id it is matched to no call, and shows that the call was not read.
            Ok(Reply::Json(JsonRpcMessage::Error(JsonRpcError { id: None, error, .. }), _)) => {
                error.message
            }
            Err(Error::UnexpectedServerResponse(text)) if text.starts_with("HTTP 400") => text,
            other => return other,
        };
        // The protocol asks for a 404, but most servers that have restarted answer with a 400.
        let words = refusal.to_lowercase();
        if has_session && (words.contains("session") || words.contains("not initialized")) {
            tracing::warn!("an MCP server has lost its session, so a new one is started");
            return Err(Error::SessionExpired);
        }
        Err(Error::UnexpectedServerResponse(refusal))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, Error> {
        let limit = MAX_MESSAGE_BYTES;
        let events = self
            .0
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        events.await.map(mended)
    }
}

fn mended(events: BoxedSseResponse) -> BoxedSseResponse {
    let events = events.map_ok(|mut event| {
        event.data = event.data.as_deref().map(without_lone_surrogates);
        event
    });
    events.boxed()
}
