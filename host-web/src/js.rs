//! Errors, JSON and promises as they cross the boundary.

use futures_util::{FutureExt, future::LocalBoxFuture};
use js_sys::Promise;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use turnkeep_core::json::text as to_json;
use turnkeep_core::{
    Error, ErrorKind, Result,
    json::{self, Misfit},
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use web_sys::{AbortController, AbortSignal};

#[wasm_bindgen(raw_module = "../error.js")]
extern "C" {
    type TurnkeepError;

    #[wasm_bindgen(constructor)]
    fn new(kind: &str, message: &str) -> TurnkeepError;

    /// The message of anything that was thrown.
    pub fn describe(thrown: &JsValue) -> String;

    #[wasm_bindgen(js_name = kindOf)]
    fn kind_of(thrown: &JsValue) -> Option<String>;
}

/// An error on its way to JavaScript, where it is a `TurnkeepError`.
pub struct Thrown(Error);

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        TurnkeepError::new(to_json(&error.kind()).trim_matches('"'), error.message()).into()
    }
}

/// The `kind` of what was thrown, if it is one of ours.
pub fn kind(thrown: &JsValue) -> Option<ErrorKind> {
    json::read(to_json(&kind_of(thrown)?).as_bytes()).ok()
}

/// Parses the argument called `name`.
pub fn from_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    json::read(text.as_bytes()).map_err(|misfit| invalid(name, &misfit))
}

fn invalid(name: &str, misfit: &Misfit) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("invalid {name}: {misfit}"))
}

/// Parses a tool's output. The tool did its work, so a bad output must not read as a failure.
pub fn output(text: &str) -> Value {
    json::read(text.as_bytes()).unwrap_or_else(|misfit| {
        format!("The tool ran, but its output was dropped: {misfit}").into()
    })
}

/// Starts `work` at once, as an async function of JavaScript does. A Rust future would wait for a
/// microtask, and a `send` on the next line would overtake a `rewind` or a `close`.
pub fn promise<T: Into<JsValue>>(work: impl Future<Output = Result<T>> + 'static) -> Promise {
    start(Box::pin(work.map(|result| Ok(result.map_err(Thrown)?.into()))))
}

fn start(mut work: LocalBoxFuture<'static, Result<JsValue, JsValue>>) -> Promise {
    match (&mut work).now_or_never() {
        Some(Ok(value)) => Promise::resolve::<JsValue>(&value),
        Some(Err(error)) => Promise::reject(&error),
        None => future_to_promise(work),
    }
}

/// Turns Rust's way to cancel, a drop, into JavaScript's.
pub struct AbortOnDrop(Option<AbortController>);

impl AbortOnDrop {
    pub fn new() -> (Self, AbortSignal) {
        let controller = AbortController::new().expect("its constructor does not throw");
        let signal = controller.signal();
        (Self(Some(controller)), signal)
    }

    /// The work is over, so there is nothing to abort.
    pub fn disarm(&mut self) {
        self.0 = None;
    }
}

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}
