//! The live view. `ts/view.ts` makes snapshots of it.

use js_sys::Promise;
use turnkeep_core::view::View;
use wasm_bindgen::prelude::*;

use crate::js::{promise, to_json};

/// A [`View`]. Its methods never call the application, so `&mut self` is safe here.
#[wasm_bindgen]
pub struct RawView(pub(crate) View);

#[wasm_bindgen]
impl RawView {
    #[wasm_bindgen(unchecked_return_type = "Promise<void> | undefined")]
    pub fn changed(&self) -> Option<Promise> {
        let change = self.0.changed()?;
        Some(promise(async {
            change.await;
            Ok(JsValue::UNDEFINED)
        }))
    }

    pub fn update(&mut self) -> String {
        to_json(&self.0.update())
    }
}
