//! Streaming HTTP over `fetch`, which `ts/transport.ts` calls.

use std::task::{Poll, ready};

use futures_channel::mpsc::{self, UnboundedSender};
use futures_util::{StreamExt, stream};
use send_wrapper::SendWrapper;
use turnkeep_core::{
    BoxError, async_trait,
    host::{Http, HttpRequest, HttpResponse},
};
use wasm_bindgen::prelude::*;

use crate::{
    js::{AbortOnDrop, describe, to_json},
    runtime::settled,
};

#[wasm_bindgen]
extern "C" {
    pub type Transport;

    type Head;

    #[wasm_bindgen(method, getter)]
    fn status(this: &Head) -> u16;
    #[wasm_bindgen(method, getter, js_name = retryAfter)]
    fn retry_after(this: &Head) -> Option<String>;

    /// Resolves to a [`Head`], and goes on to fill `reply`. It copies `body` at once.
    #[wasm_bindgen(method, catch)]
    fn post(
        this: &Transport,
        url: &str,
        headers: &str,
        body: &[u8],
        signal: &JsValue,
        reply: RawBody,
    ) -> Result<JsValue, JsValue>;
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
    let HttpRequest { url, headers, body, .. } = request;
    let (abort, signal) = AbortOnDrop::new();
    let mut abort = SendWrapper::new(abort);
    let (sender, mut chunks) = mpsc::unbounded();
    let head = transport.post(&url, &to_json(&headers), &body, &signal, RawBody(sender));
    let head: Head = settled(head).await.map_err(|thrown| describe(&thrown))?.unchecked_into();

    let body = stream::poll_fn(move |context| {
        let chunk = ready!(chunks.poll_next_unpin(context));
        if chunk.is_none() {
            abort.disarm();
        }
        Poll::Ready(chunk)
    });
    Ok(HttpResponse::new(head.status(), body).retry_after(head.retry_after()))
}
