//! Conversations in Postgres. The rules are the functions of core's `schema.sql`, which Node calls
//! too.

mod address;
mod database;
#[cfg(feature = "cli")]
pub(crate) mod index;
mod lease;
mod tls;

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_postgres::types::Type;
use turnkeep_core::{
    Error, ErrorKind, Result, async_trait,
    backend::check_size,
    store::{Lease, Revision, SharedStore, Store, Stored},
};

use self::{
    address::Address,
    database::{Database, Patience, column},
    lease::{Hold, Holds},
};

/// An index entry has room for about 2,700 bytes, and a server's names take up to 1,201.
const MAX_ID_BYTES: usize = 1_300;

/// A [`Store`] in Postgres, on the same tables as `postgresStore` of the npm package. Clones share
/// its connections.
///
/// ```no_run
/// # async fn example() -> turnkeep::Result<()> {
/// let store = turnkeep::PostgresStore::new("postgres://shop@db.example.com/shop?sslmode=verify-full")?;
/// let agent = turnkeep::open(turnkeep::config_from_env().id("trip").store(store)).await?;
/// agent.shutdown().await
/// # }
/// ```
///
/// - It connects on first use, and makes its tables in the schema `turnkeep` if they are missing. A
///   schema from a later release gives [`NewerFormat`](ErrorKind::NewerFormat).
/// - Every call is one unnamed statement, so it works behind a transaction pooler. It opens at most
///   8 connections, and a lease holds none.
/// - A lease lasts 15 seconds and is renewed in the background. Once another process has taken it,
///   its holder stores nothing more. Call [`shutdown`](crate::Connection::shutdown) to free it at
///   once.
/// - A conversation outlasts a restart of the database: its writes wait for up to 25 seconds.
/// - A server's conversation has the id `USER/ID`, with both parts percent-encoded. While you hold
///   it, its servers keep what the user sends until you close it, and a message or a stop among
///   that voids the user's yes.
///
/// Neither its errors nor its `Debug` and `Display` show the password. It needs a tokio runtime
/// with its I/O and time drivers.
#[derive(Clone)]
pub struct PostgresStore {
    database: Arc<Database>,
    holds: Arc<Holds>,
}

impl PostgresStore {
    /// A store at `url`, such as `postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full`.
    ///
    /// `sslmode` and `sslrootcert` mean what they do in `psql`, and `verify-full` without a file
    /// trusts the system's certificates. `PGPASSWORD`, `PGSSLMODE` and `PGSSLROOTCERT` fill in what
    /// the URL leaves out. It fails if the URL is wrong, and does not connect yet.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { database: Arc::new(Database::new(Address::parse(url)?)), holds: Arc::default() })
    }

    async fn write(
        &self,
        id: &str,
        expected: Option<&Revision>,
        appends: bool,
        bytes: &[u8],
    ) -> Result<Revision> {
        let conflict = || {
            let message = format!("conversation `{id}` was changed elsewhere; open it again");
            Error::new(ErrorKind::Conflict, message)
        };
        let expected = expected.map(|revision| revision.as_str().parse::<i64>());
        let expected = expected.transpose().map_err(|_| conflict())?;
        let (id, attempt, hold) = (checked(id)?, token(), self.holds.get(id));
        let holder = hold.as_ref().map(|hold| &hold.holder);
        let listing = hold.as_ref().and_then(|hold| hold.listing());
        // A holder's write may contain a tool's result, so it waits for the database to come back.
        let patience = if hold.is_some() { Patience::Long } else { Patience::Short };
        loop {
            let statement = "select problem, revision \
                from turnkeep.write($1, $2, $3, $4, $5, $6, $7::jsonb)";
            let values: &database::Values = &[
                (&id, Type::TEXT),
                (&holder, Type::TEXT),
                (&attempt, Type::TEXT),
                (&expected, Type::INT8),
                (&appends, Type::BOOL),
                (&bytes, Type::BYTEA),
                (&listing, Type::TEXT),
            ];
            let rows = self.database.rows(statement, values, patience).await?;
            let row = rows.first().ok_or_else(conflict)?;
            match (column(row, "problem")?, &hold) {
                (None, _) => return Ok(Revision::new(column::<i64>(row, "revision")?)),
                (Some("fenced"), Some(hold)) => hold.insist().await?,
                _ => return Err(conflict()),
            }
        }
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        Ok(Box::new(Hold::take(self, checked(id)?).await?))
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        let statement = "select revision, bytes from turnkeep.read($1, null, 0)";
        let values: &database::Values = &[(&checked(id)?, Type::TEXT)];
        let rows = self.database.rows(statement, values, Patience::Short).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let (revision, mut bytes) = (Revision::new(column::<i64>(first, "revision")?), Vec::new());
        for row in rows {
            bytes.extend_from_slice(column::<Option<&[u8]>>(&row, "bytes")?.unwrap_or_default());
            check_size(bytes.len() as u64)?;
        }
        Ok(Some(Stored::new(bytes, revision)))
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        self.write(id, Some(expected), true, bytes).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        self.write(id, expected, false, bytes).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let statement = "select turnkeep.erase($1, false)";
        let values: &database::Values = &[(&checked(id)?, Type::TEXT)];
        match self.database.is_true(statement, values, Patience::Short).await? {
            true => Ok(()),
            false => Err(lease::in_use(id)),
        }
    }

    async fn list(&self) -> Result<Vec<String>> {
        let statement = "select key from turnkeep.conversations where edition is not null";
        let rows = self.database.rows(statement, &[], Patience::Short).await?;
        rows.iter().map(|row| column(row, "key")).collect()
    }

    fn shared(&self) -> Option<&dyn SharedStore> {
        Some(self)
    }
}

#[async_trait]
impl SharedStore for PostgresStore {
    fn list_as(&self, id: &str, listing: String) {
        self.holds.get(id).into_iter().for_each(|hold| hold.list_as(listing.clone()));
    }

    async fn posts(&self, id: &str, after: u64) -> Result<Vec<String>> {
        let statement = "select body from turnkeep.posts_after($1, $2)";
        let after = i64::try_from(after).unwrap_or(i64::MAX);
        let values: &database::Values = &[(&checked(id)?, Type::TEXT), (&after, Type::INT8)];
        let rows = self.database.rows(statement, values, Patience::Long).await?;
        // The list is complete only if the lease still stands. Another holder would have taken
        // posts away, perhaps one that takes a yes back.
        if let Some(hold) = self.holds.get(id) {
            hold.insist().await?;
        }
        rows.iter().map(|row| column(row, "body")).collect()
    }
}

/// Its URL, without the password.
impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.database.address.shown)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.database.address.shown).finish()
    }
}

fn checked(id: &str) -> Result<&str> {
    let problem = if id.trim().is_empty() {
        "is empty; give it one".into()
    } else if id.len() > MAX_ID_BYTES {
        format!("is too long: the limit is {MAX_ID_BYTES} bytes; choose a shorter one")
    } else if id.contains('\0') {
        "has a NUL character, which Postgres cannot hold".into()
    } else {
        return Ok(id);
    };
    Err(Error::new(ErrorKind::InvalidInput, format!("the conversation's name {problem}")))
}

/// Names one holder, or one write.
fn token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("every system that tokio runs on has randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
