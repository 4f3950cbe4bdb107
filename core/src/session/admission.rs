//! The gate: the stage, then the tool's guard and rule, then the hooks.

use futures_util::FutureExt;

use super::{questions::Wanted, turn::ActiveTurn};
use crate::{
    Admission, Authority, CancelSignal, DecisionReport, Diff, Judgement, Ruling, StepKind, Tool,
    ToolCall,
    gate::{
        flow::{
            Guard,
            evaluate::{Finding, Truth},
        },
        policy::Policy,
    },
    history::{
        ledger::{Run, Spent},
        questions::Answered,
    },
    util::build::only_in_full,
};

pub(crate) const NEEDS_APPROVAL: &str = "this tool needs approval";
const MAY_REPEAT: &str =
    "this tool needs approval, and an identical earlier call may or may not have taken effect";
const NEEDS_CONSENT: &str = "this call needs the user's consent";
const IN_DOUBT: &str = "an earlier call of this tool may or may not have taken effect";
pub(crate) const DENIED: &str = "this tool is not allowed.";

/// Permission to start one call.
pub(crate) struct Pass {
    pub run: Run,
    /// Set if the pass rests on the user's yes. A newer message fires this signal, which stops the
    /// call if it has not started yet.
    pub voided_by: Option<CancelSignal>,
}

/// Why a call does not start.
pub(crate) enum Halt {
    /// The reason is in words for the model.
    Refused(String),
    /// It waits for a person, beyond this turn.
    Parked,
}

impl From<String> for Halt {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}

/// What is known of a call besides its arguments. Most of it is a coding agent's.
#[derive(Default)]
pub(crate) struct Detail {
    pub answered_by: Option<String>,
    pub title: Option<String>,
    pub diffs: Vec<Diff>,
    /// Its command or its paths.
    pub target: Option<String>,
    /// Why its rule on paths or commands does not admit it.
    pub mismatch: Option<String>,
    /// Whether it gets a ruling even with no guard.
    pub is_audited: bool,
}

/// Decides whether the calls of a turn may run.
#[derive(Clone, Copy)]
pub(crate) struct Gatekeeper<'a> {
    pub(super) turn: &'a ActiveTurn,
}

impl Gatekeeper<'_> {
    /// Decides one call.
    pub async fn admit(self, call: &ToolCall, tool: &Tool, detail: &Detail) -> Result<Pass, Halt> {
        let setup = &self.turn.session.setup;
        let policy = setup.gate.policy(tool);
        let refuse = |reason: String, is_recorded: bool| {
            if is_recorded {
                self.rule(call, detail, Admission::Refused, None, &reason, Vec::new());
            }
            Halt::Refused(reason)
        };
        if let Some(reason) = self.bar(call, tool) {
            let twin = self.turn.session.journal.read(|it| it.question_like(call).cloned());
            if let Some(open) = twin.filter(|open| open.is_for_user()) {
                self.turn.wait_for_user();
                self.turn.session.emit(StepKind::Permission(open.asked.request()));
            }
            return Err(refuse(reason, true));
        }
        let voided_by = match &policy.guard {
            Some(guard) if !policy.is_denied => {
                only_in_full();
                self.apply_guard(call, tool, detail, guard, &policy).boxed().await?
            }
            _ => match self.apply_rule(call, tool, detail, &policy).await {
                Err(Halt::Refused(reason)) => return Err(refuse(reason, detail.is_audited)),
                admitted => admitted?,
            },
        };
        // If the call already has a ruling, a hook's refusal is recorded to replace it.
        let screened = setup.hooks.screen_tool(&setup.host, call).await;
        screened.map_err(|reason| refuse(reason, detail.is_audited || policy.guard.is_some()))?;
        self.ask_approver(call, tool).await?;
        Ok(self.pass(call, tool, voided_by))
    }

    /// Decides a call that a person has said yes to, by what may have changed while it waited.
    pub(super) async fn admit_answered(
        self,
        call: &ToolCall,
        tool: &Tool,
        answer: &Answered,
    ) -> Result<Pass, Halt> {
        let setup = &self.turn.session.setup;
        let policy = setup.gate.policy(tool);
        // The tool may have come to need consent while the call waited for its approver.
        let has_agreed = answer.approver.is_none()
            || self.turn.session.journal.read(|history| history.was_agreed_to(&call.id));
        let evaluate = |guard| self.turn.decider().evaluate_again(guard, &call.args, has_agreed);
        let finding = policy.guard.as_ref().map(evaluate);
        let least = if policy.asks_if_unsure { Truth::Unknown } else { Truth::True };
        let unmet = finding.filter(|it| it.truth < least).map(|it| it.because + ".");
        // After a call whose effect is unknown, a person has to approve. A typed yes is only the
        // judge's reading of a message.
        let doubt = (answer.typed && self.has_unsettled(tool)).then(|| format!("{IN_DOUBT}."));
        if let Some(reason) =
            self.bar(call, tool).or(policy.is_denied.then(|| DENIED.into())).or(unmet).or(doubt)
        {
            return Err(reason.into());
        }
        setup.hooks.screen_tool(&setup.host, call).await?;
        let (by, reason) = match answer.typed {
            true => (Authority::Judge, "the user's reply accepted it"),
            false => (Authority::Person, "a person approved it"),
        };
        let detail = Detail { answered_by: answer.by.clone(), ..Detail::default() };
        self.rule(call, &detail, Admission::Admitted, Some(by), reason, Vec::new());
        if answer.approver != tool.approver {
            self.ask_approver(call, tool).await?;
        }
        Ok(self.pass(call, tool, self.superseded_if(answer.approver.is_none())))
    }

    fn superseded_if(self, rests_on_consent: bool) -> Option<CancelSignal> {
        rests_on_consent.then(|| self.turn.superseded.clone())
    }

    fn pass(self, call: &ToolCall, tool: &Tool, voided_by: Option<CancelSignal>) -> Pass {
        let setup = &self.turn.session.setup;
        let policy = setup.gate.policy(tool);
        let (likeness, key) = self.turn.session.journal.read(|history| {
            let likeness = history.likeness(call);
            let key = history.ledger.key_to_repeat(&call.name, &likeness);
            (likeness, key)
        });
        let key = key.unwrap_or_else(|| setup.host.uuid());
        let spend = |_| Spent { turn: Some(self.turn.first.turn), digest: likeness.parsed };
        let run = Run {
            guarded: tool.is_once || policy.guard.is_some(),
            consent: policy.consent().map(spend),
            written: likeness.written,
            ..Run::new(call.clone(), self.turn.number, key, tool.is_read_only)
        };
        Pass { run, voided_by }
    }

    /// What rules a call out whatever any judge or person says.
    pub(crate) fn bar(self, call: &ToolCall, tool: &Tool) -> Option<String> {
        if let Some(stage) = self.turn.session.stage().filter(|stage| !stage.allows(tool.name())) {
            return Some(format!("this tool cannot be used in stage `{}`.", stage.id));
        }
        let needs_consent = self.turn.session.setup.gate.policy(tool).consent().is_some();
        self.turn.session.journal.read(|history| {
            if let Some(open) = history.question_like(call) {
                return Some(format!("this very call already waits for {}.", open.asked.whose_answer()));
            }
            let likeness = needs_consent.then(|| history.likeness(call));
            let mut admitted = history.ledger.spent(tool.name(), self.turn.first.turn);
            if let Some((first, _)) = likeness.and_then(|it| admitted.find(|(run, _)| run.is_like(&it))) {
                let result = history.result_of(first);
                return Some(format!("this very call was already made on the user's yes, and {result}. Do not repeat it."));
            }
            let first = history.ledger.of(tool.name()).find(|run| tool.is_once && !run.is_not_done())?;
            Some(format!("this tool can be used only once. It was, and {}.", history.result_of(first)))
        })
    }

    /// Admits a call that has no guard, and gives the signal for [`Pass::voided_by`].
    async fn apply_rule(
        self,
        call: &ToolCall,
        tool: &Tool,
        detail: &Detail,
        policy: &Policy,
    ) -> Result<Option<CancelSignal>, Halt> {
        let (voided_by, (by, reason)) = match &detail.mismatch {
            _ if policy.is_denied => return Err(DENIED.to_owned().into()),
            Some(mismatch) => return Err(mismatch.clone().into()),
            None if policy.asks => {
                let reason = if self.may_repeat(call) { MAY_REPEAT } else { NEEDS_APPROVAL };
                let asking = self.ask_user(call, tool, detail, reason, Wanted::Approval);
                (asking.await?, self.approver())
            }
            None => (None, (Authority::Rule, "a rule allows it")),
        };
        if detail.is_audited {
            self.rule(call, detail, Admission::Admitted, Some(by), reason, Vec::new());
        }
        Ok(voided_by)
    }

    fn approver(self) -> (Authority, &'static str) {
        match self.turn.session.setup.gate.standing_answer {
            Some(_) => (Authority::Approve, "--approve all allows it"),
            None => (Authority::Person, "a person approved it"),
        }
    }

    /// Admits a call by its guard, and gives the signal for [`Pass::voided_by`].
    async fn apply_guard(
        self,
        call: &ToolCall,
        tool: &Tool,
        detail: &Detail,
        guard: &Guard,
        policy: &Policy,
    ) -> Result<Option<CancelSignal>, Halt> {
        self.turn.consent_check().consult(&[(call, tool)]).await;
        let (consent, answer) = self.turn.consent_check().consent(call, tool);
        let evaluate = |consent| self.turn.decider().evaluate(guard, &call.args, consent);
        let mut finding = evaluate(consent);
        let asks = finding.truth != Truth::True && guard.consent().is_some_and(|it| it.asks);
        if asks {
            finding = evaluate(Finding::new(Truth::True, "the user is asked"));
        }
        let Finding { truth, because } = finding;
        let mut answers = self.turn.decider().governing_answers(guard);
        answers.extend(answer);

        let rests_on_consent = evaluate(Finding::new(Truth::False, "")).truth != Truth::True;
        let is_unsure = truth == Truth::Unknown && policy.asks_if_unsure;
        if truth != Truth::True && !is_unsure {
            // The ruling is for people, so the advice goes to the model alone.
            self.rule(call, detail, Admission::Refused, None, &because, answers);
            return Err(
                format!("{because}. Tell the user, and ask them before you try again.").into()
            );
        }
        let doubts = [
            (asks, NEEDS_CONSENT),
            (is_unsure, because.as_str()),
            (self.has_unsettled(tool), IN_DOUBT),
            (policy.asks, NEEDS_APPROVAL),
        ];
        let doubts = Vec::from_iter(doubts.into_iter().filter_map(|(is, why)| is.then_some(why)));
        if doubts.is_empty() {
            let by = if answers.is_empty() { Authority::Rule } else { Authority::Judge };
            self.rule(call, detail, Admission::Admitted, Some(by), &because, answers);
            return Ok(self.superseded_if(rests_on_consent));
        }
        let doubt = &doubts.join(", and ");
        self.rule(call, detail, Admission::Asked, None, doubt, answers.clone());
        let wanted = match doubts.len() {
            _ if !asks => Wanted::Approval,
            1 => Wanted::Consent,
            _ => Wanted::Both,
        };
        let verdict = self.ask_user(call, tool, detail, doubt, wanted).await;
        let (by, approval) = self.approver();
        match &verdict {
            Ok(_) => self.rule(call, detail, Admission::Admitted, Some(by), approval, answers),
            Err(Halt::Refused(reason)) => {
                self.rule(call, detail, Admission::Refused, None, reason, answers)
            }
            Err(Halt::Parked) => {}
        }
        verdict.map(|approval| self.superseded_if(guard.consent().is_some()).or(approval))
    }

    fn has_unsettled(self, tool: &Tool) -> bool {
        let is_unsettled = |run: &Run| run.is_unsettled() && !run.read_only;
        self.turn.session.journal.read(|history| history.ledger.of(tool.name()).any(is_unsettled))
    }

    fn may_repeat(self, call: &ToolCall) -> bool {
        self.turn.session.journal.read(|history| {
            let mut runs = history.ledger.of(&call.name);
            runs.any(|it| it.is_unsettled() && !it.read_only && it.is_like(&history.likeness(call)))
        })
    }

    pub fn rule(
        self,
        call: &ToolCall,
        detail: &Detail,
        verdict: Admission,
        by: Option<Authority>,
        reason: &str,
        answers: Vec<Judgement>,
    ) {
        let (id, target, answered_by) =
            (call.id.clone(), detail.target.clone(), detail.answered_by.clone());
        let ruling =
            Ruling { id, verdict, by, answered_by, target, reason: reason.into(), answers };
        self.turn
            .decider()
            .report(DecisionReport { ruling: Some(ruling), ..DecisionReport::default() });
    }
}
