//! A chat model as the judge, through structured output.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use serde_json::Value;

use super::{
    endpoint::Endpoint, fault::Fault, logprobs::chances_of_yes, request::Request,
    settings::Generation,
};
use crate::{
    Answer, Answers, BoxError, DecisionModel, DecisionRequest, ErrorKind, Question, Result,
    ThinkingLevel, Usage,
    host::Host,
    types::schema::answer::read_json,
    util::{
        gather::gather,
        json::{self, Object, object},
    },
};

const INSTRUCTION: &str = "You judge a conversation that you take no part in. Answer each question below on its own. \
    For a boolean, give the probability that the answer is yes. For a choice, give the name of one option. \
    For a score, give a level, counted from 0. Confidence runs from 0 to 1; be honest about doubt.\n\nQuestions:\n";

/// A chat model of any provider as the judge, for where the Decisions API is not available.
///
/// Where the server says how likely each token was, a yes or no has that probability. Any other
/// certainty is a number that the model wrote, and is **uncalibrated**. It gets 20 s by default.
#[derive(Clone)]
pub struct GeminiChatDecisionModel {
    host: Host,
    endpoint: Endpoint,
    model: String,
    thinking: Option<ThinkingLevel>,
    /// Whether to ask for token probabilities. It is turned off once the server refuses that.
    wants_logprobs: Arc<AtomicBool>,
}

impl GeminiChatDecisionModel {
    pub(crate) fn at(
        host: Host,
        endpoint: Endpoint,
        model: String,
        thinking: Option<ThinkingLevel>,
    ) -> Self {
        let wants_logprobs = Arc::new(endpoint.provider.has_logprobs().into());
        Self { host, endpoint, model, thinking, wants_logprobs }
    }
}

#[async_trait]
impl DecisionModel for GeminiChatDecisionModel {
    fn model_id(&self) -> &str {
        &self.model
    }

    fn default_timeout(&self) -> Duration {
        Duration::from_secs(20)
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        Ok(self.decide_with_usage(request).await?.0)
    }

    async fn decide_with_usage(
        &self,
        request: DecisionRequest,
    ) -> Result<(Answers, Usage), BoxError> {
        let has_word = self.endpoint.provider.has_logprobs();
        let by_id = |describe: &dyn Fn(&Question) -> Value| -> Object {
            request
                .questions
                .iter()
                .map(|(id, question)| (id.clone(), describe(question)))
                .collect()
        };
        let questions = json::text(&by_id(&|question| question.to_json().into()));
        let generation = Generation {
            system: Some(format!("{INSTRUCTION}{questions}")),
            response_schema: Some(all_required(by_id(&|question| {
                answer_schema(question, has_word)
            }))),
            thinking: self.thinking,
            include_thoughts: Some(false),
            ..Generation::default()
        };
        let prompt = request.conversation.render();
        let response = loop {
            let wants_logprobs = self.wants_logprobs.load(Relaxed);
            let call = Request {
                wants_logprobs,
                ..Request::new(&*self.endpoint.provider, &generation, &self.model)
            };
            match self.endpoint.ask(&self.host, &call, call.single(&prompt)).await {
                (_, Err(fault)) if wants_logprobs && fault.error.message().contains("logprobs") => {
                    self.wants_logprobs.store(false, Relaxed);
                }
                (response, ending) => {
                    break ending.map(|()| response).map_err(Fault::into_timed_error)?;
                }
            }
        };
        let mut reply = read_json(&response.reply.text()).map_err(|error| {
            ErrorKind::BadReply.because(format!("the judge's answer is not JSON ({error})"))
        })?;
        weigh_words(&mut reply, chances_of_yes(&response.logprobs));
        let ids = request.questions.keys();
        let answers = ids.filter_map(|id| Some((id.clone(), Answer::from_json(&reply[id])?)));
        Ok((gather(answers), response.usage.unwrap_or_default()))
    }
}

/// Gives each yes or no its measured probability. They are paired from the end, since a model's
/// thoughts may hold earlier answers.
fn weigh_words(reply: &mut Value, mut chances: Vec<Option<f64>>) {
    let answers = reply.as_object_mut().into_iter().flat_map(|it| it.values_mut().rev());
    for answer in answers.filter(|answer| answer["answer"].is_string()) {
        let is_yes = answer["answer"] == "yes";
        let chance = chances.pop().flatten().or(answer["probability"].as_f64());
        // A number that goes against the word is no evidence for either.
        answer["probability"] = chance.map(|it| if (it > 0.5) == is_yes { it } else { 0.5 }).into();
    }
}

impl fmt::Debug for GeminiChatDecisionModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GeminiChatDecisionModel").field(&self.model).finish()
    }
}

fn answer_schema(question: &Question, has_word: bool) -> Value {
    let up_to = |maximum: usize| {
        object([("type", "number".into()), ("minimum", 0.into()), ("maximum", maximum.into())])
            .into()
    };
    all_required(match question {
        Question::Boolean { .. } if has_word => {
            let word = object([("type", "string".into()), ("enum", ["yes", "no"].into())]);
            object([("answer", word.into()), ("probability", up_to(1))])
        }
        Question::Boolean { .. } => object([("probability", up_to(1))]),
        Question::Choice { options, .. } => {
            let names = options.iter().map(|(name, _)| name.as_str()).collect();
            object([
                ("choice", object([("type", "string".into()), ("enum", names)]).into()),
                ("confidence", up_to(1)),
            ])
        }
        Question::Score { levels, .. } => {
            object([("score", up_to(levels.len().saturating_sub(1))), ("confidence", up_to(1))])
        }
    })
}

fn all_required(properties: Object) -> Value {
    let required = properties.keys().cloned().collect();
    object([("type", "object".into()), ("properties", properties.into()), ("required", required)])
        .into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_likely_yes_does_not_overturn_a_written_no() {
        let mut reply = json!({"a": {"answer": "no"}, "b": {"answer": "yes"}});
        super::weigh_words(&mut reply, vec![Some(0.9), Some(0.9)]);
        assert_eq!([&reply["a"]["probability"], &reply["b"]["probability"]], [0.5, 0.9]);
    }
}
