//! Errors, JSON and promises as they cross the boundary.

use futures_util::FutureExt;
use js_sys::Promise;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use turnkeep_core::{Error, ErrorKind, Result};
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
    serde_json::from_str(&to_json(&kind_of(thrown)?)).ok()
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("core's types have string keys")
}

/// Parses the argument called `name`.
pub fn from_json<T: DeserializeOwned>(name: &str, json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        Error::new(ErrorKind::InvalidInput, format!("invalid {name}: {}", cause(&error)))
    })
}

/// Parses a tool's output. The tool did its work, so a bad output must not read as a failure.
pub fn output(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| {
        format!("The tool ran, but its output was dropped: {}", cause(&error)).into()
    })
}

/// The parser's message without its position, since the application never saw the JSON text.
pub fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
}

/// Starts `work` at once, as an async function of JavaScript does. A Rust future would wait for a
/// microtask, and a `send` on the next line would overtake a `rewind` or a `close`.
pub fn promise<T: Into<JsValue>>(work: impl Future<Output = Result<T>> + 'static) -> Promise {
    let mut work = Box::pin(async { Ok(work.await.map_err(Thrown)?.into()) });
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
