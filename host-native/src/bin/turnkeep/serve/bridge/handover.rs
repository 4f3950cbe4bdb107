//! Leaving a conversation to the terminal.

use std::path::{self, PathBuf};

use turnkeep::Result;

use super::room::Room;
use crate::{args::Options, backend::remembered::Remembered, continuation};

impl Room {
    /// Lets go of the session, and gives the command that goes on with it from any folder.
    pub async fn release(&self) -> Result<String> {
        let (bridge, session, chosen) = (&self.bridge, &self.session, self.chosen());
        let mut agent = bridge.offer_for(&session.name)?.options.clone();
        (agent.mode, agent.model) = (chosen.mode.or(agent.mode), chosen.model.or(agent.model));
        agent.cwd = Some(PathBuf::from(&bridge.folder));
        agent.config = agent.config.map(|file| path::absolute(&file).unwrap_or(file));

        let _vacant = self.vacated().await?;
        // The lease is checked but not taken, since every tab would then show that another program
        // holds the session.
        if !session.is_held().await? {
            // The session remembers its agent's command, which the page must not see.
            let mut remembered = Remembered::default();
            remembered.complete(agent.clone()).await?;
            remembered.save(session).await?;
        }

        let options = Options { agent, store: bridge.store_flag.clone(), ..Options::default() };
        Ok(continuation::chat(&session.name, &options))
    }
}
