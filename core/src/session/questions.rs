//! Putting a question to a person: to a handler now, or into the log for later.

use std::time::Duration;

use super::{
    Operation,
    admission::{Detail, Gatekeeper, Halt},
    consent::MAX_ARGUMENT_BYTES,
};
use crate::{
    Admission, CancelSignal, PermissionRequest, StepKind, Tool, ToolCall,
    history::{
        entry::Entry,
        questions::{Answered, Asked},
    },
    host::millis,
    util::json,
};

const PENDING_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Open questions are all kept, listed and shown to the judge, so a model may not pile them up.
const MAX_OPEN: usize = 100;

pub(super) const NOT_AN_ANSWER: &str = "the user sent a new message instead of approving it.";
const HOLDS_SECRET: &str =
    "its arguments hold a secret, which cannot be saved while the call waits for approval.";

/// What the user is asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// What a rule leaves to a person.
    Approval,
    /// Their consent, which they may also type.
    Consent,
    Both,
}

impl Gatekeeper<'_> {
    /// Asks the user about `call`. If a person approves it, gives the signal that a newer message
    /// fires to void that approval.
    pub(super) async fn ask_user(
        self,
        call: &ToolCall,
        tool: &Tool,
        detail: &Detail,
        reason: &str,
        wanted: Wanted,
    ) -> Result<Option<CancelSignal>, Halt> {
        let session = &self.turn.session;
        let (gate, can_wait) =
            (&session.setup.gate, session.setup.driver.supports(Operation::Wait));
        // A flag on the command line is nobody's consent.
        let is_person = gate.standing_answer.is_none();
        let handler =
            gate.on_permission.as_ref().filter(|_| is_person || wanted == Wanted::Approval);
        if handler.is_none() && !(can_wait && (gate.asks_later || wanted != Wanted::Approval)) {
            return Err(format!("{reason}, and there is nobody to ask.").into());
        }
        let mut asked = self.question(call, tool, reason).await?;
        asked.title = asked.title.or(detail.title.clone());
        asked.typed = wanted == Wanted::Consent && json::text_len(&call.args) <= MAX_ARGUMENT_BYTES;
        let Some(handler) = handler else { return Err(self.park(asked)) };

        let request = PermissionRequest { diffs: detail.diffs.clone(), ..asked.request() };
        let new_message = session.open_question(&request);
        let is_logged = can_wait && is_person && !self.holds_secret(call);
        if is_logged {
            session.log(Entry::Asked(asked));
            self.turn
                .flush()
                .await
                .map_err(|error| format!("asking for approval failed: {error}"))?;
        } else {
            session.emit(StepKind::Permission(request.clone()));
        }
        let answer = new_message.guard(handler.call(request)).await;
        session.close_question();
        let refusal = match answer {
            Some(Ok(verdict)) => verdict.into_result().err(),
            Some(Err(error)) => return Err(format!("asking for approval failed: {error}").into()),
            None if is_logged && wanted == Wanted::Consent => {
                self.turn.wait_for_user();
                return Err(Halt::Parked);
            }
            None => return Err(NOT_AN_ANSWER.to_owned().into()),
        };
        if is_logged {
            let yes = Answered::new(&call.id, session.setup.host.now_ms());
            session.journal.record(Entry::Answered(Answered { refusal: refusal.clone(), ..yes }));
        }
        refusal.map_or(Ok(is_person.then_some(new_message)), |reason| Err(reason.into()))
    }

    /// Leaves the call waiting for the tool's approver, if it has one.
    pub(super) async fn ask_approver(self, call: &ToolCall, tool: &Tool) -> Result<(), Halt> {
        let Some(role) = &tool.approver else { return Ok(()) };
        let reason = format!("this tool needs approval by {role}");
        let asked =
            Asked { approver: Some(role.clone()), ..self.question(call, tool, &reason).await? };
        self.rule(call, &Detail::default(), Admission::Asked, None, &reason, Vec::new());
        Err(self.park(asked))
    }

    fn park(self, asked: Asked) -> Halt {
        if self.holds_secret(&asked.call) {
            let (call, detail) = (&asked.call, &Detail::default());
            self.rule(call, detail, Admission::Refused, None, HOLDS_SECRET, Vec::new());
            return Halt::Refused(HOLDS_SECRET.into());
        }
        if asked.approver.is_none() {
            self.turn.wait_for_user();
        }
        self.turn.session.log(Entry::Asked(asked));
        Halt::Parked
    }

    /// The log would have such a call with its secret hidden, and a yes would then run that.
    fn holds_secret(self, call: &ToolCall) -> bool {
        self.turn.session.setup.secrets.hide_in(call.args.clone()) != call.args
    }

    async fn question(self, call: &ToolCall, tool: &Tool, reason: &str) -> Result<Asked, String> {
        let (setup, journal) = (&self.turn.session.setup, &self.turn.session.journal);
        if journal.read(|history| history.questions.len()) >= MAX_OPEN {
            return Err(format!(
                "{reason}, and {MAX_OPEN} other calls already wait for an answer."
            ));
        }
        let timeout = millis(setup.gate.pending_timeout.unwrap_or(PENDING_TIMEOUT));
        Ok(Asked {
            call: call.clone(),
            title: tool.title(&setup.host, &call.args).await?,
            written: journal.read(|history| history.written_args(&call.id).cloned()),
            reason: reason.into(),
            approver: None,
            typed: false,
            expires_at: setup.host.now_ms().saturating_add(timeout),
        })
    }
}
