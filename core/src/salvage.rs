//! What it takes to move a conversation out of a wasm instance that has trapped, and into another.
//!
//! It serves the npm package, and is not a stable part of this crate.

use std::sync::Arc;

pub use crate::history::log::Log;
use crate::{
    Agent, Config, Result, ThinkingLevel,
    session::journal::Initial,
    store::{Lease, Revision, Store},
};

/// Where the history's bytes are, for as long as `agent` lasts. A trap can leave their lock taken.
pub fn bytes_address(agent: &Agent) -> *mut Log {
    agent.session().journal.bytes_address()
}

/// The model and level that were set for the next turn, which the history does not hold.
pub fn overrides(agent: &Agent) -> (Option<String>, Option<ThinkingLevel>) {
    let mut copy = (None, None);
    agent.session().change_overrides(|next| copy = (next.model.clone(), next.thinking));
    copy
}

/// Has the history of `config` opened as the conversation itself, with its questions still open.
pub fn moved(mut config: Config) -> Config {
    config.history =
        config.history.map(|(Initial::Copy(it) | Initial::Moved(it))| Initial::Moved(it));
    config
}

/// Has `agent`, which was opened from the bytes alone, save to the store that they were being
/// saved to. `revision` is the last that the store gave, and `lease` was never given up.
pub fn take_over(
    agent: &Agent,
    store: Arc<dyn Store>,
    lease: Box<dyn Lease>,
    revision: Option<Revision>,
) {
    agent.session().journal.take_over(store, lease, revision);
}

/// The history that a fork begins with, to be opened in whichever instance is sound.
pub fn fork_bytes(agent: &Agent) -> Result<Vec<u8>> {
    agent.session().fork_bytes()
}
