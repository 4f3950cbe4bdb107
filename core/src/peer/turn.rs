//! Turns what an agent reports into log entries and steps.

use std::{mem, sync::Mutex, time::Duration};

use serde_json::{Value, json};

use super::{Peer, lost, unasked};
use crate::{
    Admission, Authority, CancelSignal, Content, Diff, ErrorKind, Media, Part, PlanEntry, Result,
    Rule, StepKind, ThinkingLevel, ToolCall, ToolStatus, Usage,
    gate::{policy::PEER_TOOLS, tools::output::to_output},
    history::{
        entry::{Entry, Outcome, Piece, Reply},
        item::{Item, ItemKind},
        ledger::Run,
    },
    session::{
        admission::{Detail, Halt},
        calls::refused,
        consent::SUPERSEDED,
        turn::ActiveTurn,
    },
    types::{error::cancelled, secrets},
    util::sync::{before, lock},
};

const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(500);

/// The files or the command of an agent's call. Only a host can tell where a path leads.
pub trait Target: Send + Sync {
    /// In words for the record, if the agent has said what it is.
    fn describe(&self) -> Option<String>;

    /// Why a `rule` on paths or commands does not admit it, if it does not.
    fn mismatch(&self, rule: &Rule) -> Option<String>;

    /// Whether it is a command that is known to change nothing.
    fn only_looks(&self) -> bool;
}

/// A call that an agent asks leave to make.
#[derive(Clone, Debug)]
pub struct Proposal {
    /// Its ACP tool kind, such as `edit`.
    pub kind: String,
    /// What rules and guards see.
    pub args: Value,
    /// What it does, for a person who is asked.
    pub title: Option<String>,
    /// The files that it would change.
    pub diffs: Vec<Diff>,
}

/// One turn of a conversation with a [`Peer`].
///
/// Calls are named by the id that [`call`](Self::call) gives. Reports about one that already has
/// its result are ignored.
pub struct PeerTurn<'a> {
    turn: &'a ActiveTurn,
    /// What the agent has said since its last call.
    reply: Mutex<Reply>,
    /// The agent's words on their way out. It can read its environment, so they may hold secrets.
    text: Mutex<secrets::Stream>,
    thought: Mutex<secrets::Stream>,
    attempt: Mutex<u32>,
    /// Fires once the agent has been caught at what it may not do, and is told to stop.
    caught: CancelSignal,
    /// The gate takes one call at a time, so that each sees the last in the ledger.
    gate: futures_util::lock::Mutex<()>,
}

impl<'a> PeerTurn<'a> {
    pub(super) fn new(turn: &'a ActiveTurn) -> Self {
        Self {
            turn,
            reply: Mutex::default(),
            text: Mutex::default(),
            thought: Mutex::default(),
            attempt: Mutex::new(1),
            caught: CancelSignal::new(),
            gate: futures_util::lock::Mutex::new(()),
        }
    }

    pub(super) async fn run(self, peer: &dyn Peer) -> Result<()> {
        let session = &self.turn.session;
        let checkpoints = async {
            loop {
                session.setup.host.runtime.sleep(CHECKPOINT_INTERVAL).await;
                session.journal.checkpoint();
            }
        };
        let ending = before(checkpoints, peer.answer(&self)).await;
        self.log_reply();
        ending.unwrap_or_else(|| Err(cancelled()))
    }

    /// What to send: the prompt, after anything that the application has to tell the agent.
    /// A session that `is_blank` is also given the stage's instructions, however old they are.
    pub fn content(&self, is_blank: bool) -> Content {
        self.turn.session.journal.read(|history| {
            let start =
                history.items.iter().rposition(|item| matches!(item.kind, ItemKind::End(_)));
            let (past, unsent) = history.items.split_at(start.unwrap_or(0));
            let is_briefing = |item: &&Item| matches!(item.kind, ItemKind::Briefing(_));
            let is_missed = is_blank && !unsent.iter().any(|item| is_briefing(&item));
            let missed = past.iter().rfind(is_briefing).filter(|_| is_missed);
            let asides = missed.into_iter().chain(unsent).flat_map(Item::asides).map(Part::Text);
            let said = unsent.iter().flat_map(|item| match &item.kind {
                ItemKind::User(content) => content.parts(),
                _ => &[],
            });
            asides.chain(said.cloned()).collect()
        })
    }

    /// Words for an agent that forgets a turn when it is cancelled, if the last one was.
    pub fn reminder(&self) -> Option<String> {
        self.turn.session.journal.read(lost::reminder)
    }

    /// The model for this turn only.
    pub fn model_override(&self) -> Option<&str> {
        self.turn.overrides.model.as_deref()
    }

    /// The thinking level for this turn only.
    pub fn thinking_override(&self) -> Option<ThinkingLevel> {
        self.turn.overrides.thinking
    }

    /// Fires when the turn is cancelled.
    pub fn signal(&self) -> &CancelSignal {
        &self.turn.cancel
    }

    /// What [`save_session`](Self::save_session) stored. A clear forgets it.
    pub fn saved_session(&self) -> Option<Value> {
        self.turn.session.journal.read(|history| history.peer.clone())
    }

    /// Whether the log has replies from before this turn, which a new session would not know.
    pub fn has_past(&self) -> bool {
        self.turn.session.journal.read(|history| {
            history.items.iter().any(|item| item.turn < self.turn.number && item.round().is_some())
        })
    }

    /// Stores what it takes to find the agent's session again.
    pub async fn save_session(&self, session: Value) -> Result<()> {
        self.turn.session.journal.record(Entry::Peer(session));
        self.turn.flush().await
    }

    /// Tells the user something, in the transcript and as a step.
    pub fn notice(&self, text: String) {
        self.turn
            .session
            .journal
            .record(Entry::Repair { edits: Vec::new(), notice: Some(text.clone()) });
        self.turn.session.emit(StepKind::Notice { text });
    }

    /// More of the answer.
    pub fn text(&self, text: String) {
        let shown = lock(&self.text).push(&self.turn.session.setup.secrets, &text);
        self.say(Piece::Text(text), StepKind::Text { text: shown });
    }

    /// More of the agent's thinking.
    pub fn thought(&self, text: String) {
        let shown = lock(&self.thought).push(&self.turn.session.setup.secrets, &text);
        self.say(Piece::Thought(text), StepKind::Thought { text: shown });
    }

    /// Media in the answer.
    pub fn media(&self, media: Media) {
        self.finish_words();
        self.say(Piece::Media(media.clone()), StepKind::Media(media));
    }

    /// Takes back what the agent has said since its last call, because it starts that again.
    pub fn withdraw(&self, reason: String) {
        let session = &self.turn.session;
        self.finish_words();
        *lock(&self.reply) = Reply::default();
        session.journal.record(Entry::Withdrawn {});
        let mut attempt = lock(&self.attempt);
        *attempt += 1;
        session.emit(StepKind::Retry { attempt: *attempt, delay_ms: 0, reason, withdrawn: true });
    }

    /// Says that the agent waits before it makes `attempt` at a model call.
    pub fn retry(&self, attempt: u32, delay_ms: u64, reason: String) {
        self.turn.session.emit(StepKind::Retry { attempt, delay_ms, reason, withdrawn: false });
    }

    /// The agent's whole plan.
    pub fn plan(&self, entries: Vec<PlanEntry>) {
        self.turn.session.emit(StepKind::Plan { entries });
    }

    /// Anything that has no kind of step.
    pub fn other(&self, data: Value) {
        self.turn.session.emit(StepKind::Other { data });
    }

    /// Adds to the turn's usage.
    pub fn usage(&self, usage: Usage) {
        lock(&self.reply).usage = Some(usage);
        self.turn.add_usage(usage);
    }

    /// A new call of an ACP tool `kind`, such as `edit`. Gives its id in the conversation.
    pub fn call(&self, agent_id: &str, kind: &str, args: Value) -> String {
        let session = &self.turn.session;
        let is_usable =
            !agent_id.is_empty() && !session.journal.read(|history| history.knows_call(agent_id));
        let id = if is_usable { agent_id.into() } else { session.setup.host.call_id() };
        let call = ToolCall { id: id.clone(), name: tool_name(kind), args: to_arguments(args) };
        lock(&self.reply).push(Piece::Call(call.clone()).into());
        self.log_reply();
        session.emit(StepKind::ToolCall(call));
        id
    }

    /// Corrects a call's kind and arguments, as agents do once they know them.
    pub fn revise(&self, id: &str, kind: &str, args: Value) {
        let revised = ToolCall { id: id.into(), name: tool_name(kind), args: to_arguments(args) };
        if self.open_call(id).is_some_and(|call| call != revised) {
            self.turn.session.journal.record(Entry::CallRevised(revised));
        }
    }

    /// Whether call `id` still has no result.
    pub fn is_open(&self, id: &str) -> bool {
        self.open_call(id).is_some()
    }

    /// A call's progress, and the files that it changes.
    pub fn update(&self, id: &str, progress: Option<String>, diffs: Vec<Diff>) {
        if self.is_open(id) {
            self.turn.session.emit(StepKind::ToolUpdate { id: id.into(), progress, diffs });
        }
    }

    /// Notes that a call is running, so that it is `unknown` should the turn end without its result.
    pub fn started(&self, id: &str) {
        let Some(call) = self.open_call(id).filter(|_| !self.has_started(id)) else { return };
        let (turn, key) = (self.turn.number, self.turn.session.setup.host.uuid());
        let read_only = unasked::LOOKING.contains(&call.name.as_str());
        self.turn.session.journal.record(Entry::ToolStart(Run::new(call, turn, key, read_only)));
    }

    /// Takes a call through the gate, and says whether the agent may make it. Its start is stored
    /// by then; a refused call has its result. An error means that the turn is cancelled, or that
    /// the store failed and the turn has to end. A call takes the gate only once.
    pub async fn permit(&self, id: &str, proposal: Proposal, target: &dyn Target) -> Result<bool> {
        let _one_at_a_time = self.turn.until_cancelled(self.gate.lock()).await?;
        let Proposal { kind, args, title, diffs } = proposal;
        if to_output(&args) != args {
            // The guards would judge the note that the log keeps in their place.
            self.refuse(id, "its arguments are too large or too deeply nested to check.").await;
        }
        self.revise(id, &kind, args);
        let session = &self.turn.session;
        let Some(call) = self.open_call(id) else { return Ok(false) };
        let Some(tool) = session.setup.gate.tool(&call.name) else { return Ok(false) };

        let detail = Detail { title, diffs, ..self.detail(&call, target) };
        let refusal = match self
            .turn
            .until_cancelled(self.turn.gatekeeper().admit(&call, tool, &detail))
            .await?
        {
            _ if !self.is_open(id) => return Ok(false),
            Err(Halt::Refused(reason)) => reason,
            Err(Halt::Parked) => unreachable!("an agent's calls are never left waiting"),
            Ok(pass) => {
                session.journal.record(Entry::ToolStart(pass.run));
                let stored = self.turn.flush().await;
                if let Err(error) = stored.and(self.turn.heed_corrections().await) {
                    self.close(id, Outcome::skipped(), false).await;
                    return Err(error);
                }
                if !pass.voided_by.is_some_and(|it| it.is_cancelled()) {
                    return Ok(true);
                }
                self.turn.gatekeeper().rule(
                    &call,
                    &detail,
                    Admission::Refused,
                    None,
                    SUPERSEDED,
                    Vec::new(),
                );
                SUPERSEDED.into()
            }
        };
        self.refuse(id, &refusal).await;
        Ok(false)
    }

    /// Records that a call runs, or ran, with no request. An error means that it would not have
    /// been allowed, and that the turn has to end.
    pub async fn unasked(&self, id: &str, target: &dyn Target) -> Result<()> {
        let Some(call) = self.open_call(id) else { return Ok(()) };
        let detail = self.detail(&call, target);
        let objection = unasked::objection(self.turn, &call, &detail, target.only_looks()).await;
        self.record_unasked(&call, &detail, objection)
    }

    /// The same for a call that the agent made although it had been refused.
    pub fn defied(&self, id: &str, target: &dyn Target) -> Result<()> {
        let Some(call) = self.open_call(id) else { return Ok(()) };
        self.record_unasked(&call, &self.detail(&call, target), Some("it had been refused".into()))
    }

    /// The same for an admitted call that turns out to have another target. Without a rule on
    /// targets, its leave covers only what was shown, and `exceeds_leave` says that this is more.
    pub fn strayed(&self, id: &str, target: &dyn Target, exceeds_leave: bool) -> Result<()> {
        let Some(call) = self.open_call(id) else { return Ok(()) };
        let detail = self.detail(&call, target);
        match detail.mismatch.clone() {
            None if exceeds_leave && self.rule_on_targets(&call).is_none() => {
                self.record_unasked(&call, &detail, Some("it had asked about another".into()))
            }
            None => Ok(()),
            mismatch => self.record_unasked(&call, &detail, mismatch),
        }
    }

    /// Notes that the agent is told to stop, although the turn was not cancelled.
    pub fn stopping(&self) {
        self.caught.cancel();
    }

    /// Closes a call as not run, even if the agent called it running before it asked.
    pub async fn refuse(&self, id: &str, reason: &str) {
        self.close(id, refused(reason), false).await;
    }

    /// How a call came out. One that ends after a cancel is `cancelled`, whatever the agent says.
    pub async fn result(&self, id: &str, mut status: ToolStatus, mut output: Value) {
        if matches!(status, ToolStatus::Ok | ToolStatus::Error) {
            self.started(id);
            // The Gemini CLI calls a killed command completed.
            if self.signal().is_cancelled() || self.caught.is_cancelled() {
                (status, output) = (ToolStatus::Cancelled, stopped(output));
            }
        }
        self.close(id, Outcome::new(status, to_output(output)), self.has_started(id)).await;
    }

    fn rule_on_targets(&self, call: &ToolCall) -> Option<Rule> {
        let gate = &self.turn.session.setup.gate;
        gate.tool(&call.name).and_then(|tool| gate.policy(tool).on_targets)
    }

    fn detail(&self, call: &ToolCall, target: &dyn Target) -> Detail {
        let mismatch = self.rule_on_targets(call).and_then(|rule| target.mismatch(&rule));
        Detail { target: target.describe(), mismatch, is_audited: true, ..Detail::default() }
    }

    fn record_unasked(
        &self,
        call: &ToolCall,
        detail: &Detail,
        objection: Option<String>,
    ) -> Result<()> {
        let objection = objection.as_deref().map(|it| it.trim_end_matches('.'));
        let reason = match objection {
            Some(objection) => format!("the agent ran it without leave, and {objection}"),
            None => "the agent ran it without asking".into(),
        };
        let nobody = Some(Authority::Nobody);
        self.turn.gatekeeper().rule(call, detail, Admission::Unasked, nobody, &reason, Vec::new());
        self.started(&call.id);
        let Some(objection) = objection else { return Ok(()) };
        let target = detail.target.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        Err(ErrorKind::Unasked.because(format!(
            "the agent ran `{}`{target} without leave, and {objection}. It was stopped, but the \
             call may have taken effect; check what it did",
            call.name
        )))
    }

    async fn close(&self, id: &str, outcome: Outcome, ran: bool) {
        let Some(call) = self.open_call(id) else { return };
        let (result, setup) =
            (self.turn.tool_runner().log_result(&call, outcome, ran), &self.turn.session.setup);
        self.turn.decider().advance();
        before(self.turn.grace(), setup.hooks.observe_tool(&setup.host, &result)).await;
    }

    fn say(&self, piece: Piece, step: StepKind) {
        lock(&self.reply).push(piece.into());
        self.show(step);
    }

    fn show(&self, step: StepKind) {
        if !matches!(&step, StepKind::Text { text } | StepKind::Thought { text } if text.is_empty())
        {
            self.turn.session.stream(vec![step]);
        }
    }

    fn finish_words(&self) {
        let [thought, text] = [&self.thought, &self.text].map(|words| lock(words).finish());
        self.show(StepKind::Thought { text: thought });
        self.show(StepKind::Text { text });
    }

    fn log_reply(&self) {
        self.finish_words();
        let reply = mem::take(&mut *lock(&self.reply));
        *lock(&self.attempt) = 1;
        if !reply.parts.is_empty() {
            self.turn.session.journal.record(Entry::Reply(reply));
        }
    }

    fn open_call(&self, id: &str) -> Option<ToolCall> {
        self.turn
            .session
            .journal
            .read(|history| history.open_calls().into_iter().find(|call| call.id == id))
    }

    fn has_started(&self, id: &str) -> bool {
        self.turn.session.journal.read(|history| history.ledger.get(id).is_some())
    }
}

/// The result of a call that ended after a cancel, with what the agent said of it.
fn stopped(output: Value) -> Value {
    let warning = "Cancelled while running, so it may have taken effect, in part or in full";
    match output {
        Value::Null => format!("{warning}.").into(),
        Value::String(text) => format!("{warning}: {text}").into(),
        output => format!("{warning}: {output}").into(),
    }
}

/// Agents send no tool name, so rules go by the kind. One that we do not know is `other`.
fn tool_name(kind: &str) -> String {
    let name = format!("acp:{kind}");
    if PEER_TOOLS.iter().any(|(known, _)| *known == name) { name } else { "acp:other".into() }
}

/// Arguments have to be an object, or the Gemini API could not continue the conversation.
fn to_arguments(args: Value) -> Value {
    match to_output(args) {
        object @ Value::Object(_) => object,
        input => json!({"input": input}),
    }
}
