//! The conversation's methods. `ts/chat.ts` documents them.

use futures_util::TryFutureExt;
use js_sys::{Function, Promise};
use turnkeep_core::{Agent, Content, IfBusy, Result, SendOptions, salvage, view::View};
use wasm_bindgen::prelude::*;

use crate::{
    js::{self, Thrown, from_json, to_json},
    state::RawState,
    steps::{RawSteps, RawTurn},
    tools,
    view::RawView,
};

/// An [`Agent`]. No method takes `&mut self`, so any of them may be called from inside another.
#[wasm_bindgen]
pub struct RawChat {
    agent: Agent,
    compacts_at: Option<u64>,
}

impl RawChat {
    pub fn new(agent: Agent, compacts_at: Option<u64>) -> Self {
        Self { agent, compacts_at }
    }

    fn promise<T: Into<JsValue>>(
        &self,
        work: impl AsyncFnOnce(Agent) -> Result<T> + 'static,
    ) -> Promise {
        js::promise(work(self.agent.clone()))
    }

    fn finished(&self, work: impl AsyncFnOnce(Agent) -> Result<()> + 'static) -> Promise {
        js::promise(work(self.agent.clone()).map_ok(|()| JsValue::UNDEFINED))
    }
}

#[wasm_bindgen]
impl RawChat {
    pub fn send(
        &self,
        content: &str,
        if_busy: &str,
        response_schema: Option<String>,
        parse_answer: Option<Function>,
    ) -> Result<RawTurn, Thrown> {
        let read = || {
            let if_busy: Option<IfBusy> = from_json("`ifBusy`", if_busy)?;
            let mut options = SendOptions::from(if_busy.unwrap_or_default());
            if let Some((schema, parse)) = response_schema.zip(parse_answer) {
                options = options.response_schema(from_json("`responseSchema`", &schema)?);
                options = options.response_parser(tools::parser(parse));
            }
            Result::<_>::Ok((from_json::<Content>("message", content)?, options))
        };
        let (content, options) = read().inspect_err(|_| self.supersede())?;
        Ok(RawTurn::new(self.agent.chat_with(content, options)?))
    }

    pub fn supersede(&self) {
        self.agent.supersede();
    }

    #[wasm_bindgen(js_name = sendTrigger, unchecked_return_type = "Promise<void>")]
    pub fn send_trigger(&self, text: String) -> Promise {
        self.finished(async move |agent| agent.send_trigger(text).await)
    }

    #[wasm_bindgen(js_name = subscribeSteps)]
    pub fn subscribe_steps(&self) -> RawSteps {
        RawSteps::new(self.agent.subscribe_steps())
    }

    #[wasm_bindgen(js_name = isIdle)]
    pub fn is_idle(&self) -> bool {
        self.agent.is_idle()
    }

    #[wasm_bindgen(js_name = waitForIdle, unchecked_return_type = "Promise<void>")]
    pub fn wait_for_idle(&self) -> Promise {
        self.finished(async |agent| agent.wait_for_idle().await)
    }

    #[wasm_bindgen(js_name = cancelTurn)]
    pub fn cancel_turn(&self) {
        self.agent.cancel_turn();
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn shutdown(&self) -> Promise {
        self.finished(async |agent| agent.shutdown().await)
    }

    #[wasm_bindgen(js_name = conversationId)]
    pub fn conversation_id(&self) -> String {
        self.agent.conversation_id().into()
    }

    pub fn transcript(&self) -> String {
        to_json(&self.agent.transcript())
    }

    pub fn view(&self) -> RawView {
        View::new(&self.agent).into()
    }

    pub fn usage(&self) -> String {
        to_json(&self.agent.usage())
    }

    #[wasm_bindgen(js_name = compactsAt)]
    pub fn compacts_at(&self) -> Option<f64> {
        self.compacts_at.map(|tokens| tokens as f64)
    }

    pub fn state(&self) -> RawState {
        self.agent.state().into()
    }

    pub fn stage(&self) -> Option<String> {
        self.agent.stage().map(Into::into)
    }

    /// For the functions of [`crate::salvage`].
    #[wasm_bindgen(js_name = bytesAddress)]
    pub fn bytes_address(&self) -> usize {
        salvage::bytes_address(&self.agent) as usize
    }

    #[wasm_bindgen(js_name = historyBytes, unchecked_return_type = "Uint8Array<ArrayBuffer>")]
    pub fn history_bytes(&self) -> Result<Vec<u8>, Thrown> {
        Ok(self.agent.history_bytes()?)
    }

    /// The next turn's, as `[model, thinking]`.
    pub fn overrides(&self) -> String {
        to_json(&salvage::overrides(&self.agent))
    }

    #[wasm_bindgen(js_name = setHistoryBytes)]
    pub fn set_history_bytes(&self, bytes: &[u8]) -> Result<(), Thrown> {
        Ok(self.agent.set_history_bytes(bytes)?)
    }

    #[wasm_bindgen(js_name = clearHistory)]
    pub fn clear_history(&self) -> Result<(), Thrown> {
        Ok(self.agent.clear_history()?)
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<boolean>")]
    pub fn compact(&self) -> Promise {
        self.promise(async |agent| agent.compact().await)
    }

    #[wasm_bindgen(js_name = setThinkingOverride)]
    pub fn set_thinking_override(&self, level: &str) -> Result<(), Thrown> {
        Ok(self.agent.set_thinking_override(from_json("thinking level", level)?)?)
    }

    #[wasm_bindgen(js_name = setModelOverride)]
    pub fn set_model_override(&self, model: &str) -> Result<(), Thrown> {
        Ok(self.agent.set_model_override(from_json("model", model)?)?)
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn rewind(&self, turn: String) -> Promise {
        self.finished(async move |agent| agent.rewind(from_json("turn", &turn)?).await)
    }

    #[wasm_bindgen(js_name = forkBytes)]
    pub fn fork_bytes(&self) -> Result<Vec<u8>, Thrown> {
        Ok(salvage::fork_bytes(&self.agent)?)
    }

    pub fn unsettled(&self) -> String {
        to_json(&self.agent.unsettled())
    }

    /// `outcome` is `{"Ok": output}` or `{"Err": reason}`.
    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn settle(&self, id: String, outcome: String) -> Promise {
        self.finished(async move |agent| agent.settle(&id, from_json("outcome", &outcome)?).await)
    }
}

#[wasm_bindgen(js_name = readTranscript)]
pub fn read_transcript(bytes: &[u8]) -> Result<String, Thrown> {
    Ok(to_json(&turnkeep_core::read_transcript(bytes)?))
}

#[wasm_bindgen(js_name = exportHistory, unchecked_return_type = "Uint8Array<ArrayBuffer>")]
pub fn export_history(bytes: &[u8]) -> Result<Vec<u8>, Thrown> {
    Ok(turnkeep_core::export_history(bytes)?)
}
