//! The place of decisions in a turn: what is asked when a message arrives, and how the flow moves.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::FutureExt;
use serde_json::Value;

use super::{Session, turn::ActiveTurn};
use crate::{
    Decision, DecisionReport, Judgement, Origin, Purpose, Result, State, ToolStatus,
    gate::flow::{
        Guard, Stage,
        evaluate::{Facts, Finding, Truth},
        guard::scope_of,
    },
    history::{
        entry::Entry,
        item::{Item, ItemKind},
        judged::focus::Focus,
        ledger::Run,
    },
    host::millis,
    util::build::{IS_FULL, only_in_full},
};

impl Session {
    pub(crate) fn stage(&self) -> Option<&Stage> {
        let flow = self.setup.gate.flow.as_ref().filter(|_| IS_FULL)?;
        self.journal.read(|history| flow.active(history.stage()))
    }
}

/// Puts a turn's questions to the judge, and moves its flow.
#[derive(Clone, Copy)]
pub(crate) struct Decider<'a> {
    pub(super) turn: &'a ActiveTurn,
}

impl Decider<'_> {
    /// Retires the last message's answers and moves the flow. Gives the questions about the new
    /// message that nothing waits for, to be asked beside the model call.
    pub(super) async fn receive_message(self) -> Result<BTreeSet<String>> {
        let gate = &self.turn.session.setup.gate;
        if !gate.decisions.bank().is_empty() {
            self.ask_bank(&BTreeSet::new()).await;
        }
        let is_acted_on =
            |item: &Item| matches!(item.kind, ItemKind::Round(_) | ItemKind::Stage(_));
        let was_received = self.turn.prompt.origin == Origin::Resume
            && self.turn.session.journal.read(|history| history.attempts().iter().any(is_acted_on));
        if self.turn.first.origin != Origin::User || was_received {
            return Ok(BTreeSet::new());
        }

        let stage = self.turn.session.stage();
        let transitions =
            gate.flow.iter().zip(stage).flat_map(|(flow, stage)| flow.transitions(stage));
        let scope = scope_of(transitions.map(|transition| &transition.when));
        let mut ids = gate.decisions.select(&scope);
        // The tools' questions ride along for free, but are not worth a request that no call may need.
        if !ids.is_empty() {
            let tools = gate
                .tools
                .iter()
                .filter(|tool| stage.is_none_or(|stage| stage.allows(tool.name())));
            let guards: Vec<_> = tools.filter_map(|tool| gate.policy(tool).guard).collect();
            ids.extend(gate.decisions.governing(&scope_of(&guards)));
            self.turn.flush().await?;
        }
        if !gate.decisions.governing(&scope).is_empty() {
            self.turn.until_cancelled(self.ask_bank(&std::mem::take(&mut ids))).await?;
        }
        self.advance();
        Ok(ids)
    }

    pub(super) async fn ask_bank(self, ids: &BTreeSet<String>) {
        self.ask_judge(ids, &BTreeMap::new(), Focus::default()).boxed().await;
    }

    /// Asks one round of questions, logs and emits it, and gives its answers.
    pub(super) async fn ask_judge(
        self,
        ids: &BTreeSet<String>,
        consents: &BTreeMap<String, Decision>,
        focus: Focus,
    ) -> Vec<Judgement> {
        let decisions = &self.turn.session.setup.gate.decisions;
        let conversation = self
            .turn
            .session
            .journal
            .read(|history| history.conversation(decisions.history_len(), focus));
        let round = decisions.ask_with(ids, consents, &conversation, &self.state()).await;
        if !round.asked.is_empty() {
            let model = decisions.model().map(|it| it.model_id()).unwrap_or_default();
            self.turn.note_call(
                Purpose::Judge,
                model,
                round.usage,
                round.latency,
                round.error.as_ref(),
            );
        }
        if !round.answers.is_empty() {
            let (answers, latency_ms) = (round.answers.clone(), millis(round.latency));
            self.report(DecisionReport { answers, latency_ms, error: round.error, ruling: None });
        }
        round.answers
    }

    pub(super) fn report(self, report: DecisionReport) {
        self.turn.session.log(Entry::Decisions(report));
    }

    /// Takes the first transition whose guard holds.
    pub fn advance(self) {
        let Some((flow, stage)) =
            self.turn.session.setup.gate.flow.as_ref().zip(self.turn.session.stage())
        else {
            return;
        };
        let no_call = || Finding::new(Truth::Unknown, "there is no call");
        let holds = |guard| self.evaluate(guard, &Value::Null, no_call()).truth == Truth::True;
        let taken = flow.transitions(stage).find(|transition| holds(&transition.when));
        if let Some(transition) = taken.filter(|transition| transition.to != stage.id) {
            self.turn.session.log(Entry::Stage(transition.to.clone()));
        }
    }

    /// Tells the model of its stage, unless the context already does. A compaction, a rewind or a
    /// clear may have taken that away.
    pub fn brief(self) {
        let Some(briefing) = self.turn.session.stage().map(Stage::briefing) else { return };
        self.turn.session.journal.update(|history| {
            let is_news = history.briefing() != Some(&briefing);
            (is_news.then_some(Entry::Briefing(briefing)), ())
        });
    }

    pub(crate) fn evaluate(self, guard: &Guard, args: &Value, consent: Finding) -> Finding {
        self.evaluate_with(guard, args, consent, None)
    }

    /// What is left to check of a guard once a person has said yes: the state, and earlier calls.
    pub(super) fn evaluate_again(self, guard: &Guard, args: &Value, has_agreed: bool) -> Finding {
        let consent = match has_agreed {
            true => Finding::new(Truth::True, "the user agreed"),
            false => Finding::new(Truth::False, "the user has not agreed to this call"),
        };
        self.evaluate_with(guard, args, consent, Some(true))
    }

    fn evaluate_with(
        self,
        guard: &Guard,
        args: &Value,
        consent: Finding,
        assumed: Option<bool>,
    ) -> Finding {
        only_in_full();
        let has_succeeded = |tool: &str| {
            self.turn.session.journal.read(|history| {
                let has_succeeded =
                    history.ledger.of(tool).any(|run| run.status == Some(ToolStatus::Ok));
                let may_have = history.ledger.of(tool).any(Run::is_in_doubt);
                (has_succeeded || !may_have).then_some(has_succeeded)
            })
        };
        let decisions = &self.turn.session.setup.gate.decisions;
        guard.evaluate(&Facts {
            state: &self.state(),
            decisions,
            args,
            consent,
            assumed,
            has_succeeded: &has_succeeded,
        })
    }

    pub(super) fn governing_answers(self, guard: &Guard) -> Vec<Judgement> {
        let (decisions, state) = (&self.turn.session.setup.gate.decisions, self.state());
        decisions
            .governing(&guard.scope())
            .iter()
            .filter_map(|id| decisions.answer(id, &state))
            .collect()
    }

    fn state(self) -> State {
        State::of(self.turn.session.journal.clone())
    }
}
