//! Which conversations answer or wait for the user, so that the page's list can say so.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Mutex;
use turnkeep::{Result, read_transcript};

use super::Bridge;
use crate::store::Session;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Busy {
    id: String,
    is_asking: bool,
}

/// For each stored session: its stamp when it was read, and until when a question waited then.
#[derive(Default)]
pub struct Questions(Mutex<HashMap<String, (Option<u64>, u64)>>);

impl Bridge {
    pub async fn activity(&self) -> Result<Vec<Busy>> {
        let now = Timestamp::now().as_millisecond().unsigned_abs();
        let running = Vec::from_iter(self.open_rooms().iter().filter_map(|room| {
            Some(Busy { id: room.session.name.clone(), is_asking: room.is_asking()? })
        }));

        let (mut known, mut waiting) = (self.questions.0.lock().await, Vec::new());
        for id in self.sessions().await? {
            // No question of a coding agent outlasts its turn.
            let may_wait = self.offer_for(&id).is_ok_and(|offer| !offer.keeps_context);
            if !may_wait || running.iter().any(|busy| busy.id == id) {
                continue;
            }
            let session = self.store.session(&id)?;
            let stamp = session.stamp().await?;
            let until = match known.get(&id) {
                Some(&(read, until)) if read == stamp => until,
                _ => asks_until(&session).await.unwrap_or_default(),
            };
            known.insert(id.clone(), (stamp, until));
            waiting.extend((now < until).then_some(Busy { id, is_asking: true }));
        }
        Ok(running.into_iter().chain(waiting).collect())
    }
}

async fn asks_until(session: &Session) -> Option<u64> {
    let entries = read_transcript(&session.history().await.ok()?).ok()?;
    let questions =
        entries.into_iter().flat_map(|entry| entry.tool_calls).flat_map(|it| it.pending);
    questions.filter(|it| it.approver.is_none()).map(|it| it.expires_at).max()
}
