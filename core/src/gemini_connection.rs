//! A conversation with a model's API.

use std::{fmt, sync::Arc};

use crate::{
    Config, Connection, Result, ThinkingLevel, TranscriptEntry,
    history::History,
    host::Host,
    model::turn_loop::TurnLoop,
    session::{Session, Setup, connection::HasSession},
};

/// One conversation with the Gemini API, or with another [provider](Config::provider). Clones share it.
///
/// Most of its methods are those of [`Connection`]. The ones here are the same operations, without
/// the `Result` that other backends need.
#[derive(Clone)]
pub struct GeminiConnection(Arc<Session>);

impl GeminiConnection {
    /// Checks `config`, and opens or continues the conversation. No request is made.
    ///
    /// A stored turn that never ended is closed as `failed`, with its text kept and its running
    /// tools recorded `unknown`. A conversation that is open elsewhere gives
    /// [`InUse`](crate::ErrorKind::InUse), and can still be [read](crate::read_transcript).
    pub async fn open(host: Host, mut config: Config) -> Result<Self> {
        let secrets = config.gather_secrets();
        let (endpoint, generation) = config.resolve()?;
        endpoint.check()?;
        let gate = config.hosted_gate(&host)?;
        let Config { hooks, id, store, history, .. } = config;
        let driver = Box::new(TurnLoop { endpoint: Arc::new(endpoint), generation });
        let setup = Arc::new(Setup { host, store, gate, hooks, secrets, driver });
        Session::open(setup, id, history).await.map(Self)
    }

    /// See [`Connection::history_bytes`].
    pub fn history_bytes(&self) -> Result<Vec<u8>> {
        Connection::history_bytes(self)
    }

    /// See [`Connection::set_history_bytes`].
    pub fn set_history_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.0.set_history(bytes)
    }

    /// See [`Connection::set_thinking_override`].
    pub fn set_thinking_override(&self, level: Option<ThinkingLevel>) {
        self.0.change_overrides(|overrides| overrides.thinking = level);
    }

    /// See [`Connection::set_model_override`].
    pub fn set_model_override(&self, model: Option<String>) {
        self.0.change_overrides(|overrides| overrides.model = model);
    }

    /// See [`Connection::compact`]. Failures are logged with `tracing`.
    pub async fn compact(&self) -> bool {
        Connection::compact(self).await == Ok(true)
    }

    /// See [`Connection::clear_history`]. After shutdown it only logs a warning.
    pub fn clear_history(&self) {
        if let Err(error) = self.0.clear() {
            tracing::warn!(%error, "the history was not cleared");
        }
    }

    /// See [`Connection::transcript`].
    pub fn transcript(&self) -> Vec<TranscriptEntry> {
        self.0.journal.read(History::transcript)
    }

    /// See [`Connection::fork`].
    pub async fn fork(&self) -> Result<Self> {
        self.0.fork().await.map(Self)
    }
}

impl HasSession for GeminiConnection {
    fn session(&self) -> &Arc<Session> {
        &self.0
    }
}

impl Connection for GeminiConnection {}

impl fmt::Debug for GeminiConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GeminiConnection").field(&self.conversation_id()).finish()
    }
}
