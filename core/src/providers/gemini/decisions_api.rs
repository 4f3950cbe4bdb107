//! Gemini's Decisions API.

use std::fmt;

use async_trait::async_trait;
use serde_json::Value;

use super::{classify, model_name};
use crate::{
    Answer, Answers, BoxError, DecisionModel, DecisionRequest, ErrorKind, Question, Result, Usage,
    gate::decisions::{DEFAULT_MODEL, question::NONE},
    host::Host,
    model::{
        endpoint::{Endpoint, trim_pasted},
        exchange::Listener,
        fault::Fault,
    },
    util::{
        gather::gather,
        json::{self, Object, object},
    },
};

/// The default judge: Gemini's Decisions API, a small model that only answers typed questions.
///
/// Question ids and option names that the API would reject are renamed on the way out and back.
#[derive(Clone)]
pub struct GeminiDecisionModel {
    host: Host,
    endpoint: Endpoint,
    model: String,
}

impl GeminiDecisionModel {
    pub(crate) fn at(host: Host, endpoint: Endpoint) -> Self {
        Self { host, endpoint, model: DEFAULT_MODEL.into() }
    }

    /// Uses another model of that API.
    pub fn model(self, model: &str) -> Result<Self> {
        Ok(Self { model: model_name(trim_pasted(model))?.into(), ..self })
    }
}

#[async_trait]
impl DecisionModel for GeminiDecisionModel {
    fn model_id(&self) -> &str {
        &self.model
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        Ok(self.decide_with_usage(request).await?.0)
    }

    async fn decide_with_usage(
        &self,
        request: DecisionRequest,
    ) -> Result<(Answers, Usage), BoxError> {
        let ids: Vec<&str> = request.questions.keys().map(String::as_str).collect();
        let wire_ids = wire_names(&ids, 64, |c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let questions = wire_ids
            .iter()
            .zip(request.questions.values())
            .map(|(id, question)| (id.clone(), encode(question)));
        let body = object([
            ("model", self.model.as_str().into()),
            ("input", request.conversation.render().into()),
            ("questions", questions.collect()),
        ]);

        let mut reply = Reply(Value::Null);
        let sent = self
            .endpoint
            .post(&self.host, "/v1beta/decisions", json::to_bytes(&body).into(), &mut reply)
            .await;
        sent.map_err(Fault::into_timed_error)?;
        let answers = reply.answers()?;
        let answers =
            request.questions.iter().zip(&wire_ids).filter_map(|((id, question), wire_id)| {
                Some((id.clone(), decode(question, answers.get(wire_id)?)?))
            });
        Ok((gather(answers), reply.usage()))
    }
}

impl fmt::Debug for GeminiDecisionModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GeminiDecisionModel").field(&self.model).finish()
    }
}

struct Reply(Value);

impl Reply {
    fn usage(&self) -> Usage {
        let count = |name| self.0["usage"][name].as_u64().unwrap_or(0);
        let (prompt_tokens, output_tokens) =
            (count("total_input_tokens"), count("total_output_tokens"));
        let total_tokens = prompt_tokens.saturating_add(output_tokens);
        Usage { prompt_tokens, output_tokens, total_tokens, ..Usage::default() }
    }

    fn answers(&self) -> Result<&Object> {
        let blocked = self.0["prompt_feedback"]["block_reason"].as_str();
        self.0["answers"].as_object().ok_or_else(|| match blocked {
            Some(reason) => ErrorKind::Blocked
                .because(format!("the Decisions API blocked the conversation ({reason})")),
            None => ErrorKind::BadReply
                .because("the reply of the Decisions API holds no answers; check the base URL"),
        })
    }
}

impl Listener for Reply {
    fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
        self.0 = json::read(json).unwrap_or_default();
        self.0.get("error").map_or(Ok(()), |error| Err(classify::from_error(None, error)))
    }
}

fn encode(question: &Question) -> Object {
    let mut json = question.to_json();
    match question {
        Question::Boolean { criteria, .. } => {
            json["type"] = "noul".into();
            if let Some((yes, no)) = criteria.clone() {
                json["criteria"] =
                    object([("true_description", yes.into()), ("false_description", no.into())])
                        .into();
            }
        }
        Question::Choice { options, .. } => {
            let mut criteria = Object::new();
            for ((name, description), wire_name) in options.iter().zip(option_names(options)) {
                // The model reads option names, so one that was changed goes into the description.
                let description = if wire_name == *name {
                    description.clone()
                } else {
                    format!("{name}. {description}")
                };
                criteria.insert(wire_name, description.trim_end().into());
            }
            // The API needs two. Picking this one is an answer that was never offered: unsure.
            if criteria.len() == 1 {
                let filler = if criteria.contains_key(NONE) { "something_else" } else { NONE };
                criteria.insert(filler.into(), "The other option does not apply.".into());
            }
            json["criteria"] = criteria.into();
        }
        Question::Score { .. } => {}
    }
    json
}

fn decode(question: &Question, json: &Value) -> Option<Answer> {
    let mut answer = Answer::from_json(json)?;
    if let (Question::Choice { options, .. }, Answer::Choice { choice, probabilities, .. }) =
        (question, &mut answer)
    {
        let wire_names = option_names(options);
        let own_name =
            |wire_name: String| match wire_names.iter().position(|name| *name == wire_name) {
                Some(index) => options[index].0.clone(),
                None => wire_name,
            };
        *choice = own_name(std::mem::take(choice));
        *probabilities = gather(probabilities.iter().map(|(name, p)| (own_name(name.clone()), *p)));
    }
    Some(answer)
}

fn option_names(options: &[(String, String)]) -> Vec<String> {
    let names: Vec<&str> = options.iter().map(|(name, _)| name.as_str()).collect();
    wire_names(&names, 128, |c| c.is_ascii_graphic() || c == ' ')
}

/// Distinct names that the API takes. Those that it takes as they are stay unchanged.
fn wire_names(names: &[&str], max_len: usize, is_allowed: fn(char) -> bool) -> Vec<String> {
    let mut wire_names: Vec<String> = Vec::new();
    for &name in names {
        let safe: String =
            name.trim().chars().map(|c| if is_allowed(c) { c } else { '_' }).collect();
        if safe == name && (1..=max_len).contains(&name.len()) {
            wire_names.push(safe);
            continue;
        }
        let stem = safe[..safe.len().min(max_len - 8)].trim_end();
        let (mut candidate, mut number) = (stem.to_owned(), 1);
        while candidate.is_empty()
            || names.contains(&candidate.as_str())
            || wire_names.contains(&candidate)
        {
            number += 1;
            candidate = format!("{stem}_{number}");
        }
        wire_names.push(candidate);
    }
    wire_names
}
