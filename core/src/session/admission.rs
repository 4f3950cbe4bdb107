//! The gate: the stage, then the tool's guard and rule, then the hooks.

use super::turn::ActiveTurn;
use crate::{
    Admission, Authority, DecisionReport, Diff, Judgement, PermissionRequest, Ruling, StepKind,
    Tool, ToolCall,
    gate::{
        flow::{
            Guard,
            evaluate::{Finding, Truth},
        },
        policy::Policy,
    },
    history::ledger::{Run, Spent},
};

pub(crate) const NEEDS_APPROVAL: &str = "this tool needs approval";
pub(crate) const DENIED: &str = "this tool is not allowed.";

/// Leave to start one call.
pub(crate) struct Pass {
    pub run: Run,
    /// Whether it rests on the user's yes, which a newer message voids up to the last moment.
    pub rests_on_consent: bool,
}

/// What is known of a coding agent's call besides its arguments.
#[derive(Default)]
pub(crate) struct Detail {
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
    /// Decides one call. A refusal is the reason, in words for the model.
    pub async fn admit(
        self,
        call: &ToolCall,
        tool: &Tool,
        detail: &Detail,
    ) -> Result<Pass, String> {
        let setup = &self.turn.session.setup;
        let policy = setup.gate.policy(tool);
        let refuse = |reason: String, is_recorded: bool| {
            if is_recorded {
                self.rule(call, detail, Admission::Refused, None, &reason, Vec::new());
            }
            reason
        };
        if let Some(reason) = self.bar(call, tool) {
            return Err(refuse(reason, true));
        }
        let mut rests_on_consent = false;
        match &policy.guard {
            Some(guard) if !policy.is_denied => {
                rests_on_consent = self.apply_guard(call, tool, detail, guard, &policy).await?
            }
            _ => {
                let admitted = self.apply_rule(call, detail, &policy).await;
                let (by, reason) = admitted.map_err(|reason| refuse(reason, detail.is_audited))?;
                if detail.is_audited {
                    self.rule(call, detail, Admission::Admitted, Some(by), reason, Vec::new());
                }
            }
        }
        // An earlier ruling must not stand as the last word.
        let screened = setup.hooks.screen_tool(&setup.host, call).await;
        screened.map_err(|reason| refuse(reason, detail.is_audited || policy.guard.is_some()))?;

        let (likeness, key) = self.turn.session.journal.read(|history| {
            let likeness = history.likeness(call);
            let key = history.ledger.key_to_repeat(&call.name, &likeness);
            (likeness, key)
        });
        let key = key.unwrap_or_else(|| setup.host.uuid());
        let spend = |_| Spent { turn: Some(self.turn.number), digest: likeness.parsed };
        let run = Run {
            guarded: tool.is_once || policy.guard.is_some(),
            consent: policy.consent().map(spend),
            written: likeness.written,
            ..Run::new(call.clone(), self.turn.number, key, tool.is_read_only)
        };
        Ok(Pass { run, rests_on_consent })
    }

    /// What rules a call out whatever any judge or person says.
    pub(crate) fn bar(self, call: &ToolCall, tool: &Tool) -> Option<String> {
        if let Some(stage) = self.turn.session.stage().filter(|stage| !stage.allows(tool.name())) {
            return Some(format!("this tool cannot be used in stage `{}`.", stage.id));
        }
        let needs_consent = self.turn.session.setup.gate.policy(tool).consent().is_some();
        self.turn.session.journal.read(|history| {
            let likeness = needs_consent.then(|| history.likeness(call));
            let mut admitted = history.ledger.spent(tool.name(), self.turn.number);
            if let Some((first, _)) = likeness.and_then(|it| admitted.find(|(run, _)| run.is_like(&it))) {
                let result = history.result_of(first);
                return Some(format!("this very call was already made on the user's yes, and {result}. Do not repeat it."));
            }
            let first = history.ledger.of(tool.name()).find(|run| tool.is_once && !run.is_not_done())?;
            Some(format!("this tool can be used only once. It was, and {}.", history.result_of(first)))
        })
    }

    /// Says who admits a call that has no guard, and why.
    async fn apply_rule(
        self,
        call: &ToolCall,
        detail: &Detail,
        policy: &Policy,
    ) -> Result<(Authority, &'static str), String> {
        match &detail.mismatch {
            _ if policy.is_denied => Err(DENIED.into()),
            Some(mismatch) => Err(mismatch.clone()),
            None if policy.asks => {
                self.ask_person(call, detail, NEEDS_APPROVAL).await.map(|()| self.approver())
            }
            None => Ok((Authority::Rule, "a rule allows it")),
        }
    }

    fn approver(self) -> (Authority, &'static str) {
        match self.turn.session.setup.gate.standing_answer {
            Some(_) => (Authority::Approve, "--approve all allows it"),
            None => (Authority::Person, "a person approved it"),
        }
    }

    /// Says whether the call is admitted on the strength of the user's yes.
    async fn apply_guard(
        self,
        call: &ToolCall,
        tool: &Tool,
        detail: &Detail,
        guard: &Guard,
        policy: &Policy,
    ) -> Result<bool, String> {
        self.turn.consent_check().consult(&[(call, tool)]).await;
        let (consent, answer) = self.turn.consent_check().consent(call, tool);
        let Finding { truth, because } = self.turn.decider().evaluate(guard, &call.args, consent);
        let mut answers = self.turn.decider().governing_answers(guard);
        answers.extend(answer);

        let without_consent =
            self.turn.decider().evaluate(guard, &call.args, Finding::new(Truth::False, ""));
        let rests_on_consent = without_consent.truth != Truth::True;
        let is_unsure = truth == Truth::Unknown && policy.asks_if_unsure;
        if truth != Truth::True && !is_unsure {
            // The ruling is for people, so the advice goes to the model alone.
            self.rule(call, detail, Admission::Refused, None, &because, answers);
            return Err(format!("{because}. Tell the user, and ask them before you try again."));
        }
        let doubts = [
            (is_unsure, because.as_str()),
            (
                self.has_unsettled(tool),
                "an earlier call of this tool may or may not have taken effect",
            ),
            (policy.asks, NEEDS_APPROVAL),
        ];
        let doubts = Vec::from_iter(doubts.into_iter().filter_map(|(is, why)| is.then_some(why)));
        if doubts.is_empty() {
            let by = if answers.is_empty() { Authority::Rule } else { Authority::Judge };
            self.rule(call, detail, Admission::Admitted, Some(by), &because, answers);
            return Ok(rests_on_consent);
        }
        let doubt = &doubts.join(", and ");
        self.rule(call, detail, Admission::Asked, None, doubt, answers.clone());
        let verdict = self.ask_person(call, detail, doubt).await;
        let (by, approval) = self.approver();
        match &verdict {
            Ok(()) => self.rule(call, detail, Admission::Admitted, Some(by), approval, answers),
            Err(reason) => self.rule(call, detail, Admission::Refused, None, reason, answers),
        }
        verdict.map(|()| guard.consent().is_some())
    }

    fn has_unsettled(self, tool: &Tool) -> bool {
        let is_unsettled = |run: &Run| run.is_unsettled() && !run.read_only;
        self.turn.session.journal.read(|history| history.ledger.of(tool.name()).any(is_unsettled))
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
        let (id, target) = (call.id.clone(), detail.target.clone());
        let ruling = Ruling { id, verdict, by, target, reason: reason.into(), answers };
        self.turn
            .decider()
            .report(DecisionReport { ruling: Some(ruling), ..DecisionReport::default() });
    }

    async fn ask_person(
        self,
        call: &ToolCall,
        detail: &Detail,
        reason: &str,
    ) -> Result<(), String> {
        let Some(handler) = &self.turn.session.setup.gate.on_permission else {
            return Err(format!("{reason}, and there is nobody to ask."));
        };
        let ToolCall { id, name, args } = call.clone();
        let request = PermissionRequest {
            id,
            name,
            args,
            reason: reason.to_owned(),
            title: detail.title.clone(),
            diffs: detail.diffs.clone(),
        };
        let new_message = self.turn.session.open_question();
        self.turn.session.emit(StepKind::Permission(request.clone()));
        let answer = new_message.guard(handler.call(request)).await;
        self.turn.session.close_question();
        match answer {
            Some(Ok(verdict)) => verdict.into_result(),
            Some(Err(error)) => Err(format!("asking for approval failed: {error}")),
            None => Err("the user sent a new message instead of approving it.".into()),
        }
    }
}
