//! The live view. `ts/view.ts` makes snapshots of it.

use std::task::Context;

use futures_util::{FutureExt, future::LocalBoxFuture};
use js_sys::Function;
use turnkeep_core::view::View;
use wasm_bindgen::prelude::*;

use crate::{js::to_json, runtime::waker};

/// A [`View`]. Its methods never call the application, so `&mut self` is safe here.
#[wasm_bindgen]
pub struct RawView {
    view: View,
    change: Option<LocalBoxFuture<'static, ()>>,
}

impl From<View> for RawView {
    fn from(view: View) -> Self {
        Self { view, change: None }
    }
}

#[wasm_bindgen]
impl RawView {
    /// `wake` is called at the next change.
    pub fn update(&mut self, wake: Function) -> String {
        // Dropped any later, a listener that has fired would pass that on to the new one.
        self.change = None;
        self.change = self.view.changed().map(FutureExt::boxed_local);
        if let Some(change) = &mut self.change {
            let _ = change.poll_unpin(&mut Context::from_waker(&waker(wake)));
        }
        to_json(&self.view.update())
    }
}
