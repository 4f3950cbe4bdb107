//! The front door: send a message, get its turn.

use std::{
    fmt, mem,
    ops::Deref,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures_util::Stream;

use crate::{
    AnswerOptions, Connection, Content, Result, SendOptions, Step, StepKind, StepStream, TurnEnd,
    Verdict,
    session::{
        Session,
        connection::Shared,
        schedule::{Accepted, Ticket},
    },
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

impl Agent {
    /// An agent over `connection`.
    pub fn new(connection: impl Connection + 'static) -> Self {
        Self(Shared(connection.session().clone()))
    }

    /// Sends a message. Fails on empty content, while a turn runs, and after shutdown.
    pub fn chat(&self, content: impl Into<Content>) -> Result<Turn> {
        self.chat_with(content, SendOptions::new())
    }

    /// Sends a message, with [options](SendOptions) or just an [`IfBusy`](crate::IfBusy).
    pub fn chat_with(
        &self,
        content: impl Into<Content>,
        options: impl Into<SendOptions>,
    ) -> Result<Turn> {
        self.session().submit(content.into(), options.into()).map(|it| self.turn(it))
    }

    /// Goes back to before `turn` and sends its message again, as one operation. Asked twice, it
    /// gives the same new turn. If that fails or is cancelled, the old answer comes back. See [`SendOptions::replace`].
    pub fn regenerate(&self, turn: u64, options: impl Into<SendOptions>) -> Result<Turn> {
        self.session().regenerate(turn, options.into()).map(|it| self.turn(it))
    }

    /// Answers a [pending](Connection::pending) question, after any turn that is running.
    ///
    /// A yes runs the stored call once, if its tool's rules still let it. The model goes on when its
    /// reply has no other question for the user. The same answer again gives the same turn, and the
    /// opposite one is a [`Conflict`](crate::ErrorKind::Conflict).
    pub fn answer(
        &self,
        id: &str,
        verdict: impl Into<Verdict>,
        options: AnswerOptions,
    ) -> Result<Turn> {
        self.session().answer(id, verdict.into(), options).map(|it| self.turn(it))
    }

    /// Finishes the last turn if it was interrupted or failed, with no new message.
    ///
    /// A call that had started is not run again: its repeat gets the stored outcome. An unspent yes
    /// holds if nothing newer was sent and it is under 15 minutes old.
    pub fn resume(&self) -> Result<Option<Turn>> {
        Ok(self.session().resume()?.map(|it| self.turn(it)))
    }

    pub(crate) fn turn(&self, (ticket, steps): Accepted) -> Turn {
        Turn { handle: TurnHandle { session: self.session().clone(), ticket }, steps }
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
        TextStream { steps: self.steps, line_breaks: 2, is_new_reply: false, has_answered: false }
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

/// The text of a turn. It ends with an error unless the turn is `done` or `waiting`, so a plain loop cannot
/// take a cut answer for a whole one. It also gives an error if text that it gave is withdrawn.
/// A blank line parts the replies before and after a tool call.
#[derive(Debug)]
pub struct TextStream {
    steps: StepStream,
    /// How many line breaks the text so far ends in, up to 2.
    line_breaks: usize,
    is_new_reply: bool,
    /// Whether some of the current reply has been given.
    has_answered: bool,
}

impl TextStream {
    /// The next piece, or `None` after the last. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<String>> {
        futures_util::StreamExt::next(self).await
    }

    fn parted(&mut self, mut text: String) -> String {
        self.has_answered |= !text.trim().is_empty();
        let is_break = |byte: &u8| *byte == b'\n';
        if mem::take(&mut self.is_new_reply) {
            let breaks = self.line_breaks + text.bytes().take_while(is_break).count();
            text.insert_str(0, &"\n\n"[breaks.min(2)..]);
        }
        let trailing = text.bytes().rev().take_while(is_break).count();
        self.line_breaks =
            2.min(trailing + if trailing == text.len() { self.line_breaks } else { 0 });
        text
    }
}

impl Stream for TextStream {
    type Item = Result<String>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(step) = ready!(Pin::new(&mut self.steps).poll_next(context)) {
            match step?.kind {
                StepKind::Text { text } => return Poll::Ready(Some(Ok(self.parted(text)))),
                StepKind::ToolCall(_) => (self.is_new_reply, self.has_answered) = (true, false),
                StepKind::Retry { withdrawn: true, .. } if mem::take(&mut self.has_answered) => {
                    let message = "the answer broke off and starts again, so the text so far is \
                        void; the turn's result has the whole answer";
                    return Poll::Ready(Some(Err(crate::ErrorKind::BadReply.because(message))));
                }
                StepKind::TurnEnd(end) => drop(end.into_result()?),
                _ => {}
            }
        }
        Poll::Ready(None)
    }
}
