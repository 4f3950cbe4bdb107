//! The front door: send a message, get its turn.

use std::{
    fmt,
    ops::Deref,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures_util::Stream;
use serde::Deserialize;

use crate::{
    Connection, Content, Result, Step, StepKind, StepStream, TurnEnd,
    connection::Shared,
    session::{Session, schedule::Ticket},
};

/// Chats over any [`Connection`], whose methods it also has. Clones share the conversation.
///
/// ```no_run
/// # use turnkeep_core::{Agent, GeminiConnection, Result};
/// # async fn example(connection: GeminiConnection) -> Result<()> {
/// let agent = Agent::new(connection);
/// let mut answer = agent.chat("Tell me a story")?.text();
/// while let Some(piece) = answer.next().await {
///     print!("{}", piece?);
/// }
/// println!("\n{} tokens so far", agent.usage().total_tokens);
/// agent.shutdown().await
/// # }
/// ```
#[derive(Clone)]
pub struct Agent(Shared);

/// What to do with a message that arrives while a turn is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IfBusy {
    /// Fail with [`Busy`](crate::ErrorKind::Busy).
    #[default]
    Reject,
    /// Wait in line. At most 32 may, and they are not saved until their turn starts.
    Queue,
    /// Cancel the running turn and any that are queued, then start. Their messages stay in the
    /// history.
    Interrupt,
}

impl Agent {
    /// An agent over `connection`.
    pub fn new(connection: impl Connection + 'static) -> Self {
        Self(Shared(connection.session().clone()))
    }

    /// Sends a message. Fails on empty content, while a turn runs, and after shutdown.
    pub fn chat(&self, content: impl Into<Content>) -> Result<Turn> {
        self.chat_with(content, IfBusy::Reject)
    }

    /// Sends a message, and says what to do if a turn is running.
    pub fn chat_with(&self, content: impl Into<Content>, if_busy: IfBusy) -> Result<Turn> {
        let session = self.session().clone();
        let (ticket, steps) = session.submit(content.into(), if_busy)?;
        Ok(Turn { handle: TurnHandle { session, ticket }, steps })
    }

    /// For the wasm binding: the user sent a message that could not be made a [`Content`]. Like
    /// any other that is refused, it may be taking a yes back.
    #[doc(hidden)]
    pub fn supersede(&self) {
        self.session().supersede();
    }
}

impl Deref for Agent {
    type Target = dyn Connection;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Agent").field(&self.conversation_id()).finish()
    }
}

/// One message's turn: a stream of its steps, from `turn_start` to `turn_end`.
///
/// The turn runs whether or not it is read, and dropping this does not cancel it.
#[derive(Debug)]
pub struct Turn {
    handle: TurnHandle,
    steps: StepStream,
}

impl Turn {
    /// The next step, or `None` after the last. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Step>> {
        self.steps.next().await
    }

    /// Only the text of the answer, piece by piece.
    pub fn text(self) -> TextStream {
        TextStream(self.steps)
    }

    /// Waits for the end. A turn that fails has an end too: see [`TurnEnd::into_result`].
    pub async fn result(&self) -> TurnEnd {
        self.handle.result().await
    }

    /// Cancels this turn, as [`TurnHandle::cancel`] does.
    pub fn cancel(&self) {
        self.handle.cancel();
    }

    /// A way to cancel or await the turn while something else reads it.
    pub fn handle(&self) -> TurnHandle {
        self.handle.clone()
    }
}

impl Stream for Turn {
    type Item = Result<Step>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        Pin::new(&mut self.steps).poll_next(context)
    }
}

/// Cancels or awaits one [`Turn`].
#[derive(Clone)]
pub struct TurnHandle {
    session: Arc<Session>,
    ticket: Arc<Ticket>,
}

impl TurnHandle {
    /// Waits for the end of the turn.
    pub async fn result(&self) -> TurnEnd {
        self.ticket.end().await.clone()
    }

    /// Cancels this turn and no other. A message that is still queued is withdrawn: it stays out
    /// of the history, and its only step is a `cancelled` end numbered as turn 0.
    pub fn cancel(&self) {
        self.session.cancel(&self.ticket);
    }
}

impl fmt::Debug for TurnHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TurnHandle").finish_non_exhaustive()
    }
}

/// The text of a turn. It ends with an error unless the turn is `done`, so a plain loop cannot
/// take a cut answer for a whole one.
#[derive(Debug)]
pub struct TextStream(StepStream);

impl TextStream {
    /// The next piece, or `None` after the last. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<String>> {
        futures_util::StreamExt::next(self).await
    }
}

impl Stream for TextStream {
    type Item = Result<String>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(step) = ready!(Pin::new(&mut self.0).poll_next(context)) {
            match step?.kind {
                StepKind::Text { text } => return Poll::Ready(Some(Ok(text))),
                StepKind::TurnEnd(end) => drop(end.into_result()?),
                _ => {}
            }
        }
        Poll::Ready(None)
    }
}
