//! What the turn loop asks of the model, and how hard it tries.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Compaction, ErrorKind, Overrides, Prompt, Result, Retry, ThinkingLevel,
    types::schema::{Schema, declare},
    util::{json::Object, sync::Callback},
};

/// The fields of a request that the turn loop depends on.
const OWN_FIELDS: [&str; 5] =
    ["contents", "input", "messages", "previous_interaction_id", "stream"];

/// A tool that runs on Google's side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BuiltinTool {
    /// Google Search. Its sources come as a `citations` step.
    Search,
    /// Reading the URLs that the prompt names.
    UrlContext,
    /// Running Python. The code and its result come as `other` steps.
    CodeExecution,
}

#[derive(Clone, Debug)]
pub(crate) struct Generation {
    /// One name, or several with commas between. Empty until the provider has named its default.
    pub model: String,
    pub system: Option<String>,
    pub system_source: Option<Callback<(), String>>,
    pub thinking: Option<ThinkingLevel>,
    pub include_thoughts: Option<bool>,
    pub max_output_tokens: Option<u32>,
    /// As the model is given it.
    pub response_schema: Option<Value>,
    /// What the answer is checked by.
    pub answer_schema: Option<Schema>,
    pub builtin_tools: Vec<BuiltinTool>,
    pub extra_body: Object,
    pub max_rounds: u32,
    pub compaction: Compaction,
    pub retry: Retry,
    pub router: Option<Callback<Prompt, Overrides>>,
}

impl Default for Generation {
    fn default() -> Self {
        Self {
            model: String::new(),
            system: None,
            system_source: None,
            thinking: None,
            include_thoughts: None,
            max_output_tokens: None,
            response_schema: None,
            answer_schema: None,
            builtin_tools: Vec::new(),
            extra_body: Object::new(),
            max_rounds: 32,
            compaction: Compaction::new(),
            retry: Retry::new(),
            router: None,
        }
    }
}

impl Generation {
    pub fn answering_by(self, schema: Schema) -> Self {
        let response_schema = Some(declare::answer(schema.json()));
        Self { response_schema, answer_schema: Some(schema), ..self }
    }

    pub fn check(&self) -> Result<()> {
        if let Some(schema) = &self.answer_schema {
            schema.check_for_answers().map_err(|problem| ErrorKind::Config.because(problem))?;
        }
        let problem = if self.max_rounds == 0 {
            "the cap on tool rounds must be at least 1"
        } else if self.max_output_tokens == Some(0) {
            "the cap on output tokens must be at least 1"
        } else if self.retry.attempts == 0 {
            "the number of attempts must be at least 1; 1 turns retries off"
        } else if self.compaction.threshold == Some(0) || self.compaction.keep_turns == 0 {
            "the compaction threshold and the turns to keep must be at least 1"
        } else if OWN_FIELDS.iter().any(|field| self.extra_body.contains_key(*field)) {
            "extra request fields cannot set `contents`, `input`, `messages`, \
             `previous_interaction_id` or `stream`: the history is always sent whole, and the reply streamed"
        } else {
            return Ok(());
        };
        Err(ErrorKind::Config.because(problem))
    }
}
