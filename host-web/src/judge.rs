//! A decision model that is a JavaScript function.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use js_sys::Function;
use serde::Serialize;
use serde_json::{Map, Value};
use turnkeep_core::{
    Answer, Answers, BoxError, DecisionModel, DecisionRequest, Line, Question, Result, async_trait,
};
use wasm_bindgen::JsValue;

use crate::{
    callback::{callback, text},
    js,
};

pub fn custom(function: Function) -> Arc<dyn DecisionModel> {
    Arc::new(Custom(callback(function, answers)))
}

struct Custom<F>(F);

/// The `DecisionRequest` of `ts/judge.ts`.
#[derive(Serialize)]
struct Request {
    lines: Vec<Line>,
    text: String,
    questions: BTreeMap<String, Question>,
}

#[async_trait]
impl<F> DecisionModel for Custom<F>
where
    F: Fn(Request) -> BoxFuture<'static, Result<Answers, BoxError>> + Send + Sync,
{
    fn model_id(&self) -> &str {
        "custom"
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        let DecisionRequest { conversation, questions, .. } = request;
        let (lines, text) = (conversation.turns().to_vec(), conversation.render());
        (self.0)(Request { lines, text, questions }).await
    }
}

/// An answer that cannot be read is left out, so that only its own question is unsure.
fn answers(json: JsValue) -> Result<Answers> {
    let mut answers = Answers::new();
    for (id, answer) in js::from_json::<Map<String, Value>>("answers", &text(json)?)? {
        match Answer::try_from(answer) {
            Ok(answer) => drop(answers.insert(id, answer)),
            Err(error) => tracing::warn!(id, error, "the judge's answer was ignored"),
        }
    }
    Ok(answers)
}
