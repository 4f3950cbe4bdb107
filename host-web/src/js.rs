//! Errors, JSON and promises as they cross the boundary.

use futures_util::FutureExt;
use js_sys::Promise;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use turnkeep_core::json::text as to_json;
use turnkeep_core::{Error, ErrorKind, Result, json};
use wasm_bindgen::prelude::*;

use crate::runtime::start;

#[wasm_bindgen]
extern "C" {
    type Abortable;

    #[wasm_bindgen(method, getter)]
    fn signal(this: &Abortable) -> JsValue;
    #[wasm_bindgen(method)]
    fn end(this: &Abortable, aborts: bool);
}

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    fn abortable() -> Abortable;

    /// A `TurnkeepError`.
    fn error(kind: JsValue, message: &str) -> JsValue;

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
    fn from(Thrown(cause): Thrown) -> Self {
        error(to_js(&cause.kind()), cause.message())
    }
}

/// The `kind` of what was thrown, if it is one of ours.
pub fn kind(thrown: &JsValue) -> Option<ErrorKind> {
    json::read(to_json(&kind_of(thrown)?).as_bytes()).ok().filter(|kind| *kind != ErrorKind::Other)
}

/// One of our own values, for the TypeScript.
pub fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("these are small, and have no large numbers")
}

/// Reads a value that the TypeScript has made.
pub fn from_js<T: DeserializeOwned>(name: &str, value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value).map_err(|error| invalid(name, &describe(&error.into())))
}

/// Parses the argument called `name`.
pub fn from_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    json::read(text.as_bytes()).map_err(|error| invalid(name, &error.to_string()))
}

fn invalid(name: &str, error: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("invalid {name}: {error}"))
}

/// Parses a tool's output. The tool did its work, so a bad output must not read as a failure.
pub fn output(text: &str) -> Value {
    json::read(text.as_bytes())
        .unwrap_or_else(|error| format!("The tool ran, but its output was dropped: {error}").into())
}

/// [Starts](start) `work`, and gives the promise of its result.
pub fn promise<T: Into<JsValue>>(work: impl Future<Output = Result<T>> + 'static) -> Promise {
    start(Box::pin(work.map(|result| Ok(result.map_err(Thrown)?.into()))))
}

/// Turns Rust's way to cancel, a drop, into JavaScript's.
pub struct AbortOnDrop {
    abortable: Abortable,
    is_armed: bool,
}

impl AbortOnDrop {
    /// Also gives the `AbortSignal`.
    pub fn new() -> (Self, JsValue) {
        let abortable = abortable();
        let signal = abortable.signal();
        (Self { abortable, is_armed: true }, signal)
    }

    /// The work is over, so there is nothing to abort.
    pub fn disarm(&mut self) {
        self.is_armed = false;
    }
}

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.abortable.end(self.is_armed);
    }
}
