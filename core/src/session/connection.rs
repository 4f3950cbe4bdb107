//! The operations of a conversation, the same on every backend.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Operation, Session};
use crate::{
    Content, PendingQuestion, Result, SendOptions, State, StepStream, ThinkingLevel, ToolResult,
    ToolStatus, TranscriptEntry, UnsettledCall, Usage,
    gate::tools::output::to_output,
    history::{History, entry::Outcome},
};

/// One open conversation. [`Agent`](crate::Agent) is the easy way to use one.
///
/// A backend that cannot do something gives [`Unsupported`](crate::ErrorKind::Unsupported). Tools,
/// hooks and subscribers may call any of these methods. The trait is sealed, because its
/// promises rest on a log and a gate that all backends share.
#[async_trait]
pub trait Connection: HasSession + Send + Sync {
    /// Whether no turn is running. It is `false` once [`send`](Self::send) has accepted a prompt,
    /// and `true` again when the turn's last step can be seen, unless a queued message or a
    /// trigger starts the next turn.
    fn is_idle(&self) -> bool {
        self.session().is_idle()
    }

    /// The configured id, otherwise a random UUID.
    fn conversation_id(&self) -> &str {
        &self.session().journal.id
    }

    /// Starts a turn. The reply comes as steps, so [subscribe](Self::subscribe_steps) first.
    ///
    /// Fails on empty content, while a turn runs, and after shutdown.
    async fn send(&self, content: Content) -> Result<()> {
        self.session().submit(content, SendOptions::new()).map(drop)
    }

    /// Delivers an event that is not the user speaking.
    ///
    /// A running turn takes it in before its next model call; otherwise it gets a turn of its own.
    /// At most 32 may wait. One that still waits at shutdown is saved, and joins the next turn.
    async fn send_trigger(&self, content: String) -> Result<()> {
        self.session().trigger(content).await
    }

    /// Does nothing on a backend that runs tools itself, as the Gemini API backend does.
    async fn send_tool_results(&self, _results: Vec<ToolResult>) -> Result<()> {
        Ok(())
    }

    /// Every step from now until shutdown.
    fn subscribe_steps(&self) -> StepStream {
        self.session().subscribe()
    }

    /// Resolves at once when idle, otherwise when the running turn ends.
    async fn wait_for_idle(&self) -> Result<()> {
        self.session().wait_for_idle().await;
        Ok(())
    }

    /// Ends the running turn, if any, as `cancelled`. Text so far is kept. It also stops a
    /// [compaction](Self::compact) that was asked for.
    ///
    /// A running tool is signalled and given 2 s. After that it is recorded `unknown`; should it
    /// still return, its result is logged and the model is told.
    fn cancel_turn(&self) {
        self.session().cancel_compactions();
        self.session().cancel_running();
    }

    /// Cancels any turn, saves what is left, gives up the store's lease and ends all step streams.
    /// Fails if the last write does. Further calls return `Ok`.
    async fn shutdown(&self) -> Result<()> {
        self.session().shutdown().await
    }

    /// The chat so far, oldest first, including the reply that is streaming.
    fn transcript(&self) -> Vec<TranscriptEntry> {
        self.session().journal.read(History::transcript)
    }

    /// The tokens used by all finished turns and compactions, and the size of the context now.
    fn usage(&self) -> Usage {
        self.session().usage()
    }

    /// The values that are saved with the conversation.
    fn state(&self) -> State {
        State::of(self.session().journal.clone())
    }

    /// The id of the flow's active stage, if there is a flow.
    fn stage(&self) -> Option<&str> {
        self.session().stage().map(|stage| stage.id.as_str())
    }

    /// The history in the stores' format, which every host reads: what the transcript shows and
    /// the record of tools that ran, without the turns that were rewound. A snapshot taken during
    /// a turn restores as that turn would after a crash.
    fn history_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.session().journal.export())
    }

    /// Swaps in a snapshot; empty input means an empty history. Damaged bytes, a newer format or
    /// a running turn give an error and change nothing.
    ///
    /// What guards need to know of the tools that ran here is kept, so no consent or `once` that
    /// was spent comes back. So are answers and message ids, and a question of the snapshot's stays
    /// open only if it is open here too.
    fn set_history_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.session().supporting(Operation::Restore)?.set_history(bytes)
    }

    /// Erases the history, from the store too; during a turn, when that turn ends. The id,
    /// subscriptions, numbering, state, stage, unsettled calls, message ids and spent consent carry
    /// on. Open questions are withdrawn.
    fn clear_history(&self) -> Result<()> {
        self.session().clear()
    }

    /// Summarises older turns for the model; during a turn, before its next model call or at its
    /// end. `false` means too little history or a failed summary, and nothing changed.
    async fn compact(&self) -> Result<bool> {
        let compacted = self.session().supporting(Operation::Compact)?.compact().await;
        Ok(compacted.inspect_err(|error| tracing::warn!(%error, "compaction failed")) == Ok(true))
    }

    /// As [`compact`](Self::compact), but a summary that failed or was cancelled is an error.
    async fn try_compact(&self) -> Result<bool> {
        self.session().supporting(Operation::Compact)?.compact().await
    }

    /// Sets the thinking level of the next turn only. `None` withdraws it.
    fn set_thinking_override(&self, level: Option<ThinkingLevel>) -> Result<()> {
        self.session()
            .supporting(Operation::ThinkingOverride)?
            .change_overrides(|overrides| overrides.thinking = level);
        Ok(())
    }

    /// Sets the model of the next turn only. `None` withdraws it. A bad id fails that turn.
    fn set_model_override(&self, model: Option<String>) -> Result<()> {
        self.session()
            .supporting(Operation::ModelOverride)?
            .change_overrides(|overrides| overrides.model = model);
        Ok(())
    }

    /// Takes the transcript, context, state and stage back to before `turn`, to edit or regenerate it.
    /// Triggers that came since stay, and the model is told of tools that had already run. Fails while a turn runs.
    async fn rewind(&self, turn: u64) -> Result<()> {
        self.session().supporting(Operation::Rewind)?.rewind(turn).await
    }

    /// Shows one of a message's [versions](TranscriptEntry::versions), with all that followed it,
    /// and has the conversation go on from there. Tools that ran in any version stay run. Fails
    /// while a turn runs.
    async fn show_version(&self, turn: u64) -> Result<()> {
        self.session().supporting(Operation::Rewind)?.show_version(turn).await
    }

    /// Opens a copy of the [history](Self::history_bytes) under a new id, with the same settings
    /// and store. It has no question open. Fails while a turn runs.
    async fn fork(&self) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Shared(self.session().supporting(Operation::Fork)?.fork().await?)))
    }

    /// The questions that wait for an [answer](crate::Agent::answer), oldest first. They include
    /// any that a handler had open when its process died.
    fn pending(&self) -> Vec<PendingQuestion> {
        self.session().pending()
    }

    /// The calls that may or may not have taken effect: those recorded `unknown`, and those of a
    /// guarded tool that gave up when cancelled. They are never run again by themselves.
    fn unsettled(&self) -> Vec<UnsettledCall> {
        self.session().journal.read(|history| history.ledger.unsettled())
    }

    /// Gives an [unsettled](Self::unsettled) call, or any other that failed or gave up, its real
    /// outcome: `Ok` with its output, or `Err` with the reason that it did not take effect. The
    /// model is told in the next turn.
    async fn settle(&self, id: &str, outcome: Result<Value, String>) -> Result<()> {
        let outcome = match outcome {
            Ok(output) => Outcome::new(ToolStatus::Ok, to_output(output)),
            Err(reason) => Outcome::new(ToolStatus::Error, reason),
        };
        self.session().settle(id, outcome, false).await
    }
}

/// Seals [`Connection`]: public in name, but not exported.
pub trait HasSession {
    #[doc(hidden)]
    fn session(&self) -> &Arc<Session>;
}

impl<C: Connection + ?Sized> HasSession for Arc<C> {
    fn session(&self) -> &Arc<Session> {
        (**self).session()
    }
}

impl<C: Connection + ?Sized> Connection for Arc<C> {}

/// A conversation of whatever backend.
#[derive(Clone)]
pub(crate) struct Shared(pub Arc<Session>);

impl HasSession for Shared {
    fn session(&self) -> &Arc<Session> {
        &self.0
    }
}

impl Connection for Shared {}
