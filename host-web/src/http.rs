//! Streaming HTTP over `fetch`.

use futures_util::{TryStreamExt, stream};
use gloo_net::http::{Request, Response};
use js_sys::Uint8Array;
use send_wrapper::SendWrapper;
use turnkeep_core::{
    BoxError, async_trait,
    host::{Http, HttpRequest, HttpResponse},
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamDefaultReader, ReadableStreamReadResult, RequestRedirect};

use crate::js::{AbortOnDrop, describe};

#[wasm_bindgen]
extern "C" {
    /// Sends a request, as `ts/transport.ts` does. gloo-net's own `send` knows only the global
    /// `fetch`, and panics if a patched one rejects with something that is not an `Error`.
    pub type Transport;

    #[wasm_bindgen(method, catch)]
    async fn send(this: &Transport, request: &web_sys::Request) -> Result<JsValue, JsValue>;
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
    let mut builder =
        Request::post(&request.url).redirect(RequestRedirect::Manual).abort_signal(Some(&signal));
    for (name, value) in &request.headers {
        builder = builder.header(name, value);
    }
    let body = Uint8Array::from(request.body.as_slice());
    let request = builder.body(body).map_err(|error| error.to_string())?.into();

    let response = transport.send(&request).await.map_err(failure)?;
    let response = Response::from(response.unchecked_into::<web_sys::Response>());
    let status = match response.status() {
        // A browser hides the status of a redirect that it does not follow.
        0 => 302,
        status => status,
    };
    let Some(stream) = response.body() else {
        return Ok(HttpResponse::new(status, stream::empty()));
    };
    let reader = ReadableStreamDefaultReader::new(&stream).map_err(failure)?;
    let chunks = stream::try_unfold(Body { reader, abort, _request: request }, Body::read);
    Ok(HttpResponse::new(status, SendWrapper::new(chunks.map_err(failure))))
}

struct Body {
    reader: ReadableStreamDefaultReader,
    abort: AbortOnDrop,
    /// Node loses the way from a signal to its socket once the request has been collected.
    _request: web_sys::Request,
}

impl Body {
    async fn read(mut self) -> Result<Option<(Vec<u8>, Self)>, JsValue> {
        let read = JsFuture::from(self.reader.read()).await?;
        let read: ReadableStreamReadResult = read.unchecked_into();
        if read.get_done() == Some(true) {
            self.abort.disarm();
            return Ok(None);
        }
        let chunk = read.get_value().dyn_into::<Uint8Array>();
        let chunk = chunk.map_err(|_| "the response body is not a stream of bytes")?;
        Ok(Some((chunk.to_vec(), self)))
    }
}

fn failure(thrown: JsValue) -> BoxError {
    describe(&thrown).into()
}
