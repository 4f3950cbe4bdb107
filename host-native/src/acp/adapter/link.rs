//! One run of the agent's process, from turn to turn.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{sync::Mutex, task::JoinHandle, time::timeout};
use turnkeep_core::backend::PeerTurn;

use super::{
    Offers, Recipe,
    relay::{CANCEL_GRACE, Relay},
    session::AgentSession,
    settings::{Choice, THINKING},
};
use crate::{
    Result,
    acp::{AgentProcess, Block, Capability, Events, known::KnownAgent},
};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Link {
    process: Arc<AgentProcess>,
    session: AgentSession,
    /// Held by the running turn, and otherwise by `discarding`.
    events: Arc<Mutex<Events>>,
    discarding: JoinHandle<()>,
    /// Whether the agent has said that it no longer knows the session.
    pub is_lost: bool,
}

impl Link {
    /// Starts the agent, in the `saved` session if it can. A failure leaves no process.
    pub async fn start(recipe: &Recipe, saved: Option<Value>) -> Result<Self> {
        let (process, events) = recipe.launcher.start().await?;
        let events = Arc::new(Mutex::new(events));
        let discarding = discard(events.clone());
        let connection = process.connection();
        let opening = async {
            if let Some(method) = recipe.launcher.auth_method() {
                connection.authenticate(method).await?;
            }
            AgentSession::open(connection, recipe, saved).await
        };
        let session = match opening.await {
            Ok(session) => session,
            Err(error) => return Err(recipe.launcher.explain(process.abandon(error).await)),
        };
        let link = Self { process, session, events, discarding, is_lost: false };
        if let Err(error) = link.check_mode(recipe) {
            link.close().await?;
            return Err(error);
        }
        Ok(link)
    }

    pub fn offers(&self) -> Offers {
        let details = self.process.connection().session(&self.session.id);
        Offers {
            model: details.as_ref().is_some_and(|it| it.model().is_some()),
            thinking: details.is_some_and(|it| it.option(THINKING).is_some()),
        }
    }

    /// Cancels any turn that is left over, and says whether the agent is then fit for a new one: it
    /// is alive, idle and still knows its session.
    pub async fn becomes_idle(&self) -> bool {
        let connection = self.process.connection();
        if let Some(ending) = connection.cancel_turn(&self.session.id)
            && timeout(CANCEL_GRACE, ending.wait()).await.is_err()
        {
            return false;
        }
        !self.is_lost && self.process.is_running() && !connection.is_closed()
    }

    /// Makes the agent's session match the log, and gives it the turn's mode, model and thinking
    /// level.
    pub async fn prepare(&mut self, recipe: &Recipe, turn: &PeerTurn<'_>) -> Result<()> {
        let connection = self.process.connection();
        let explain = |error| recipe.launcher.explain(error);
        if self.session.was_cleared(turn) {
            let new = AgentSession::open(connection, recipe, None).await.map_err(explain)?;
            let old = std::mem::replace(&mut self.session, new);
            // Only a courtesy, which not every agent offers.
            let _ = connection.close_session(&old.id).await;
        }
        recipe.modes.update(connection, &self.session.id).await.map_err(explain)?;
        self.check_mode(recipe)?;
        let choice = Choice::of(turn).or(&self.session.usual);
        choice.apply(connection, &self.session.id).await.map_err(explain)?;
        self.session.save(turn).await
    }

    pub async fn answer(&mut self, recipe: &Recipe, turn: &PeerTurn<'_>) -> Result<()> {
        self.discarding.abort();
        let events = self.events.clone();
        let ending = self.prompt(recipe, turn, &mut *events.lock().await).await;
        self.discarding = discard(events);
        ending
    }

    pub async fn close(self) -> Result<()> {
        self.process.close(CLOSE_TIMEOUT).await?;
        Ok(())
    }

    async fn prompt(
        &mut self,
        recipe: &Recipe,
        turn: &PeerTurn<'_>,
        events: &mut Events,
    ) -> Result<()> {
        // All that is left of earlier turns has arrived by now.
        while events.try_next().is_some() {}
        let (connection, session) = (self.process.connection(), &mut self.session);
        let content = turn.content(session.is_blank);
        let forgets = KnownAgent::of(connection).forgets_cancelled;
        let reminder = forgets.then(|| turn.reminder()).flatten().map(|text| Block::Text { text });
        let blocks = reminder.into_iter().chain(content.parts().iter().cloned().map(Block::from));
        let takes_documents =
            connection.agent().is_some_and(|it| it.offers(Capability::EmbeddedContext));
        let blocks =
            blocks.map(|block| if takes_documents { block } else { block.inlined() }).collect();
        connection.start_prompt(&session.id, blocks).map_err(|it| recipe.launcher.explain(it))?;
        session.is_blank = false;
        Relay { recipe, connection, session: &session.id, turn }
            .run(events, &mut self.is_lost)
            .await
    }

    fn check_mode(&self, recipe: &Recipe) -> Result<()> {
        recipe.modes.check_session(self.process.connection(), &self.session.id)
    }
}

/// Drops the events that come between turns. A dropped permission request is answered with
/// `cancelled`.
fn discard(events: Arc<Mutex<Events>>) -> JoinHandle<()> {
    tokio::spawn(async move {
        let mut events = events.lock().await;
        while events.next().await.is_some() {}
    })
}
