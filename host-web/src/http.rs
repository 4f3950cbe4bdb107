//! Streaming HTTP over `fetch`. `ts/transport.ts` has the other half.

use std::task::{Poll, ready};

use futures_channel::mpsc::{self, UnboundedSender};
use futures_util::{StreamExt, stream};
use gloo_net::http::{Headers, Request, Response};
use js_sys::Uint8Array;
use send_wrapper::SendWrapper;
use turnkeep_core::{
    BoxError, async_trait,
    host::{Http, HttpRequest, HttpResponse},
};
use wasm_bindgen::prelude::*;
use web_sys::{AbortSignal, ReadableStream, RequestRedirect};

use crate::{
    js::{AbortOnDrop, describe, to_js},
    runtime::settled,
};

#[wasm_bindgen]
extern "C" {
    pub type Transport;

    /// Whether requests go to the global `fetch`, with nothing around them.
    #[wasm_bindgen(method, getter, js_name = isPlain)]
    fn is_plain(this: &Transport) -> bool;

    /// Sends a request otherwise, and resolves to its `Response`. It copies `body` at once.
    #[wasm_bindgen(method, catch)]
    fn post(
        this: &Transport,
        url: &str,
        headers: &web_sys::Headers,
        body: &[u8],
        signal: &AbortSignal,
    ) -> Result<JsValue, JsValue>;

    /// Fills `reply` from `body`.
    #[wasm_bindgen(method)]
    fn read(this: &Transport, body: Option<ReadableStream>, reply: RawBody);
}

/// Takes the body of a response, which ends when this is freed.
///
/// Chunks are pushed, because awaiting a promise from Rust costs more than reading an event. None
/// pile up: core is woken before the next read resolves.
#[wasm_bindgen]
pub struct RawBody(UnboundedSender<Result<Vec<u8>, BoxError>>);

#[wasm_bindgen]
impl RawBody {
    /// Says whether more is wanted.
    pub fn push(&self, chunk: Vec<u8>) -> bool {
        self.0.unbounded_send(Ok(chunk)).is_ok()
    }

    pub fn fail(&self, cause: String) {
        let _ = self.0.unbounded_send(Err(cause.into()));
    }
}

pub struct Fetch(SendWrapper<Transport>);

impl Fetch {
    pub fn new(transport: Transport) -> Self {
        Self(SendWrapper::new(transport))
    }
}

#[async_trait]
impl Http for Fetch {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        SendWrapper::new(post(&self.0, request)).await
    }
}

async fn post(transport: &Transport, request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let (abort, signal) = AbortOnDrop::new();
    let (mut abort, signal) = (SendWrapper::new(abort), signal.unchecked_into());
    let response = send(transport, request, &signal).await?;

    let (sender, mut chunks) = mpsc::unbounded();
    transport.read(response.body(), RawBody(sender));
    let body = stream::poll_fn(move |context| {
        let chunk = ready!(chunks.poll_next_unpin(context));
        if chunk.is_none() {
            abort.disarm();
        }
        Poll::Ready(chunk)
    });
    // A browser hides the status of a redirect that it does not follow.
    let status = if response.status() == 0 { 302 } else { response.status() };
    Ok(HttpResponse::new(status, body).retry_after(response.headers().get("retry-after")))
}

async fn send(
    transport: &Transport,
    HttpRequest { url, headers, body, .. }: HttpRequest,
    signal: &AbortSignal,
) -> Result<Response, String> {
    // gloo-net's own way to add a header traps on one that is not valid.
    let headers = web_sys::Headers::new_with_str_sequence_sequence(&to_js(&headers));
    let headers = headers.map_err(|thrown| describe(&thrown))?;
    if !transport.is_plain() {
        let response = settled(transport.post(&url, &headers, &body, signal)).await;
        let response = response.map_err(|thrown| describe(&thrown))?;
        return Ok(response.unchecked_into::<web_sys::Response>().into());
    }
    let request = Request::post(&url)
        .headers(Headers::from_raw(headers))
        .redirect(RequestRedirect::Manual)
        .abort_signal(Some(signal))
        .body(Uint8Array::from(&body[..]));
    request.map_err(message)?.send().await.map_err(message)
}

fn message(error: gloo_net::Error) -> String {
    match error {
        gloo_net::Error::JsError(error) => error.message,
        gloo_net::Error::GlooError(message) => message,
    }
}
