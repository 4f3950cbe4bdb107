//! What a turn does first about the open questions: hears the message's reply to them, and acts on
//! those that have an answer.

use std::collections::BTreeMap;

use futures_util::FutureExt;

use super::{
    admission::{Detail, Halt},
    calls::refused,
    consent::{STALE, SUPERSEDED, YES_LASTS_MS},
    consent_question::acceptance,
    questions::NOT_AN_ANSWER,
    turn::ActiveTurn,
};
use crate::{
    Admission, Origin, Outcome, Result, StepKind,
    history::{History, item::ItemKind, judged::focus::Focus, questions::Open},
    types::judgement::CONSENT,
    util::build::IS_FULL,
    util::json,
};

/// Takes a turn through the questions that earlier ones left open.
#[derive(Clone, Copy)]
pub(super) struct Replies<'a> {
    pub turn: &'a ActiveTurn,
}

impl Replies<'_> {
    pub async fn settle(self) -> Result<()> {
        let (first, session) = (self.turn.first, &self.turn.session);
        let now = session.setup.host.now_ms();
        for open in self.questions(|_, open| open.answer.is_none() && open.asked.expires_at <= now)
        {
            self.refuse(&open, "nobody answered in time.");
        }
        if first.origin == Origin::User {
            self.hear_message().await?;
        }
        let answered = self.questions(|_, open| open.answer.is_some());
        for open in &answered {
            self.act_on(open).await?;
        }
        // The model goes on after the last question of its reply.
        let is_awaited = |history: &History, open: &Open| {
            let is_latest = !history.has_moved_past(&open.asked.call.id);
            let has_sibling = answered.iter().any(|it| it.is_for_user() && it.turn == open.turn);
            open.is_for_user()
                && match first.origin {
                    Origin::Answer => is_latest || has_sibling,
                    _ => is_latest && open.turn >= first.turn,
                }
        };
        for open in self.questions(is_awaited) {
            self.turn.wait_for_user();
            session.emit(StepKind::Permission(open.asked.request()));
        }
        Ok(())
    }

    /// Has the judge say which questions the message accepts, and withdraws the rest.
    async fn hear_message(self) -> Result<()> {
        let (first, session) = (self.turn.first, &self.turn.session);
        let is_earlier =
            |it: &Open| it.is_for_user() && it.answer.is_none() && it.turn < first.turn;
        let is_void = self.turn.superseded.is_cancelled() || self.turn.is_stale;
        let shown = self.questions(|history, open| is_earlier(open) && history.was_shown(open));
        // A message is judged once, however often its turn is resumed.
        let was_heard = session.journal.read(|history| {
            let mut kinds = history.attempts().iter().map(|item| &item.kind);
            kinds.any(|kind| match kind {
                ItemKind::Decisions(report) => !report.answers.is_empty(),
                kind => matches!(kind, ItemKind::Round(_)),
            })
        });
        let has_judge = IS_FULL && session.setup.gate.decisions.model().is_some();
        if has_judge && !is_void && !was_heard && shown.iter().any(|open| open.asked.typed) {
            let outcomes = self.judge(&shown).boxed().await?;
            let is_clear = outcomes.iter().all(|(_, it)| matches!(it, Outcome::Yes | Outcome::No));
            for (open, outcome) in outcomes {
                if outcome == Outcome::No {
                    self.refuse(open, "the user's reply did not accept it as it was shown.");
                } else if is_clear {
                    session.tool_for(&open.asked.call.name)?;
                    session.accept_typed(&open.asked.call.id, first.at);
                }
            }
        }
        for open in self.questions(|history, open| {
            is_earlier(open) && (is_void || !open.asked.typed || !history.was_shown(open))
        }) {
            self.refuse(&open, NOT_AN_ANSWER);
        }
        Ok(())
    }

    /// Whether the message accepts each of the questions that may be answered by typing. The judge
    /// sees the others too, since a bare yes may be meant for one of them.
    async fn judge(self, shown: &[Open]) -> Result<Vec<(&Open, Outcome)>> {
        let (gate, journal) = (&self.turn.session.setup.gate, &self.turn.session.journal);
        let (mut questions, mut focus) = (BTreeMap::new(), Focus::default());
        let typed = || shown.iter().enumerate().filter(|(_, open)| open.asked.typed);
        let id = |place: usize| match shown.len() {
            1 => format!("{CONSENT}{}", shown[place].asked.call.name),
            _ => format!("{CONSENT}{}:{}", shown[place].asked.call.name, place + 1),
        };
        for (place, open) in typed() {
            let policy = gate.tool(&open.asked.call.name).map(|tool| gate.policy(tool));
            let confirmed = policy.as_ref().and_then(|policy| policy.consent());
            questions.insert(id(place), journal.read(|it| acceptance(it, shown, place, confirmed)));
            focus.add(&open.asked.call.args);
        }
        self.turn.flush().await?;
        let nothing_else = Default::default();
        let asking = self.turn.decider().ask_judge(&nothing_else, &questions, focus);
        let answers = self.turn.until_cancelled(asking).await?;
        let outcome = |place| answers.iter().find(|it| it.id == id(place)).map(|it| it.outcome);
        Ok(typed().map(|(place, open)| (open, outcome(place).unwrap_or(Outcome::Unsure))).collect())
    }

    /// Runs or refuses the call, as its answer says.
    async fn act_on(self, open: &Open) -> Result<()> {
        let (session, call) = (&self.turn.session, &open.asked.call);
        let Some(answer) = &open.answer else { return Ok(()) };
        let is_stale = session.setup.host.now_ms().saturating_sub(answer.at) >= YES_LASTS_MS;
        let refusal = answer.refusal.as_deref().or(open.is_void.then_some(SUPERSEDED));
        if let Some(reason) = refusal.or(is_stale.then_some(STALE)) {
            self.refuse(open, reason);
            return Ok(());
        }

        let tool = session.tool_for(&call.name)?;
        let admission = async {
            let written = open.asked.written.as_ref().unwrap_or(&call.args);
            match tool.parse(&session.setup.host, written, &Default::default()).await {
                Ok(args) if json::same(&args, &call.args) => {}
                _ => {
                    return Err("its arguments no longer come out as they were shown."
                        .to_owned()
                        .into());
                }
            }
            self.turn.gatekeeper().admit_answered(call, tool, answer).await
        };
        match self.turn.until_cancelled(admission).await? {
            Ok(pass) => self.turn.tool_runner().run_batch(vec![(call, Ok((tool, pass)))]).await?,
            Err(Halt::Refused(reason)) => self.refuse(open, &reason),
            Err(Halt::Parked) => {}
        }
        self.turn.until_cancelled(async {}).await
    }

    fn refuse(self, open: &Open, reason: &str) {
        let call = &open.asked.call;
        let answered_by = open.answer.as_ref().and_then(|answer| answer.by.clone());
        let detail = Detail { answered_by, ..Detail::default() };
        self.turn.gatekeeper().rule(call, &detail, Admission::Refused, None, reason, Vec::new());
        self.turn.tool_runner().log_result(call, refused(reason), false);
    }

    fn questions(self, keep: impl Fn(&History, &Open) -> bool) -> Vec<Open> {
        self.turn.session.journal.read(|history| {
            history.questions.iter().filter(|open| keep(history, open)).cloned().collect()
        })
    }
}
