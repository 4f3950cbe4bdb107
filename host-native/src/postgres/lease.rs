//! Leases: taking one, keeping it, and giving it up.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{runtime::Handle, task::JoinSet, time::sleep};
use tokio_postgres::types::Type;
use turnkeep_core::{Error, ErrorKind, Result, async_trait, store::Lease};

use super::{
    PostgresStore,
    database::{Database, Patience, Values},
    lock, token,
};

const LEASE_MS: i32 = 15_000;
const RENEWAL: Duration = Duration::from_millis(LEASE_MS as u64 / 3);

/// The leases of one store, by conversation.
#[derive(Default)]
pub(super) struct Holds(Mutex<HashMap<String, Arc<Hold>>>);

impl Holds {
    pub fn get(&self, key: &str) -> Option<Arc<Hold>> {
        lock(&self.0).get(key).cloned()
    }
}

/// One taking of a conversation's lease.
pub(super) struct Hold {
    database: Arc<Database>,
    key: String,
    pub holder: String,
    listing: Mutex<Option<String>>,
}

impl Hold {
    pub async fn take(store: &PostgresStore, key: &str) -> Result<Held> {
        let (database, runtime) = (store.database.clone(), crate::tokio_host::runtime()?);
        let hold = Arc::new(Self {
            database,
            key: key.into(),
            holder: token(),
            listing: Mutex::default(),
        });
        // The store has one hold for each conversation, so that an opening whose lease has run out
        // cannot write under the lease of a later opening.
        match lock(&store.holds.0).entry(key.into()) {
            Entry::Occupied(_) => return Err(in_use(key)),
            Entry::Vacant(place) => place.insert(hold.clone()),
        };
        // `Held` is made before the statement, so that the lease is given back even if the answer
        // never reaches us.
        let (holds, renewal) = (store.holds.clone(), JoinSet::new());
        let mut held = Held { hold: hold.clone(), holds, runtime, renewal, may_stand: true };
        // A retried `take` finds the lease taken by its own first try, which `keep` recognises.
        if !(hold.ask("select turnkeep.take($1, $2, $3)", Patience::Short).await?
            || hold.keep(Patience::Short).await?)
        {
            held.may_stand = false;
            return Err(in_use(key));
        }
        held.renewal.spawn(async move {
            sleep(RENEWAL).await;
            while !matches!(hold.keep(Patience::Long).await, Ok(false)) {
                sleep(RENEWAL).await;
            }
        });
        Ok(held)
    }

    /// Fails unless the lease stands, and has been nobody else's in between.
    pub async fn insist(&self) -> Result<()> {
        if self.keep(Patience::Long).await? {
            return Ok(());
        }
        let message = format!(
            "the lease on conversation `{}` ran out, and another process took it; open it again",
            self.key
        );
        Err(Error::new(ErrorKind::Store, message))
    }

    pub fn listing(&self) -> Option<String> {
        lock(&self.listing).clone()
    }

    pub fn list_as(&self, listing: String) {
        *lock(&self.listing) = Some(listing);
    }

    /// Renews the lease. One that ran out, as it does while a laptop sleeps, is taken again if the
    /// row still names this holder, since then nobody has had the conversation meanwhile.
    async fn keep(&self, patience: Patience) -> Result<bool> {
        let statement = "with own as materialized (
                select key from turnkeep.conversations where key = $1 and holder = $2 for update)
            select exists (select from turnkeep.renew(array[key], array[$2], $3))
                or turnkeep.take(key, $2, $3) from own";
        self.ask(statement, patience).await
    }

    async fn release(&self) {
        let statement = "select turnkeep.release($1, $2, false, null)";
        if let Err(error) = self.ask(statement, Patience::Short).await {
            tracing::debug!(%error, "a lease is left to run out");
        }
    }

    async fn ask(&self, statement: &str, patience: Patience) -> Result<bool> {
        let values: &Values =
            &[(&self.key, Type::TEXT), (&self.holder, Type::TEXT), (&LEASE_MS, Type::INT4)];
        self.database.is_true(statement, values, patience).await
    }
}

pub(super) struct Held {
    hold: Arc<Hold>,
    holds: Arc<Holds>,
    runtime: Handle,
    /// Its task ends when this is dropped.
    renewal: JoinSet<()>,
    may_stand: bool,
}

#[async_trait]
impl Lease for Held {
    async fn release(mut self: Box<Self>) {
        self.renewal.abort_all();
        self.hold.release().await;
        self.may_stand = false;
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        lock(&self.holds.0).remove(&self.hold.key);
        if self.may_stand {
            let hold = self.hold.clone();
            self.runtime.spawn(async move { hold.release().await });
        }
    }
}

pub(super) fn in_use(key: &str) -> Error {
    let message = format!(
        "conversation `{key}` is in use elsewhere; close it there first, or wait {} seconds if \
         that process has died",
        LEASE_MS / 1000
    );
    Error::new(ErrorKind::InUse, message)
}
