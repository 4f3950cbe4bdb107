//! The application's functions, as core's callbacks.

use futures_util::future::BoxFuture;
use js_sys::Function;
use send_wrapper::SendWrapper;
use serde::{Deserialize, Serialize};
use turnkeep_core::{BoxError, Error, Result, Verdict};
use wasm_bindgen::prelude::*;

use crate::{
    js::{self, AbortOnDrop},
    runtime::{Outcome, settled},
};

/// Core's form of `function`. `read` makes sense of what it resolves to, and its signal
/// aborts when core stops waiting.
pub fn callback<A: Serialize, R: 'static>(
    function: Function,
    read: fn(JsValue) -> Result<R>,
) -> impl Fn(A) -> BoxFuture<'static, Result<R, BoxError>> + Send + Sync {
    let function = SendWrapper::new(function);
    move |argument| {
        let (function, argument) = (function.clone(), js::to_json(&argument));
        Box::pin(SendWrapper::new(async move {
            let (mut abort, signal) = AbortOnDrop::new();
            let answer = answer(function.call2(&JsValue::NULL, &argument.into(), &signal)).await;
            abort.disarm();
            Ok(read(answer?)?)
        }))
    }
}

/// Awaits what an async function returned.
pub async fn answer(returned: Outcome) -> Result<JsValue, BoxError> {
    settled(returned).await.map_err(error)
}

/// Keeps the `kind` of what was thrown, by which a tool can say that it was `interrupted`.
fn error(thrown: JsValue) -> BoxError {
    match js::kind(&thrown) {
        Some(kind) => Error::new(kind, js::describe(&thrown)).into(),
        None => js::describe(&thrown).into(),
    }
}

pub fn text(answer: JsValue) -> Result<String> {
    js::from_js("answer", answer)
}

pub fn nothing(_: JsValue) -> Result<()> {
    Ok(())
}

/// `'allow'` or `{ refuse }`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reply {
    Allow,
    Refuse(String),
}

pub fn verdict(answer: JsValue) -> Result<Verdict> {
    Ok(match js::from_js("verdict", answer)? {
        Reply::Allow => Verdict::Allow,
        Reply::Refuse(reason) => Verdict::Refuse(reason),
    })
}
