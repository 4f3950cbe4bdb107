//! Turns and step streams.

use std::{
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

use futures_util::{Stream, StreamExt, stream::LocalBoxStream};
use js_sys::{Function, Promise};
use send_wrapper::SendWrapper;
use serde::Serialize;
use turnkeep_core::{Error, Result, Step, Turn, TurnHandle};
use wasm_bindgen::prelude::*;

use crate::js::{promise, to_json};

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

/// The `Batch` of `ts/steps.ts`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    steps: Vec<Step>,
    is_last: bool,
    error: Option<Error>,
}

impl RawSteps {
    pub fn new(steps: impl Stream<Item = Result<Step>> + 'static) -> Self {
        Self(steps.boxed_local())
    }
}

#[wasm_bindgen]
impl RawSteps {
    /// The JSON of the steps that are ready. `wake` is called when there are more.
    pub fn take(&mut self, wake: Function) -> String {
        let waker = Waker::from(Arc::new(Notify(SendWrapper::new(wake))));
        let mut batch = Batch::default();
        while !batch.is_last {
            match self.0.poll_next_unpin(&mut Context::from_waker(&waker)) {
                Poll::Ready(Some(Ok(step))) => batch.steps.push(step),
                Poll::Ready(last) => {
                    (batch.is_last, batch.error) = (true, last.and_then(Result::err))
                }
                Poll::Pending => break,
            }
        }
        to_json(&batch)
    }
}

/// Core may wake it under a lock, which is safe: the function only schedules work.
struct Notify(SendWrapper<Function>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        let _ = self.0.call0(&JsValue::NULL);
    }
}
