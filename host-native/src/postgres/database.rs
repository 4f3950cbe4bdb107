//! Statements on a few connections, with the schema made on first use.

use std::{sync::Mutex, time::Duration};

use tokio::{
    sync::{OnceCell, Semaphore},
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use tokio_postgres::{
    Client, Row,
    types::{FromSql, ToSql, Type},
};
use turnkeep_core::{Error, ErrorKind, Result, sharing::SCHEMA};

use super::{address::Address, lock};
use crate::http::causes;

const VERSION: i32 = 1;
/// Any number will do, as long as every host uses the same.
const SCHEMA_LOCK: i64 = 7_475_726_000;
const MAX_CONNECTIONS: usize = 8;
/// A database that hangs is as good as down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Short of the 30 seconds that core waits for a store.
const TIMEOUT: Duration = Duration::from_secs(25);
const RETRY: Duration = Duration::from_millis(250);

/// With their types given, a statement needs no preparing, which a pooler could not follow.
pub(super) type Values<'a> = [(&'a (dyn ToSql + Sync), Type)];

/// What a statement does when the database is away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// It fails, once a new connection has failed too.
    Short,
    /// It waits for the database to come back.
    Long,
}

pub(super) struct Database {
    pub address: Address,
    idle: Mutex<Vec<Connection>>,
    room: Semaphore,
    schema: OnceCell<()>,
}

struct Connection {
    client: Client,
    /// Dropping it closes the socket, even under a statement that hangs.
    _task: JoinSet<()>,
}

struct Failure {
    cause: String,
    may_pass: bool,
}

impl Database {
    pub fn new(address: Address) -> Self {
        let (idle, schema) = Default::default();
        Self { address, idle, room: Semaphore::new(MAX_CONNECTIONS), schema }
    }

    /// The statement may be made more than once, so a repeat must do no harm.
    pub async fn rows(
        &self,
        statement: &str,
        values: &Values<'_>,
        patience: Patience,
    ) -> Result<Vec<Row>> {
        crate::tokio_host::runtime()?;
        self.schema.get_or_try_init(|| self.prepare()).await?;
        self.run(statement, values, patience).await
    }

    /// Whether the statement gives a row that starts with `true`.
    pub async fn is_true(
        &self,
        statement: &str,
        values: &Values<'_>,
        patience: Patience,
    ) -> Result<bool> {
        let rows = self.rows(statement, values, patience).await?;
        Ok(rows.first().is_some_and(|row| matches!(row.try_get(0), Ok(true))))
    }

    async fn prepare(&self) -> Result<()> {
        let run = async |statement: &str| self.run(statement, &[], Patience::Short).await;
        if run("select where to_regclass('turnkeep.version') is not null").await?.is_empty() {
            // The second check reads `pg_tables`, since `to_regclass` goes by a cache that would
            // miss what the lock's last holder has just made.
            run(&format!(
                "do $once$ begin
                perform pg_advisory_xact_lock({SCHEMA_LOCK});
                if not exists (
                  select from pg_tables where schemaname = 'turnkeep' and tablename = 'version')
                then execute $schema${SCHEMA}$schema$; end if; end $once$"
            ))
            .await?;
        }
        let rows = run("select version from turnkeep.version").await?;
        match rows.first().map(|row| column(row, "version")).transpose()?.unwrap_or(0) {
            VERSION => Ok(()),
            found => Err(Error::new(
                ErrorKind::NewerFormat,
                format!(
                    "the database has version {found} of turnkeep's schema and this release knows \
                     {VERSION}; upgrade turnkeep"
                ),
            )),
        }
    }

    async fn run(
        &self,
        statement: &str,
        values: &Values<'_>,
        patience: Patience,
    ) -> Result<Vec<Row>> {
        let last_try = Instant::now() + TIMEOUT - RETRY * 4;
        let tries = async {
            let _place = self.room.acquire().await;
            loop {
                let idle = lock(&self.idle).pop();
                let was_idle = idle.is_some();
                match self.try_once(idle, statement, values).await {
                    Err(failure) if failure.may_pass && was_idle => {}
                    Err(Failure { may_pass: true, .. })
                        if patience == Patience::Long && Instant::now() < last_try =>
                    {
                        sleep(RETRY).await
                    }
                    outcome => return outcome,
                }
            }
        };
        let outcome = timeout(TIMEOUT, tries).await.unwrap_or_else(|_| Err(silence(TIMEOUT)));
        outcome.map_err(|Failure { cause, .. }| {
            let message = format!("Postgres at {} failed: {cause}", self.address.shown);
            Error::new(ErrorKind::Store, self.address.secrets.hide(message))
        })
    }

    /// Only a connection that has answered is kept.
    async fn try_once(
        &self,
        idle: Option<Connection>,
        statement: &str,
        values: &Values<'_>,
    ) -> Result<Vec<Row>, Failure> {
        let connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let rows = connection.client.query_typed(statement, values).await?;
        lock(&self.idle).push(connection);
        Ok(rows)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let Address { config, tls, .. } = &self.address;
        let connecting = timeout(CONNECT_TIMEOUT, config.connect(tls.clone()));
        let (client, connection) = connecting.await.map_err(|_| silence(CONNECT_TIMEOUT))??;
        let mut task = JoinSet::new();
        // The client's next statement reports a failure.
        task.spawn(async { drop(connection.await) });
        Ok(Connection { client, _task: task })
    }
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, name: &str) -> Result<T> {
    row.try_get(name).map_err(|error| {
        let message = format!("the schema `turnkeep` is not as it should be: {}", causes(&error));
        Error::new(ErrorKind::Store, message)
    })
}

fn silence(limit: Duration) -> Failure {
    Failure { cause: format!("no answer in {} s", limit.as_secs()), may_pass: true }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // A lost connection, a rollback, a standby, too many connections, and a shutdown or start.
        const PASSING: [&str; 5] = ["08", "40", "25006", "53300", "57P0"];
        match error.as_db_error() {
            // Only the message is kept, since the error's details could quote a row.
            Some(error) => Self {
                cause: error.message().into(),
                may_pass: PASSING.iter().any(|code| error.code().code().starts_with(code)),
            },
            None => Self { cause: causes(&error), may_pass: true },
        }
    }
}
