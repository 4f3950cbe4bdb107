//! The application's functions, as core's callbacks.

use futures_util::future::BoxFuture;
use js_sys::Function;
use send_wrapper::SendWrapper;
use serde::Serialize;
use turnkeep_core::{BoxError, Error, Verdict};
use wasm_bindgen::prelude::*;

use crate::{
    js::{self, AbortOnDrop},
    runtime::{Outcome, settled},
};

/// Core's form of `function`. `read` makes sense of the text that it resolves to, and its signal
/// aborts when core stops waiting.
pub fn callback<A: Serialize, R: 'static>(
    function: Function,
    read: fn(String) -> R,
) -> impl Fn(A) -> BoxFuture<'static, Result<R, BoxError>> + Send + Sync {
    let function = SendWrapper::new(function);
    move |argument| {
        let (function, argument) = (function.clone(), js::to_json(&argument));
        Box::pin(SendWrapper::new(async move {
            let (mut abort, signal) = AbortOnDrop::new();
            let answer = text(function.call2(&JsValue::NULL, &argument.into(), &signal)).await;
            abort.disarm();
            answer.map(read)
        }))
    }
}

/// Awaits what an async function returned. Nothing counts as an empty text.
pub async fn text(returned: Outcome) -> Result<String, BoxError> {
    Ok(settled(returned).await.map_err(error)?.as_string().unwrap_or_default())
}

/// Keeps the `kind` of what was thrown, by which a tool can say that it was `interrupted`.
fn error(thrown: JsValue) -> BoxError {
    match js::kind(&thrown) {
        Some(kind) => Error::new(kind, js::describe(&thrown)).into(),
        None => js::describe(&thrown).into(),
    }
}

/// Reads `allow`, or else the reason for a refusal after `refuse:`.
pub fn verdict(answer: String) -> Verdict {
    match answer.as_str() {
        "allow" => Verdict::Allow,
        refusal => Verdict::refuse(refusal.strip_prefix("refuse:").unwrap_or(refusal)),
    }
}
