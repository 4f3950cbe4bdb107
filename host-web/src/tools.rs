//! Tools whose functions are JavaScript.

use std::pin::pin;

use futures_util::future::{Either, select};
use js_sys::Function;
use send_wrapper::SendWrapper;
use serde_json::Value;
use turnkeep_core::{BoxError, Result, Tool, ToolContext, backend::Callback, spec::ToolSpec};
use wasm_bindgen::prelude::*;

use crate::{
    callback::{self, callback},
    js::{self, AbortOnDrop, Thrown},
};

#[wasm_bindgen]
extern "C" {
    /// What `ts/bind-tool.ts` makes of one tool.
    pub type ToolFunctions;

    #[wasm_bindgen(method, getter)]
    fn run(this: &ToolFunctions) -> Function;
    #[wasm_bindgen(method, getter)]
    fn parse(this: &ToolFunctions) -> Function;
    #[wasm_bindgen(method, getter, js_name = describe)]
    fn title(this: &ToolFunctions) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = asksByDefault)]
    fn asks_by_default(this: &ToolFunctions) -> bool;
}

pub fn tool(name: &str, spec: &ToolSpec, functions: ToolFunctions) -> Result<Tool> {
    let function = SendWrapper::new(functions.run());
    let tool = spec.tool(name, move |args, context| {
        SendWrapper::new(run(Function::clone(&function), args, context))
    })?;
    let title = functions.title().map(|function| callback(function, callback::text));
    let tool = title.into_iter().fold(tool, Tool::describe);
    let tool = if functions.asks_by_default() { tool.ask_by_default() } else { tool };
    Ok(tool.parser(parser(functions.parse())))
}

/// Core's form of the `parse` of `ts/schemas/parser.ts`.
pub fn parser(parse: Function) -> Callback<Value, Value> {
    Callback::new(callback(parse, |form| js::from_json("parsed value", &callback::text(form)?)))
}

async fn run(function: Function, args: Value, context: ToolContext) -> Result<Value, BoxError> {
    let (mut abort, signal) = AbortOnDrop::new();
    let (args, raw) = (js::to_json(&args).into(), RawToolContext(context.clone()).into());
    let output = pin!(callback::answer(function.call3(&JsValue::NULL, &args, &signal, &raw)));
    let output = match select(output, pin!(context.signal().cancelled())).await {
        Either::Left((output, _)) => {
            abort.disarm();
            output
        }
        // The tool is told, and may still finish: core then logs what it really did.
        Either::Right(((), output)) => {
            drop(abort);
            output.await
        }
    };
    Ok(js::output(&callback::text(output?)?))
}

/// A [`ToolContext`].
#[wasm_bindgen]
pub struct RawToolContext(ToolContext);

#[wasm_bindgen]
impl RawToolContext {
    #[wasm_bindgen(js_name = callId)]
    pub fn call_id(&self) -> String {
        self.0.call_id().into()
    }

    #[wasm_bindgen(js_name = idempotencyKey)]
    pub fn idempotency_key(&self) -> String {
        self.0.idempotency_key().into()
    }

    pub fn progress(&self, progress: String) {
        self.0.progress(progress);
    }

    pub fn diff(&self, diff: &str) -> Result<(), Thrown> {
        self.0.diff(js::from_json("diff", diff)?);
        Ok(())
    }

    pub fn attach(&self, media: &str) -> Result<(), Thrown> {
        self.0.attach(js::from_json("attachment", media)?);
        Ok(())
    }
}
