//! What a server needs to run conversations that many processes share.
//!
//! It serves the npm package and the Postgres stores, and is not a stable part of this crate.

use crate::{
    Agent, ErrorKind, Result, Turn,
    util::build::{IS_FULL, LACKING},
};

/// The tables and functions of a shared store in Postgres. They hold the rules of leases.
pub const SCHEMA: &str = include_str!("store/schema.sql");

/// Goes on with what the conversation's last holder left unfinished. Call it before any post.
pub fn adopt(agent: &Agent) -> Result<()> {
    check_build()?;
    agent.session().adopt()
}

/// Acts on post `number`, which has waited for `age_ms`. Gives the turn that the post began or
/// joined. Posts are delivered in order, and removed only once that turn is over and [`saved`].
pub fn deliver(agent: &Agent, number: u64, age_ms: u64, body: &str) -> Result<Option<Turn>> {
    check_build()?;
    Ok(agent.session().deliver(number, age_ms, body)?.map(|accepted| agent.turn(accepted)))
}

/// Waits until all that has happened so far is stored.
pub async fn saved(agent: &Agent) -> Result<()> {
    agent.session().journal.flush().await
}

#[inline(always)]
fn check_build() -> Result<()> {
    if IS_FULL { Ok(()) } else { Err(ErrorKind::Config.because(LACKING)) }
}
