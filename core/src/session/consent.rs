//! Whether the user agreed to one very call.

use std::collections::{BTreeMap, BTreeSet};

use super::{consent_question::Case, turn::ActiveTurn};
use crate::{
    Decision, Judgement, Origin, Outcome, Tool, ToolCall,
    gate::flow::{
        Confirmed,
        evaluate::{Finding, Truth},
        guard::scope_of,
    },
    history::judged::focus::Focus,
    host::in_time,
    types::judgement::CONSENT,
    util::{json, sync::lock},
};

pub(crate) const SUPERSEDED: &str =
    "the user has sent a newer message, which voids their agreement";

pub(super) const STALE: &str = "the user's agreement is over 15 minutes old";
/// How long a yes holds for a turn that starts late or is resumed.
pub(super) const YES_LASTS_MS: u64 = 15 * 60 * 1000;

/// After this many refusals of one tool, a model that keeps trying gets no more chances to be lucky.
const MAX_REFUSALS: usize = 3;
/// The judge has to see the arguments whole, so larger ones cannot be agreed to.
pub(super) const MAX_ARGUMENT_BYTES: usize = 32_000;

/// What the judge has said about the calls of this turn.
#[derive(Default)]
pub(super) struct ConsentAnswers {
    /// The calls whose questions have been put, by id.
    consulted: BTreeSet<String>,
    /// The answer about each call, by id. A yes is never looked up by anything else.
    answers: BTreeMap<String, Judgement>,
    /// The tool, the digest of the arguments, and the answer.
    refusals: Vec<(String, String, Judgement)>,
}

/// Finds out whether the user agreed to a turn's calls.
#[derive(Clone, Copy)]
pub(crate) struct ConsentCheck<'a> {
    pub(super) turn: &'a ActiveTurn,
}

impl ConsentCheck<'_> {
    /// Puts all that the guards of `calls` need to know to the judge, in one request or none.
    ///
    /// Of several calls that need consent for one tool, only the first is judged now. Each later
    /// one gets a request of its own, which shows what has been admitted by then.
    pub(super) async fn consult(self, calls: &[(&ToolCall, &Tool)]) {
        let gate = &self.turn.session.setup.gate;
        let (mut guards, mut questions, mut subjects) = (Vec::new(), BTreeMap::new(), Vec::new());
        let mut focus = Focus::default();
        for &(call, tool) in calls {
            let policy = gate.policy(tool);
            let is_open = !policy.is_denied && self.turn.gatekeeper().bar(call, tool).is_none();
            let Some(guard) = policy.guard.filter(|_| is_open) else { continue };
            let id = format!("{CONSENT}{}", tool.name());
            if questions.contains_key(&id)
                || !lock(&self.turn.consent_answers).consulted.insert(call.id.clone())
            {
                continue;
            }
            if let Some(confirmed) =
                guard.consent().filter(|_| self.known_without_judge(call, tool).is_none())
            {
                match self.consent_question(call, tool, confirmed).await {
                    Ok(question) => {
                        questions.insert(id.clone(), question);
                        subjects.push((id, call));
                        focus.add(&call.args);
                    }
                    Err(error) => {
                        let answer = Judgement::unanswered(&id, error);
                        lock(&self.turn.consent_answers).answers.insert(call.id.clone(), answer);
                    }
                }
            }
            guards.push(guard);
        }
        let ids = gate.decisions.governing(&scope_of(&guards));
        if ids.is_empty() && questions.is_empty() {
            return;
        }
        if !ids.is_empty() {
            self.turn.message_judged.cancelled().await;
        }

        for answer in self.turn.decider().ask_judge(&ids, &questions, focus).await {
            let Some((_, call)) = subjects.iter().find(|(id, _)| *id == answer.id) else {
                continue;
            };
            let mut consent_answers = lock(&self.turn.consent_answers);
            if answer.outcome != Outcome::Yes && answer.unanswered.is_none() {
                consent_answers.refusals.push((
                    call.name.clone(),
                    json::canonical_digest(&call.args),
                    answer.clone(),
                ));
            }
            consent_answers.answers.insert(call.id.clone(), answer);
        }
    }

    /// Whether the user agreed to `call`, and the judge's answer if that is what it rests on.
    pub(super) fn consent(self, call: &ToolCall, tool: &Tool) -> (Finding, Option<Judgement>) {
        if self.turn.session.setup.gate.policy(tool).consent().is_none() {
            return (Finding::new(Truth::Unknown, "consent is not asked for"), None);
        }
        let answer = lock(&self.turn.consent_answers).answers.remove(&call.id);
        match answer {
            Some(answer) if self.turn.superseded.is_cancelled() => {
                (Finding::new(Truth::False, SUPERSEDED), Some(answer))
            }
            Some(answer) => (finding(&answer), Some(answer)),
            None => self
                .known_without_judge(call, tool)
                .unwrap_or((Finding::new(Truth::Unknown, "the judge was not asked"), None)),
        }
    }

    /// Whether the user agreed, where that is clear without asking the judge.
    fn known_without_judge(
        self,
        call: &ToolCall,
        tool: &Tool,
    ) -> Option<(Finding, Option<Judgement>)> {
        let digest = json::canonical_digest(&call.args);
        let consent_answers = lock(&self.turn.consent_answers);
        let refusals = || consent_answers.refusals.iter().filter(|(name, ..)| name == tool.name());
        let (truth, because) = if self.turn.first.origin == Origin::Answer {
            (Truth::False, "the user has agreed only to the call that they were asked about")
        } else if self.turn.first.origin != Origin::User {
            (Truth::False, "this turn was started by an event, so the user has agreed to nothing")
        } else if self.turn.superseded.is_cancelled() {
            (Truth::False, SUPERSEDED)
        } else if self.turn.is_stale {
            (Truth::False, STALE)
        } else if self.turn.session.setup.gate.decisions.model().is_none() {
            (Truth::False, "the user has not been asked about this call")
        } else if let Some((.., answer)) = refusals().find(|(_, refused, _)| *refused == digest) {
            return Some((finding(answer), Some(answer.clone())));
        } else if refusals().count() >= MAX_REFUSALS {
            (
                Truth::False,
                "the user did not agree to three calls of this tool since their last message",
            )
        } else if json::text_len(&call.args) > MAX_ARGUMENT_BYTES {
            (Truth::Unknown, "the arguments are too large to check that the user agreed to them")
        } else {
            return None;
        };
        Some((Finding::new(truth, because), None))
    }

    async fn consent_question(
        self,
        call: &ToolCall,
        tool: &Tool,
        confirmed: &Confirmed,
    ) -> Result<Decision, String> {
        let setup = &self.turn.session.setup;
        let facts = match &setup.gate.facts {
            Some(facts) => in_time(&setup.host, facts, call.clone())
                .await
                .map_err(|error| format!("the application's facts are unavailable: {error}"))?,
            None => String::new(),
        };
        let title = tool.title(&setup.host, &call.args).await?;
        let case = Case { call, tool, confirmed, title, facts: &facts, host: &setup.host };
        Ok(self.turn.session.journal.read(|history| case.question(history)))
    }
}

fn finding(answer: &Judgement) -> Finding {
    match (answer.outcome, &answer.unanswered) {
        (Outcome::Yes, _) => Finding::new(Truth::True, "the user agreed to this call"),
        (Outcome::No, _) => {
            Finding::new(Truth::False, "the user has not agreed to this call with these arguments")
        }
        (_, Some(why)) => Finding::new(
            Truth::Unknown,
            format!("the user's agreement could not be checked ({why})"),
        ),
        (_, None) => Finding::new(
            Truth::Unknown,
            "it is not clear that the user agreed to this call with these arguments",
        ),
    }
}
