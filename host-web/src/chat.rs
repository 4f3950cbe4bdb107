//! The conversation's methods. `ts/chat.ts` documents them.

use futures_util::TryFutureExt;
use js_sys::{Function, Promise};
use serde::Deserialize;
use turnkeep_core::{
    Agent, AnswerOptions, Content, IfBusy, Result, SendOptions, Verdict, salvage, sharing,
    view::View,
};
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sending {
    if_busy: Option<IfBusy>,
    id: Option<String>,
    after: Option<u64>,
    replace: Option<u64>,
}

/// `{ output }`, as JSON text, or `{ error }`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Settlement {
    Output(String),
    Error(String),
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
    /// Without `content`, the message that `options` replaces is sent again.
    pub fn send(
        &self,
        content: Option<String>,
        options: &str,
        response_schema: Option<String>,
        parse_answer: Option<Function>,
    ) -> Result<RawTurn, Thrown> {
        let read = || {
            let Sending { if_busy, id, after, replace } = from_json("option", options)?;
            let mut options = SendOptions::from(if_busy.unwrap_or_default());
            options = id.into_iter().fold(options, SendOptions::id);
            options = after.into_iter().fold(options, SendOptions::after);
            options = replace.into_iter().fold(options, SendOptions::replace);
            if let Some((schema, parse)) = response_schema.zip(parse_answer) {
                options = options.response_schema(from_json("`responseSchema`", &schema)?);
                options = options.response_parser(tools::parser(parse));
            }
            let content = content.map(|json| from_json::<Content>("message", &json)).transpose()?;
            Result::<_>::Ok((content, replace, options))
        };
        Ok(RawTurn::new(match read().inspect_err(|_| self.supersede())? {
            (Some(content), _, options) => self.agent.chat_with(content, options)?,
            (None, turn, options) => self.agent.regenerate(turn.unwrap_or_default(), options)?,
        }))
    }

    pub fn answer(
        &self,
        id: &str,
        refusal: Option<String>,
        by: Option<String>,
        role: Option<String>,
    ) -> Result<RawTurn, Thrown> {
        let options = by.into_iter().fold(AnswerOptions::new(), AnswerOptions::by);
        let options = role.into_iter().fold(options, AnswerOptions::r#as);
        Ok(RawTurn::new(self.agent.answer(
            id,
            refusal.map_or(Verdict::Allow, Verdict::Refuse),
            options,
        )?))
    }

    pub fn resume(&self) -> Result<Option<RawTurn>, Thrown> {
        Ok(self.agent.resume()?.map(RawTurn::new))
    }

    pub fn pending(&self) -> String {
        to_json(&self.agent.pending())
    }

    pub fn adopt(&self) -> Result<(), Thrown> {
        Ok(sharing::adopt(&self.agent)?)
    }

    pub fn deliver(&self, number: f64, age_ms: f64, body: &str) -> Result<Option<RawTurn>, Thrown> {
        Ok(sharing::deliver(&self.agent, number as u64, age_ms as u64, body)?.map(RawTurn::new))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn saved(&self) -> Promise {
        self.finished(async |agent| sharing::saved(&agent).await)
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
    #[wasm_bindgen(unchecked_return_type = "[unknown?, unknown?]")]
    pub fn overrides(&self) -> JsValue {
        js::to_js(&salvage::overrides(&self.agent))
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
        self.promise(async |agent| agent.try_compact().await)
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

    #[wasm_bindgen(js_name = showVersion, unchecked_return_type = "Promise<void>")]
    pub fn show_version(&self, turn: String) -> Promise {
        self.finished(async move |agent| agent.show_version(from_json("turn", &turn)?).await)
    }

    #[wasm_bindgen(js_name = forkBytes)]
    pub fn fork_bytes(&self) -> Result<Vec<u8>, Thrown> {
        Ok(salvage::fork_bytes(&self.agent)?)
    }

    pub fn unsettled(&self) -> String {
        to_json(&self.agent.unsettled())
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn settle(&self, id: String, outcome: JsValue) -> Promise {
        self.finished(async move |agent| {
            let outcome = match js::from_js("outcome", outcome)? {
                Settlement::Output(json) => Ok(from_json("outcome", &json)?),
                Settlement::Error(reason) => Err(reason),
            };
            agent.settle(&id, outcome).await
        })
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
