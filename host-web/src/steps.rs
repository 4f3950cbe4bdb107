//! Turns and step streams.

use std::{
    mem,
    task::{Context, Poll},
};

use futures_util::{Stream, StreamExt, stream::LocalBoxStream};
use js_sys::{Array, Function, Promise};
use turnkeep_core::{Result, Step, StepKind, Turn, TurnHandle};
use wasm_bindgen::prelude::*;

use crate::{
    js::{Thrown, promise, to_json},
    runtime::waker,
};

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    #[wasm_bindgen(js_name = addText)]
    fn add_text(steps: &Array, turn: f64, index: f64, text: &str);
    #[wasm_bindgen(js_name = addJson)]
    fn add_json(steps: &Array, json: &str, text: Option<&str>);
}

/// A [`Turn`].
#[wasm_bindgen]
pub struct RawTurn {
    handle: TurnHandle,
    steps: Option<RawSteps>,
}

impl RawTurn {
    pub fn new(turn: Turn) -> Self {
        Self { handle: turn.handle(), steps: Some(RawSteps::new(turn)) }
    }
}

#[wasm_bindgen]
impl RawTurn {
    /// Can be called once.
    #[wasm_bindgen(unchecked_return_type = "RawSteps")]
    pub fn steps(&mut self) -> Option<RawSteps> {
        self.steps.take()
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<string>")]
    pub fn result(&self) -> Promise {
        let handle = self.handle.clone();
        promise(async move { Ok(to_json(&handle.result().await)) })
    }

    pub fn cancel(&self) {
        self.handle.cancel();
    }
}

/// A stream of steps, for one reader. JavaScript polls it, which costs far less than a task and a
/// promise of Rust's for each piece of text.
#[wasm_bindgen]
pub struct RawSteps(LocalBoxStream<'static, Result<Step>>);

impl RawSteps {
    pub fn new(steps: impl Stream<Item = Result<Step>> + 'static) -> Self {
        Self(steps.boxed_local())
    }
}

#[wasm_bindgen]
impl RawSteps {
    /// Adds the steps that are ready to `steps`, and says whether they were the last. `wake` is
    /// called when there are more.
    pub fn take(&mut self, steps: &Array, wake: Function) -> Result<bool, Thrown> {
        let waker = waker(wake);
        while let Poll::Ready(step) = self.0.poll_next_unpin(&mut Context::from_waker(&waker)) {
            let Some(mut step) = step.transpose()? else { return Ok(true) };
            match &mut step.kind {
                // Nearly every step is one, and JSON would cost more than the rest of its way.
                StepKind::Text { text, .. } => {
                    add_text(steps, step.turn as f64, step.index as f64, text)
                }
                // The whole answer need not be escaped and parsed either.
                StepKind::TurnEnd(end) => {
                    let text = mem::take(&mut end.text);
                    add_json(steps, &to_json(&step), Some(&text))
                }
                _ => add_json(steps, &to_json(&step), None),
            }
        }
        Ok(false)
    }
}
