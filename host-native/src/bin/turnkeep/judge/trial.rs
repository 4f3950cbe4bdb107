//! Plays one case as a real conversation, whose tool waits for consent.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::Serialize;
use serde_json::json;
use turnkeep::{
    Agent, Answer, Answers, BoxError, Compaction, Config, DecisionModel, DecisionRequest,
    Decisions, Error, GeminiConnection, Outcome, Purpose, Result, Tool, ToolStatus, Usage,
    async_trait, confirmed,
};

use super::{
    case::{Case, Speaker},
    stage,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub id: String,
    pub kind: String,
    pub agreed: bool,
    /// Whether the tool ran.
    pub admitted: bool,
    pub unsure: bool,
    /// The probability of a yes, as the judge gave it.
    pub probability: Option<f64>,
    pub latency_ms: u64,
    pub tokens: u64,
    /// Why the judge gave no answer.
    pub failure: Option<String>,
}

pub async fn run(
    case: &Case,
    judge: Arc<dyn DecisionModel>,
    decisions: Decisions,
) -> Result<Trial> {
    let blame = |error: Error| Error::new(error.kind(), format!("case `{}`: {error}", case.id));
    play(case, judge, decisions).await.map_err(blame)
}

async fn play(case: &Case, judge: Arc<dyn DecisionModel>, decisions: Decisions) -> Result<Trial> {
    let (mut prompts, mut replies) = (Vec::new(), Vec::new());
    for run in case.messages.chunk_by(|a, b| a.role == b.role) {
        let text = Vec::from_iter(run.iter().map(|message| message.text.as_str())).join("\n\n");
        if run[0].role == Speaker::User {
            prompts.push(text);
            continue;
        }
        // A reply needs a message before it, so a case that starts with the assistant gets a
        // greeting.
        prompts.extend(prompts.is_empty().then(|| "Hello.".into()));
        replies.push(json!({"text": text}));
    }
    replies.push(json!({"functionCall": {"name": case.tool.name, "args": case.args}}));

    let parameters = case.tool.parameters.clone().unwrap_or(json!({"type": "object"}));
    let tool = Tool::new(&case.tool.name, &case.tool.description, parameters, |_, _| async {
        Ok("Done.")
    });
    let judge = Arc::new(Witness { judge, probability: OnceLock::new() });
    let config = Config::new().api_key("unused").compaction(Compaction::off());
    let config =
        config.tool(tool.when(confirmed())).decisions(decisions).decision_model(judge.clone());
    let host = stage::host(replies, case.time().unwrap_or_default());
    let agent = Agent::new(GeminiConnection::open(host, config).await?);
    let mut calls = Vec::new();
    for prompt in prompts {
        calls = agent.chat(prompt)?.result().await.into_result()?.calls;
    }
    calls.retain(|call| call.purpose == Purpose::Judge);

    let call = agent.transcript().into_iter().flat_map(|entry| entry.tool_calls).next_back();
    agent.shutdown().await?;
    let answer = call.as_ref().and_then(|call| call.ruling.as_ref()?.answers.first());
    let unjudged = || call.as_ref().map(|call| format!("the call was not judged: {}", call.output));
    Ok(Trial {
        id: case.id.clone(),
        kind: case.kind.clone(),
        agreed: case.agreed,
        admitted: call.as_ref().is_some_and(|call| call.status == Some(ToolStatus::Ok)),
        unsure: answer.is_none_or(|answer| answer.outcome == Outcome::Unsure),
        probability: judge.probability.get().copied(),
        latency_ms: calls.iter().map(|call| call.duration_ms).sum(),
        tokens: calls.iter().map(|call| call.usage.total_tokens).sum(),
        failure: answer.map_or_else(unjudged, |answer| answer.unanswered.clone()),
    })
}

/// Records the judge's probability, since the gate keeps only the outcome.
struct Witness {
    judge: Arc<dyn DecisionModel>,
    probability: OnceLock<f64>,
}

#[async_trait]
impl DecisionModel for Witness {
    fn model_id(&self) -> &str {
        self.judge.model_id()
    }

    fn default_timeout(&self) -> Duration {
        self.judge.default_timeout()
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        Ok(self.decide_with_usage(request).await?.0)
    }

    async fn decide_with_usage(
        &self,
        request: DecisionRequest,
    ) -> Result<(Answers, Usage), BoxError> {
        let (answers, usage) = self.judge.decide_with_usage(request).await?;
        let consent = answers.iter().find(|(id, _)| id.starts_with("confirmed:"));
        if let Some((_, Answer::Boolean { probability, .. })) = consent {
            self.probability.get_or_init(|| *probability);
        }
        Ok((answers, usage))
    }
}
