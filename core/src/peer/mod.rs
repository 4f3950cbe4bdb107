//! An agent that keeps the model's context and runs its own tools.
//!
//! A [`Peer`] gets the same log, gate and steps as a model by reporting what happens to a
//! [`PeerTurn`].

pub(crate) mod lost;
pub(crate) mod turn;
pub(crate) mod unasked;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use self::turn::PeerTurn;
use crate::{
    Result, Tool,
    session::{Driver, Operation, Session, turn::ActiveTurn},
};

/// An agent at the other end of a conversation.
#[async_trait]
pub trait Peer: Send + Sync + 'static {
    /// Gets ready, once the log is loaded. `saved` is from the last [`PeerTurn::save_session`].
    async fn attach(&self, saved: Option<Value>) -> Result<()>;

    /// Has the agent answer [`PeerTurn::content`]. It must return soon after a cancel.
    ///
    /// The kind of an error decides the turn's status: `Cancelled`, `Truncated`, `Blocked`, or
    /// any other for `failed`.
    async fn answer(&self, turn: &PeerTurn<'_>) -> Result<()>;

    /// Whether the agent can change its model for one turn.
    fn takes_model_override(&self) -> bool;

    /// Whether the agent can change its thinking level for one turn.
    fn takes_thinking_override(&self) -> bool;

    /// Stops the agent. It may be called more than once, and without `attach`.
    async fn close(&self) -> Result<()>;
}

/// What rules and guards see of a kind of call that the agent runs itself.
pub(crate) fn stand_in(name: &str, description: &str) -> Tool {
    let never_run = |_, _| async { Err::<(), _>("the agent runs this itself".into()) };
    Tool::new(name, description, json!({"type": "object"}), never_run).ask_by_default()
}

pub(crate) struct Delegated(pub Arc<dyn Peer>);

#[async_trait]
impl Driver for Delegated {
    async fn run(&self, turn: &ActiveTurn) -> Result<Option<Value>> {
        turn.decider().brief();
        turn.flush().await?;
        PeerTurn::new(turn).run(&*self.0).await.map(|()| None)
    }

    async fn compact(&self, _: &Session) -> Result<bool> {
        Ok(false)
    }

    fn supports(&self, operation: Operation) -> bool {
        match operation {
            Operation::ModelOverride => self.0.takes_model_override(),
            Operation::ThinkingOverride => self.0.takes_thinking_override(),
            _ => false,
        }
    }

    async fn close(&self) -> Result<()> {
        self.0.close().await
    }
}
