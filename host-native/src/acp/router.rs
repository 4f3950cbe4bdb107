//! Keeps track of sessions and turns, and hands the agent's messages to the receivers.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, Mutex, Weak},
};

use serde_json::{Value, json};
use tokio::{
    sync::{mpsc::UnboundedSender, oneshot, watch},
    time::Instant,
};

use super::{
    Block, Error, PermissionOption, PermissionRequest, Result, SessionDetails, SessionId,
    SessionNotification, ToolCall, TurnOutcome, Update,
    budget::{Budget, Share, weigh},
    json::items,
    lock,
    permission::Answer,
    rpc::{Handler, Responder, Rpc},
};

pub(super) struct Router {
    pub rpc: Rpc,
    backlog: Budget,
    /// Messages are queued under this lock, so their order on the wire is that of the state.
    state: Mutex<State>,
    ending: watch::Sender<Option<Error>>,
}

#[derive(Default)]
struct State {
    /// `None` after the end, which closes the receivers.
    outlets: Option<(UnboundedSender<SessionNotification>, UnboundedSender<PermissionRequest>)>,
    sequence: u64,
    sessions: HashMap<SessionId, SessionDetails>,
    turns: HashMap<SessionId, Turn>,
    questions: Vec<(SessionId, Weak<Answer>)>,
    /// The sessions whose history is being dropped, and when the last of it came.
    replays: HashMap<SessionId, Instant>,
}

struct Turn {
    is_cancelled: bool,
    context_tokens: u64,
    /// Whether a reset has been passed on, and no text since.
    is_restarting: bool,
    ending: watch::Sender<Option<Result<()>>>,
}

impl Turn {
    fn take_in(&mut self, update: &mut Update, raw: &Value) {
        match update {
            Update::Usage { used, .. } => self.context_tokens = *used,
            // The Gemini CLI flags only its next text as a reset, which may come after a tool call.
            Update::Thought(chunk) if raw["_meta"]["retry"] == true => {
                (chunk.reset, self.is_restarting) = (true, true);
            }
            Update::Message(chunk) => chunk.reset &= !mem::take(&mut self.is_restarting),
            _ => {}
        }
    }
}

/// Resolves when one turn has ended.
pub(crate) struct TurnEnding(watch::Receiver<Option<Result<()>>>);

impl TurnEnding {
    pub async fn wait(mut self) -> Result<()> {
        let ending = self.0.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        ending.unwrap_or(Err(Error::Closed))
    }
}

impl Router {
    pub fn new(
        rpc: Rpc,
        updates: UnboundedSender<SessionNotification>,
        requests: UnboundedSender<PermissionRequest>,
    ) -> Self {
        let state = Mutex::new(State { outlets: Some((updates, requests)), ..State::default() });
        Self { rpc, backlog: Budget::new(), state, ending: watch::Sender::new(None) }
    }

    pub fn prompt(self: &Arc<Self>, id: &SessionId, prompt: Vec<Block>) -> Result<TurnEnding> {
        let params = json!({"sessionId": id, "prompt": prompt});
        let mut state = lock(&self.state);
        self.check_open()?;
        state.session(id)?;
        if state.turns.contains_key(id) {
            return Err(Error::Busy);
        }
        let (ending, ended) = watch::channel(None);
        state.replays.remove(id);
        let turn = Turn { is_cancelled: false, context_tokens: 0, is_restarting: false, ending };
        state.turns.insert(id.clone(), turn);
        let (router, id) = (self.clone(), id.clone());
        self.rpc.request("session/prompt", params, move |reply| {
            lock(&router.state).end_turn(&id, reply);
        });
        Ok(TurnEnding(ended))
    }

    pub fn cancel(&self, id: &SessionId) -> oneshot::Receiver<()> {
        let mut state = lock(&self.state);
        if let Some(turn) = state.turns.get_mut(id) {
            turn.is_cancelled = true;
        }
        // The cancel is sent first, or the agent would take the cancelled questions for refusals
        // and go on.
        let written = self.rpc.notify("session/cancel", json!({"sessionId": id}));
        state.cancel_questions(|session| session == id);
        written
    }

    pub fn turn(&self, id: &SessionId) -> Option<TurnEnding> {
        lock(&self.state).turns.get(id).map(|turn| TurnEnding(turn.ending.subscribe()))
    }

    pub fn busy_sessions(&self) -> Vec<SessionId> {
        lock(&self.state).turns.keys().cloned().collect()
    }

    pub fn open_session(&self, details: SessionDetails) {
        lock(&self.state).sessions.insert(details.id.clone(), details);
    }

    pub fn forget_session(&self, id: &SessionId) {
        lock(&self.state).sessions.remove(id);
    }

    pub fn session(&self, id: &SessionId) -> Result<SessionDetails> {
        lock(&self.state).session(id).cloned()
    }

    pub fn revise_session(&self, id: &SessionId, change: &Value) {
        if let Ok(session) = lock(&self.state).session(id) {
            session.revise(change);
        }
    }

    /// Drops the session's messages until its next prompt, or stops doing so.
    pub fn drop_replay(&self, id: &SessionId, is_dropped: bool) {
        let replays = &mut lock(&self.state).replays;
        if is_dropped {
            replays.insert(id.clone(), Instant::now())
        } else {
            replays.remove(id)
        };
    }

    pub fn last_replay(&self, id: &SessionId) -> Option<Instant> {
        lock(&self.state).replays.get(id).copied()
    }

    /// Fails every turn and closes the receivers. The first cause is the one that stays.
    pub fn end(&self, cause: Error) {
        let mut state = lock(&self.state);
        if state.outlets.is_some() {
            self.ending.send_replace(Some(cause.clone()));
            for id in state.turns.keys().cloned().collect::<Vec<_>>() {
                state.end_turn(&id, Err(cause.clone()));
            }
            state.cancel_questions(|_| true);
            state.outlets = None;
        }
    }

    pub fn check_open(&self) -> Result<()> {
        self.ending.borrow().clone().map_or(Ok(()), Err)
    }

    pub async fn ended(&self) -> Error {
        let mut ending = self.ending.subscribe();
        let cause = ending.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        cause.unwrap_or(Error::Closed)
    }

    fn reserve(&self, params: &Value) -> Option<Share> {
        let share = self.backlog.take(weigh(params));
        if share.is_none() {
            let cause = "512 MiB of the agent's updates are unread; read or drop the receivers";
            self.end(Error::Limit(cause.into()));
        }
        share
    }
}

impl Handler for Router {
    fn notified(&self, method: &str, mut params: Value) {
        let ("session/update", Some(id)) = (method, SessionId::read(&params)) else { return };
        let Some(share) = self.reserve(&params) else { return };
        let raw = params["update"].take();
        let mut update = Update::read(&raw);

        let mut state = lock(&self.state);
        if let Some(last) = state.replays.get_mut(&id).filter(|_| update.is_conversation()) {
            *last = Instant::now();
            return;
        }
        if let Some(turn) = state.turns.get_mut(&id) {
            turn.take_in(&mut update, &raw);
        }
        if let (Update::Other(change), Some(session)) = (&update, state.sessions.get_mut(&id)) {
            session.revise(change);
        }
        state.deliver(id, update, raw, Some(share));
    }

    fn asked(&self, method: &str, params: Value, responder: Responder) {
        if method != "session/request_permission" {
            return responder.method_not_found();
        }
        let (Some(session_id), Some(tool_call)) =
            (SessionId::read(&params), ToolCall::read(&params["toolCall"]))
        else {
            return responder.invalid_params();
        };
        let options = items(&params["options"]).filter_map(PermissionOption::read).collect();
        // From here on, any return that drops `answer` tells the agent `cancelled`.
        let answer = Arc::new(Answer::new(self.rpc.clone(), responder));
        let Some(_share) = self.reserve(&params) else { return };

        let mut state = lock(&self.state);
        // The request crossed our cancel on the wire.
        if state.turns.get(&session_id).is_some_and(|turn| turn.is_cancelled) {
            return;
        }
        state.questions.retain(|(_, answer)| answer.strong_count() > 0);
        state.questions.push((session_id.clone(), Arc::downgrade(&answer)));
        state.sequence += 1;
        if let State { outlets: Some((_, requests)), sequence, .. } = &*state {
            let sequence = *sequence;
            let request =
                PermissionRequest { session_id, tool_call, options, sequence, answer, _share };
            let _ = requests.send(request);
        }
    }
}

impl State {
    fn session(&mut self, id: &SessionId) -> Result<&mut SessionDetails> {
        self.sessions.get_mut(id).ok_or_else(|| {
            Error::InvalidInput(format!("session `{id}` is not open here; create or load it first"))
        })
    }

    fn end_turn(&mut self, id: &SessionId, reply: Result<Value>) {
        let Some(turn) = self.turns.remove(id) else { return };
        let outcome = match reply {
            // Some agents report the abort of their own model call as an error.
            Err(Error::Refused { .. }) if turn.is_cancelled => Ok(TurnOutcome::cancelled()),
            reply => reply.and_then(|result| TurnOutcome::read(result, turn.context_tokens)),
        };
        let ending = outcome.as_ref().map(drop).map_err(Error::clone);
        self.cancel_questions(|session| session == id);
        self.deliver(id.clone(), Update::TurnEnded(outcome), Value::Null, None);
        turn.ending.send_replace(Some(ending));
    }

    fn cancel_questions(&mut self, of: impl Fn(&SessionId) -> bool) {
        let questions = self.questions.extract_if(.., |(session, _)| of(session));
        questions.filter_map(|(_, answer)| answer.upgrade()).for_each(|answer| answer.cancel());
    }

    fn deliver(
        &mut self,
        session_id: SessionId,
        update: Update,
        raw: Value,
        _share: Option<Share>,
    ) {
        self.sequence += 1;
        if let Some((updates, _)) = &self.outlets {
            let sequence = self.sequence;
            let _ = updates.send(SessionNotification { session_id, update, raw, sequence, _share });
        }
    }
}
