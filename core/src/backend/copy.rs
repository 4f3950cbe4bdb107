//! A saved conversation, opened only to be looked at.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    Agent, Config, ErrorKind, Result,
    host::Host,
    session::{Driver, Session, Setup, connection::Shared, turn::ActiveTurn},
};

/// A copy in memory, as the next opening would find it. It needs no key and takes no lease.
pub async fn open_copy(host: Host, history_bytes: &[u8]) -> Result<Agent> {
    open_idle(host, Config::new().history(history_bytes)).await
}

/// Opens the conversation of `config` with no model, as an import does to store its history.
pub async fn open_idle(host: Host, config: Config) -> Result<Agent> {
    let Config { gate, hooks, secrets, id, store, history, .. } = config;
    let setup = Setup { host, store, gate, hooks, secrets, driver: Box::new(Nobody) };
    let session = Session::open(Arc::new(setup), id, history).await?;
    Ok(Agent::new(Shared(session)))
}

struct Nobody;

#[async_trait]
impl Driver for Nobody {
    async fn run(&self, _: &ActiveTurn) -> Result<Option<Value>> {
        Err(ErrorKind::Unsupported.because("this copy is only for reading; open the conversation"))
    }

    async fn compact(&self, _: &Session) -> Result<bool> {
        Ok(false)
    }
}
