//! The state's methods. `ts/state.ts` documents them.

use turnkeep_core::State;
use wasm_bindgen::prelude::*;

use crate::js::{Thrown, from_json, to_json};

/// A [`State`].
#[wasm_bindgen]
pub struct RawState(pub(crate) State);

impl From<State> for RawState {
    fn from(state: State) -> Self {
        Self(state)
    }
}

#[wasm_bindgen]
impl RawState {
    /// One that belongs to no conversation.
    pub fn empty() -> Self {
        Self(State::new())
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.0.value(key).as_ref().map(to_json)
    }

    pub fn set(&self, key: &str, value: &str) -> Result<(), Thrown> {
        Ok(self.0.set_value(key, from_json("state value", value)?)?)
    }

    pub fn snapshot(&self) -> String {
        to_json(&self.0.snapshot())
    }
}
