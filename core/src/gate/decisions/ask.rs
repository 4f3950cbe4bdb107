//! One round of questions, and how its answers are kept in the state.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;

use super::{Decisions, question::Posed};
use crate::{
    Conversation, Decision, DecisionRequest, Error, ErrorKind, Judgement, State, Usage,
    history::judged::conversation::CallerTurn,
    util::{gather::gather, json},
};

const ANSWER_PREFIX: &str = "decision:";
/// Outside the prefix, so that no question id can collide with it.
const CURRENT_TURN: &str = "decisions:turn";

/// What one [`Decisions::ask`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Round {
    /// The ids that went to the model.
    pub asked: Vec<String>,
    /// The ids that it had already answered for this caller turn.
    pub reused: Vec<String>,
    /// How long the request took. Zero if there was none.
    pub latency: Duration,
    /// The tokens that it took, if the model counts them.
    pub usage: Usage,
    /// Why the request failed, or a question could not be put.
    pub error: Option<Error>,
    /// What was recorded, which leaves out the reused answers.
    pub answers: Vec<Judgement>,
}

struct Pending<'a> {
    id: &'a str,
    decision: &'a Decision,
    posed: Posed,
}

impl Decisions {
    /// Asks the questions `ids` in at most one request, and records the outcomes in `state`.
    ///
    /// It first makes the conversation's caller turn the current one, which retires older answers.
    /// Undeclared ids are skipped, and answers for this turn are reused. Each outcome is stored
    /// under `decision:{id}`. A failure makes its questions `unsure`, to be tried again by the next
    /// call. A reply that comes after a newer caller turn began is discarded. A message that is too
    /// long for the model to be shown whole makes them `unsure` too.
    pub async fn ask(
        &self,
        ids: &BTreeSet<String>,
        conversation: &Conversation,
        state: &State,
    ) -> Round {
        self.ask_with(ids, &BTreeMap::new(), conversation, state).await
    }

    /// Also asks about `consents`, whose answers are only returned.
    pub(crate) async fn ask_with(
        &self,
        ids: &BTreeSet<String>,
        consents: &BTreeMap<String, Decision>,
        conversation: &Conversation,
        state: &State,
    ) -> Round {
        let mut round = Round::default();
        round.set(state, CURRENT_TURN, marker(conversation.caller_turn.as_ref()));
        let Some(turn) = &conversation.caller_turn else { return round };

        let mut pending = Vec::new();
        let declared = ids.iter().filter_map(|id| self.bank.get_key_value(id));
        for (id, decision) in declared.chain(consents) {
            let too_long = conversation.too_long(consents.contains_key(id));
            let why = match decision.pose(state) {
                _ if too_long.is_some() => too_long.unwrap_or_default().into(),
                Ok(Some(posed)) if self.get(id).is_some() && is_answered(id, &posed, state) => {
                    round.reused.push(id.clone());
                    continue;
                }
                Ok(Some(posed)) => {
                    pending.push(Pending { id, decision, posed });
                    continue;
                }
                Ok(None) => "there are no options to choose from".into(),
                Err(problem) => {
                    round.error.get_or_insert(
                        ErrorKind::Config.because(format!("decisions.{id}: {problem}")),
                    );
                    problem
                }
            };
            self.record(&mut round, state, turn, Judgement::unanswered(id, why), None);
        }
        if pending.is_empty() {
            return round;
        }

        round.asked = pending.iter().map(|question| question.id.to_owned()).collect();
        let questions = pending.iter().map(|it| (it.id.to_owned(), it.posed.question.clone()));
        let request = DecisionRequest::new(conversation.window(self.window), gather(questions));
        let answers;
        (answers, round.latency) = self.request(request, !consents.is_empty()).await;
        round.usage = answers.as_ref().map_or(Usage::default(), |(_, usage)| *usage);
        if state.value(CURRENT_TURN) != Some(marker(Some(turn))) {
            return round;
        }
        for Pending { id, decision, posed } in &pending {
            let (judgement, written) = match &answers {
                Ok((answers, _)) => Judgement::of(id, decision, posed, answers.get(*id)),
                Err(error) => {
                    (Judgement::unanswered(id, format!("the judge is unavailable: {error}")), None)
                }
            };
            self.record(&mut round, state, turn, judgement, Some(posed));
            if let Some((key, value)) = decision.writes.as_ref().zip(written) {
                round.set(state, key, value);
            }
        }
        round.error = answers.err().or(round.error);
        round
    }

    fn record(
        &self,
        round: &mut Round,
        state: &State,
        turn: &CallerTurn,
        judgement: Judgement,
        posed: Option<&Posed>,
    ) {
        if self.get(&judgement.id).is_some() {
            let mut record = json::to_value(&judgement);
            record["turn"] = turn.turn.into();
            record["digest"] = turn.digest.as_str().into();
            record["question"] = posed.map(|posed| json::digest(&posed.question)).into();
            round.set(state, &format!("{ANSWER_PREFIX}{}", judgement.id), record);
        }
        round.answers.push(judgement);
    }
}

impl Round {
    fn set(&mut self, state: &State, key: &str, value: Value) {
        if let Err(error) = state.write(key, value) {
            self.error.get_or_insert(error);
        }
    }
}

/// The answer to `id`, unless it is missing or belongs to an earlier caller turn.
pub(crate) fn current_answer(id: &str, state: &State) -> Option<Judgement> {
    json::from_value(&current_record(id, state)?).ok()
}

pub(crate) fn is_reserved(key: &str) -> bool {
    key.starts_with(ANSWER_PREFIX) || key == CURRENT_TURN
}

fn current_record(id: &str, state: &State) -> Option<Value> {
    let (record, current) =
        (state.value(&format!("{ANSWER_PREFIX}{id}"))?, state.value(CURRENT_TURN)?);
    (record["turn"] == current["turn"] && record["digest"] == current["digest"]).then_some(record)
}

fn is_answered(id: &str, posed: &Posed, state: &State) -> bool {
    current_record(id, state).is_some_and(|record| {
        record["unanswered"].is_null() && record["question"] == json::digest(&posed.question)
    })
}

fn marker(turn: Option<&CallerTurn>) -> Value {
    turn.map(json::to_value).unwrap_or_default()
}
