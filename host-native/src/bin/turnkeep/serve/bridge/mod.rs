//! Conversations that run here, while the page only shows them and sends commands.

mod command;
mod events;
mod offer;
mod room;
mod routes;

use std::{
    collections::HashMap,
    path::{self, Path},
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::Duration,
};

use futures_util::future::join_all;
use turnkeep::{Error, ErrorKind, Result};

pub use self::routes::routes;
use self::{offer::Offer, room::Room};
use super::options::BridgeOptions;
use crate::{signals::Signals, store::SessionStore};

pub struct Bridge {
    pub offers: Vec<Offer>,
    /// Where the agents work, to be shown.
    pub folder: String,
    store: SessionStore,
    idle: Duration,
    signals: Signals,
    /// A room lasts while a page watches it or its agent runs.
    rooms: Mutex<HashMap<String, Weak<Room>>>,
}

impl Bridge {
    pub async fn new(options: &BridgeOptions, signals: Signals) -> Result<Self> {
        let folder = options.cwd.as_deref().unwrap_or(Path::new("."));
        Ok(Self {
            offers: offer::all(options.agents()?).await?,
            folder: path::absolute(folder).unwrap_or(folder.into()).display().to_string(),
            store: options.store.open()?,
            idle: Duration::from_secs(options.idle.into()),
            signals,
            rooms: Mutex::default(),
        })
    }

    /// Saves every conversation and stops its agent.
    pub async fn close(&self) -> Result<()> {
        let rooms = Vec::from_iter(self.rooms().values().filter_map(Weak::upgrade));
        join_all(rooms.iter().map(|room| room.close())).await.into_iter().collect()
    }

    fn room(self: &Arc<Self>, name: &str) -> Result<Arc<Room>> {
        if agent_of(name).is_none() {
            let message = "the page's sessions are named web-AGENT-SUFFIX, in a-z, 0-9 and hyphens";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let session = self.store.session(name)?;
        let mut rooms = self.rooms();
        rooms.retain(|_, room| room.strong_count() > 0);
        let room = rooms.get(name).and_then(Weak::upgrade);
        let room = room.unwrap_or_else(|| Arc::new(Room::new(self.clone(), session)));
        rooms.insert(name.into(), Arc::downgrade(&room));
        Ok(room)
    }

    fn offer_for(&self, name: &str) -> Result<&Offer> {
        let agent = agent_of(name).unwrap_or_default();
        self.offers.iter().find(|offer| offer.id == agent).ok_or_else(|| {
            let message = format!(
                "this server has no agent `{agent}`; start turnkeep serve with its --backend or --agent"
            );
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    fn rooms(&self) -> MutexGuard<'_, HashMap<String, Weak<Room>>> {
        self.rooms.lock().expect("nothing panics while it holds the rooms")
    }
}

/// The agent of the session `web-AGENT-SUFFIX`. Other sessions are out of the page's reach.
fn agent_of(name: &str) -> Option<&str> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let (agent, _) = name.strip_prefix("web-")?.rsplit_once('-')?;
    is_plain.then_some(agent)
}
