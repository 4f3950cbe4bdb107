//! Decisions on their own. `ts/decisions.ts` documents the methods.

use std::collections::BTreeSet;

use js_sys::Promise;
use serde::{Deserialize, Serialize};
use turnkeep_core::{Conversation, DecisionScope, Decisions, Error, Judgement, Line, Result};
use wasm_bindgen::prelude::*;

use crate::{
    config::{Setup, configure, host},
    js::{self, Thrown, from_json, to_json},
    state::RawState,
};

/// The decisions that a conversation with these options would have, on their own.
#[wasm_bindgen(js_name = openDecisions)]
pub fn open_decisions(spec: &str, setup: &Setup) -> Result<RawDecisions, Thrown> {
    let config = configure(spec, setup)?;
    config.check()?;
    Ok(RawDecisions(config.hosted_decisions(&host(setup))?))
}

/// A [`Decisions`].
#[wasm_bindgen]
pub struct RawDecisions(Decisions);

#[wasm_bindgen]
impl RawDecisions {
    #[wasm_bindgen(unchecked_return_type = "Promise<string>")]
    pub fn ask(&self, ids: &str, lines: &str, state: &RawState) -> Result<Promise, Thrown> {
        let ids: BTreeSet<String> = from_json("`ids`", ids)?;
        let conversation = Conversation::from_turns(from_json::<Vec<Line>>("`lines`", lines)?);
        let (decisions, state) = (self.0.clone(), state.0.clone());
        Ok(js::promise(async move {
            let round = decisions.ask(&ids, &conversation, &state).await;
            Ok(to_json(&Round {
                asked: round.asked,
                reused: round.reused,
                answers: round.answers,
                latency_ms: round.latency.as_millis() as u64,
                error: round.error,
            }))
        }))
    }

    pub fn answer(&self, id: &str, state: &RawState) -> Option<String> {
        self.0.answer(id, &state.0).as_ref().map(to_json)
    }

    pub fn governing(&self, scope: &str) -> Result<String, Thrown> {
        Ok(to_json(&self.0.governing(&parse_scope(scope)?)))
    }

    pub fn select(&self, scope: &str) -> Result<String, Thrown> {
        Ok(to_json(&self.0.select(&parse_scope(scope)?)))
    }

    #[wasm_bindgen(js_name = historyLen)]
    pub fn history_len(&self) -> usize {
        self.0.history_len()
    }

    #[wasm_bindgen(js_name = modelId)]
    pub fn model_id(&self) -> String {
        self.0.model_id().into()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Round {
    asked: Vec<String>,
    reused: Vec<String>,
    answers: Vec<Judgement>,
    latency_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "{ questions, reads }")]
struct Scope {
    questions: BTreeSet<String>,
    reads: BTreeSet<String>,
}

fn parse_scope(json: &str) -> Result<DecisionScope> {
    let Scope { questions, reads } = from_json("`scope`", json)?;
    Ok(DecisionScope { questions, reads })
}
