//! Conversations that run here, while the page only shows them and sends commands.

mod activity;
mod choices;
mod command;
mod events;
mod handover;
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
use turnkeep::{Error, ErrorKind, Result, store::Store};

pub use self::routes::routes;
use self::{activity::Questions, choices::Chosen, offer::Offer, room::Room};
use super::options::BridgeOptions;
use crate::{
    signals::Signals,
    store::{SessionStore, StoreFlag},
};

pub struct Bridge {
    pub offers: Vec<Offer>,
    /// Where the agents work, to be shown.
    pub folder: String,
    store: SessionStore,
    store_flag: StoreFlag,
    idle: Duration,
    signals: Signals,
    /// A room lasts while a page watches it or its agent runs.
    rooms: Mutex<HashMap<String, Weak<Room>>>,
    chosen: Mutex<HashMap<String, Chosen>>,
    questions: Questions,
}

impl Bridge {
    pub async fn new(options: &BridgeOptions, signals: Signals) -> Result<Self> {
        let folder = options.cwd.as_deref().unwrap_or(Path::new("."));
        Ok(Self {
            offers: offer::all(options.agents()?).await?,
            folder: path::absolute(folder).unwrap_or(folder.into()).display().to_string(),
            store: options.store.open()?,
            store_flag: options.store.clone(),
            idle: Duration::from_secs(options.idle.into()),
            signals,
            rooms: Mutex::default(),
            chosen: Mutex::default(),
            questions: Questions::default(),
        })
    }

    /// Saves every conversation and stops its agent.
    pub async fn close(&self) -> Result<()> {
        join_all(self.open_rooms().iter().map(|room| room.close())).await.into_iter().collect()
    }

    /// The names of the sessions that the page can reach.
    async fn sessions(&self) -> Result<Vec<String>> {
        let mut names = self.store.list().await?;
        names.retain(|name| agent_of(name).is_some());
        Ok(names)
    }

    fn open_rooms(&self) -> Vec<Arc<Room>> {
        self.rooms().values().filter_map(Weak::upgrade).collect()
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

    fn chosen(&self) -> MutexGuard<'_, HashMap<String, Chosen>> {
        self.chosen.lock().expect("nothing panics while it holds the choices")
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
