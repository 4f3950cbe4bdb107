//! Decides the calls that the CLI asks about.

use serde_json::Value;
use turnkeep_core::{BoxError, backend::Callback};

use super::ToolUse;
use crate::acp::{PermissionOption, PermissionRequest};

/// What `can_use_tool` answers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PermissionDecision {
    /// Run this call, and ask again next time.
    Allow,
    /// Run it with this input. The protocol cannot change a call, so any input but the call's own
    /// denies it.
    AllowWithInput(Value),
    /// Do not run it.
    Deny {
        /// Why. It goes into the call's result for you; the protocol cannot tell the model.
        message: String,
        /// Whether to cancel the turn too.
        interrupt: bool,
    },
}

impl PermissionDecision {
    /// Denies the call, and lets the turn go on.
    pub fn deny(message: impl Into<String>) -> Self {
        Self::Deny { message: message.into(), interrupt: false }
    }
}

/// What else is known of a call that waits for permission.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PermissionContext {
    /// The call's id.
    pub tool_use_id: String,
    /// The session.
    pub session_id: String,
    /// What the call does, for people.
    pub title: Option<String>,
    /// Such as `edit` or `execute`.
    pub kind: Option<String>,
    /// The paths that it touches.
    pub locations: Vec<String>,
    /// The answers that the CLI offers.
    pub options: Vec<PermissionOption>,
}

/// Puts permission requests to a function of the tool's name, its input and a context.
///
/// The function may take as long as a person does, and is dropped if the turn is cancelled. If it
/// fails or panics, the call is denied. It runs as the turn's stream is read.
#[derive(Clone, Debug)]
pub struct PermissionHandler(Callback<(String, Value, PermissionContext), PermissionDecision>);

impl PermissionHandler {
    /// Wraps `decide`.
    pub fn new<F>(
        decide: impl Fn(String, Value, PermissionContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<PermissionDecision, BoxError>> + Send + 'static,
    {
        Self(Callback::new(move |(name, input, context)| decide(name, input, context)))
    }

    /// Asks about `request`, without answering it. The decision is `Allow` or `Deny`.
    pub(super) async fn decide(&self, request: &PermissionRequest) -> PermissionDecision {
        let call = &request.tool_call;
        let ToolUse { id, name, input } = ToolUse::new(call);
        let context = PermissionContext {
            tool_use_id: id,
            session_id: request.session_id.to_string(),
            title: call.title.clone(),
            kind: call.kind.clone(),
            locations: call.locations.clone(),
            options: request.options.clone(),
        };
        match self.0.call((name, input.clone(), context)).await {
            Ok(PermissionDecision::AllowWithInput(same)) if same == input => {
                PermissionDecision::Allow
            }
            Ok(PermissionDecision::AllowWithInput(_)) => {
                PermissionDecision::deny("the input of a call cannot be changed")
            }
            Ok(decision) => decision,
            Err(error) => PermissionDecision::deny(format!("`can_use_tool` failed: {error}")),
        }
    }
}
