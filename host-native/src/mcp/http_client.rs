//! Posts to a server, and reads each response so that it ends the request that it answers.

use std::{collections::HashMap, io, sync::Arc};

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::{
    Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId},
    transport::{
        common::{client_side_sse::BoxedSseResponse, http_header::HEADER_SESSION_ID},
        streamable_http_client::{
            SseError, StreamableHttpClient, StreamableHttpError,
            StreamableHttpPostResponse as Posted,
        },
    },
};
use sse_stream::{Sse, SseStream};

use super::{
    client::MAX_MESSAGE_BYTES,
    messages::{self, Message, Reply},
};

const MAX_REDIRECTS: usize = 5;
const QUOTED_CHARS: usize = 500;

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<reqwest::Error>;

#[derive(Clone)]
pub(super) struct HttpClient(pub reqwest::Client);

impl HttpClient {
    /// Many servers send `/mcp` on to `/mcp/`. Another origin must not be shown the headers, and
    /// a 303 says that the request was carried out.
    async fn post(&self, uri: &str, headers: HeaderMap, body: Vec<u8>) -> Result<Response, Error> {
        let post = |url: &str| self.0.post(url).headers(headers.clone()).body(body.clone()).send();
        let mut response = post(uri).await?;
        for _ in 0..MAX_REDIRECTS {
            let is_moved = matches!(response.status().as_u16(), 301 | 302 | 307 | 308);
            let next = header(&response, LOCATION).and_then(|to| response.url().join(&to).ok());
            match next.filter(|next| is_moved && next.origin() == response.url().origin()) {
                Some(next) => response = post(next.as_str()).await?,
                None => break,
            }
        }
        Ok(response)
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Error> {
        let mut headers = HeaderMap::from_iter(headers);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(session) = session.as_deref().and_then(|session| session.parse().ok()) {
            headers.insert(HEADER_SESSION_ID, session);
        }
        let response = self.post(&uri, headers, serde_json::to_vec(&message)?).await?;
        let (status, given) = (response.status(), header(&response, HEADER_SESSION_ID));
        let id = match message {
            JsonRpcMessage::Request(request) => number(&request.id),
            _ if status.is_success() => return Ok(Posted::Accepted),
            _ => None,
        };
        let is_stream =
            header(&response, CONTENT_TYPE).is_some_and(|it| it.contains("event-stream"));
        if status.is_success() && is_stream {
            let events =
                SseStream::from_bytes_stream(limited(response).map_ok(io::Cursor::new)).boxed();
            return Ok(Posted::Sse(mended(events, id), given));
        }
        let body = limited(response).try_concat().await?;
        let body = String::from_utf8_lossy(&body);
        let reply = messages::read(&body).into_iter().find_map(|message| match message {
            Message::Reply(reply) => Some(reply),
            Message::Other(_) => None,
        });
        let said = reply.as_ref().and_then(Reply::error).map(ToString::to_string);
        let is_denied = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let status_matters =
            is_denied || status == StatusCode::NOT_FOUND || status.is_server_error();
        if let Some((reply, id)) = reply.filter(|_| !status_matters).zip(id) {
            return Ok(Posted::Json(serde_json::from_value(reply.to(id))?, given));
        }
        let quoted: String = said.unwrap_or(body.into()).chars().take(QUOTED_CHARS).collect();
        let advice = if is_denied { "; give it a header with a valid token" } else { "" };
        Err(Error::UnexpectedServerResponse(format!("HTTP {status}{advice}: {quoted}").into()))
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
        Ok(mended(events.await?, None))
    }
}

fn header(response: &Response, name: impl reqwest::header::AsHeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.into())
}

fn number(id: &RequestId) -> Option<i64> {
    if let RequestId::Number(id) = id { Some(*id) } else { None }
}

fn limited(response: Response) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let mut size = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        size += chunk.len();
        if size > MAX_MESSAGE_BYTES {
            let why = format!("its answer is over {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        Ok(chunk.into())
    })
}

/// A reply in the response to a `request` is its answer, whatever id it gives.
fn mended(events: BoxedSseResponse, request: Option<i64>) -> BoxedSseResponse {
    let data = move |message| match message {
        Message::Other(other) => Some(other.to_string()),
        Message::Reply(reply) => request.or(reply.id).map(|id| reply.to(id).to_string()),
    };
    let events = events.flat_map(move |event| {
        let (event, messages) = match event {
            Ok(mut event) => {
                let messages = messages::read(&event.data.take().unwrap_or_default());
                (event, messages)
            }
            Err(error) if is_too_large(&error) => {
                (Sse::default(), vec![Message::Reply(Reply::failure(error.to_string()))])
            }
            Err(error) => return stream::iter(vec![Err(error)]),
        };
        let each = messages.into_iter().map(|it| Sse { data: data(it), ..event.clone() });
        // The event itself may carry the id from which a broken stream is resumed.
        stream::iter(each.chain([event.clone()]).map(Ok).collect::<Vec<_>>())
    });
    events.boxed()
}

fn is_too_large(error: &SseError) -> bool {
    let SseError::Body(cause) = error else { return false };
    cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::FileTooLarge)
}
