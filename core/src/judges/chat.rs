//! A Gemini chat model as the judge, through structured output.

use std::{fmt, time::Duration};

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    Answer, Answers, Api, BoxError, Config, DecisionModel, DecisionRequest, ErrorKind, Question,
    Result, ThinkingLevel,
    host::Host,
    model::{
        endpoint::{Endpoint, model_name},
        fault::Fault,
        request::Request,
        response::Decoder,
        settings::Generation,
    },
    types::schema::answer::read_json,
    util::{
        gather::gather,
        json::{self, Object, object},
    },
};

const INSTRUCTION: &str = "You judge a conversation that you take no part in. Answer each question below on its own. \
    For a boolean, give the probability that the answer is yes. For a choice, give the name of one option. \
    For a score, give a level, counted from 0. Confidence runs from 0 to 1; be honest about doubt.\n\nQuestions:\n";

/// Any Gemini chat model as the judge, for where the Decisions API is not available.
///
/// It is **uncalibrated**: its certainties are numbers that the model wrote, not measured
/// probabilities. It is also slower, so it thinks at `Low` and gets 20 s by default.
#[derive(Clone)]
pub struct GeminiChatDecisionModel {
    host: Host,
    endpoint: Endpoint,
    api: Api,
    model: String,
}

impl GeminiChatDecisionModel {
    /// The chat model `model`, with the API, credentials, base URL and headers of `config`.
    pub fn new(host: Host, config: &Config, model: &str) -> Result<Self> {
        config.endpoint.check()?;
        let (endpoint, api) = (config.endpoint.clone(), config.generation.api);
        Ok(Self { host, endpoint, api, model: model_name(model)?.into() })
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
        let by_id = |describe: fn(&Question) -> Value| -> Object {
            request
                .questions
                .iter()
                .map(|(id, question)| (id.clone(), describe(question)))
                .collect()
        };
        let generation = Generation {
            system: Some(format!(
                "{INSTRUCTION}{}",
                json::text(&by_id(|question| question.to_json().into()))
            )),
            response_schema: Some(all_required(by_id(answer_schema))),
            api: self.api,
            thinking: Some(ThinkingLevel::Low),
            include_thoughts: Some(false),
            ..Generation::default()
        };
        let call = Request::new(&generation, &self.model);
        let body = call.single(&request.conversation.render());

        let mut decoder = Decoder::new(self.api);
        let sent = self.endpoint.post(&self.host, &call.path(), body, &mut decoder).await;
        let response = decoder.response;
        sent.and_then(|()| response.ending(false)).map_err(Fault::into_timed_error)?;
        let reply = read_json(&response.reply.text()).map_err(|error| {
            ErrorKind::BadReply.because(format!("the judge's answer is not JSON ({error})"))
        })?;
        let ids = request.questions.keys();
        Ok(gather(ids.filter_map(|id| Some((id.clone(), Answer::from_json(&reply[id])?)))))
    }
}

impl fmt::Debug for GeminiChatDecisionModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GeminiChatDecisionModel").field(&self.model).finish()
    }
}

fn answer_schema(question: &Question) -> Value {
    let up_to = |maximum: usize| {
        object([("type", "number".into()), ("minimum", 0.into()), ("maximum", maximum.into())])
            .into()
    };
    all_required(match question {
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
