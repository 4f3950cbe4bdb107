//! Turns and step streams.

use std::{cell::RefCell, future::poll_fn, rc::Rc};

use futures_util::{
    Stream, StreamExt,
    stream::{AbortHandle, LocalBoxStream, abortable},
};
use js_sys::Promise;
use serde::Serialize;
use turnkeep_core::{Error, Result, Step, Turn, TurnHandle};
use wasm_bindgen::prelude::*;

use crate::js::{promise, to_json};

/// Steps that are ready together cross together, since a crossing costs more than a step.
const MAX_BATCH: usize = 256;

/// A [`Turn`].
#[wasm_bindgen]
pub struct RawTurn {
    handle: TurnHandle,
    steps: RawSteps,
}

impl RawTurn {
    pub fn new(turn: Turn) -> Self {
        Self { handle: turn.handle(), steps: RawSteps::new(turn) }
    }
}

#[wasm_bindgen]
impl RawTurn {
    pub fn steps(&self) -> RawSteps {
        self.steps.clone()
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

/// A stream of steps, for one reader.
#[wasm_bindgen]
#[derive(Clone)]
pub struct RawSteps {
    batches: Rc<RefCell<LocalBoxStream<'static, Vec<Result<Step>>>>>,
    abort: AbortHandle,
}

#[derive(Default, Serialize)]
struct Batch {
    steps: Vec<Step>,
    /// Ends the stream, after these steps.
    error: Option<Error>,
}

impl RawSteps {
    pub fn new(steps: impl Stream<Item = Result<Step>> + 'static) -> Self {
        let (batches, abort) = abortable(steps.ready_chunks(MAX_BATCH));
        Self { batches: Rc::new(RefCell::new(batches.boxed_local())), abort }
    }
}

#[wasm_bindgen]
impl RawSteps {
    /// The JSON of the next batch, or nothing at the end.
    #[wasm_bindgen(unchecked_return_type = "Promise<string | undefined>")]
    pub fn next(&self) -> Promise {
        let batches = self.batches.clone();
        promise(async move {
            let items = poll_fn(|context| batches.borrow_mut().poll_next_unpin(context)).await;
            Ok(items.map(|items| {
                let mut batch = Batch::default();
                for item in items {
                    match item {
                        Ok(step) => batch.steps.push(step),
                        Err(error) => batch.error = Some(error),
                    }
                }
                to_json(&batch)
            }))
        })
    }

    /// Ends the stream, also for a `next` that is waiting, and frees what it has buffered.
    pub fn close(&self) {
        self.abort.abort();
        *self.batches.borrow_mut() = futures_util::stream::empty().boxed_local();
    }
}
