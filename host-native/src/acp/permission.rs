//! An agent asks before it runs a tool.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    SessionId, ToolCall,
    budget::Share,
    json::text,
    lock,
    rpc::{Responder, Rpc},
};

/// A call that waits for an answer. Dropping it unanswered says `cancelled`.
///
/// Each way to answer tells whether that answer went out. It does not if the request was cancelled
/// first, or if no option fits, in which case the agent is told `cancelled`.
pub struct PermissionRequest {
    /// Whose it is.
    pub session_id: SessionId,
    /// What the agent wants to do.
    pub tool_call: ToolCall,
    /// The answers that it offers.
    pub options: Vec<PermissionOption>,
    pub(super) sequence: u64,
    pub(super) answer: Arc<Answer>,
    pub(super) _share: Share,
}

impl PermissionRequest {
    /// Allows this call only.
    pub fn allow(self) -> bool {
        self.choose(OptionKind::AllowOnce)
    }

    /// Refuses this call only.
    pub fn deny(self) -> bool {
        self.choose(OptionKind::RejectOnce)
    }

    /// Takes the option of `kind`. Where several have it their reach differs, as with the Gemini
    /// CLI's "always" for one MCP tool or its whole server, so none fits: use
    /// [`select`](Self::select).
    pub fn choose(self, kind: OptionKind) -> bool {
        let is_lasting = !matches!(kind, OptionKind::AllowOnce | OptionKind::RejectOnce);
        let mut fitting = self.options.iter().filter(|option| option.kind == kind);
        let option = fitting.next().filter(|_| !is_lasting || fitting.next().is_none());
        option.is_some_and(|option| self.answer.select(&option.id))
    }

    /// Takes the offered option with this `id`, for instance one that a person picked.
    pub fn select(self, id: &str) -> bool {
        self.options.iter().any(|option| option.id == id) && self.answer.select(id)
    }

    /// Resolves once an answer is no longer wanted: the turn was cancelled or has ended, the agent
    /// took the request back, or the connection is gone.
    pub async fn cancelled(&self) {
        let Some(withdrawn) = lock(&self.answer.responder).as_ref().map(Responder::withdrawn)
        else {
            return;
        };
        let mut given = self.answer.given.subscribe();
        tokio::select! {
            () = withdrawn => {}
            _ = given.wait_for(|given| *given) => {}
        }
    }
}

impl fmt::Debug for PermissionRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PermissionRequest")
            .field("session_id", &self.session_id)
            .field("tool_call", &self.tool_call)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// One answer that an agent offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PermissionOption {
    /// The agent's id for it.
    pub id: String,
    /// Its label.
    pub name: String,
    /// What it means.
    pub kind: OptionKind,
}

impl PermissionOption {
    pub(super) fn read(json: &Value) -> Option<Self> {
        let kind = match json["kind"].as_str()? {
            "allow_once" => OptionKind::AllowOnce,
            "allow_always" => OptionKind::AllowAlways,
            "reject_once" => OptionKind::RejectOnce,
            "reject_always" => OptionKind::RejectAlways,
            other => OptionKind::Other(other.into()),
        };
        Some(Self {
            id: text(&json["optionId"])?,
            name: text(&json["name"]).unwrap_or_default(),
            kind,
        })
    }
}

/// What a [`PermissionOption`] means.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionKind {
    /// Run this call.
    AllowOnce,
    /// Run it, and stop asking about its like.
    AllowAlways,
    /// Do not run this call.
    RejectOnce,
    /// Do not run it, nor its like.
    RejectAlways,
    /// A kind of the agent's own.
    Other(String),
}

/// The single answer to a request. The request's holder and a cancel race to give it.
pub(super) struct Answer {
    rpc: Rpc,
    responder: Mutex<Option<Responder>>,
    given: watch::Sender<bool>,
}

impl Answer {
    pub fn new(rpc: Rpc, responder: Responder) -> Self {
        Self { rpc, responder: Mutex::new(Some(responder)), given: watch::Sender::new(false) }
    }

    pub fn cancel(&self) {
        self.give(json!({"outcome": "cancelled"}));
    }

    fn select(&self, id: &str) -> bool {
        self.give(json!({"outcome": "selected", "optionId": id}))
    }

    fn give(&self, outcome: Value) -> bool {
        let Some(responder) = lock(&self.responder).take() else { return false };
        self.rpc.respond(responder, json!({"outcome": outcome}));
        self.given.send_replace(true);
        true
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.cancel();
    }
}
