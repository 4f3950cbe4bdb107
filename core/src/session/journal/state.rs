//! A conversation's state, which is kept in its log.

use std::sync::Arc;

use serde_json::Value;

use super::Journal;
use crate::{
    Result,
    gate::state::{Backing, invalid},
    history::patch,
    util::json::Object,
};

impl Backing for Arc<Journal> {
    fn values(&self, read: &mut dyn FnMut(&Object)) {
        self.read(|history| read(&history.state));
    }

    fn has_room(&self, size: u64) -> bool {
        self.has_room_for_result(size)
    }

    fn write(&self, key: &str, value: Value) -> Result<()> {
        self.check_open()?;
        if !value.is_null() && self.secrets.hidden(key.as_bytes()).is_some() {
            return Err(invalid(&self.secrets.hide(key.into()), "has a secret in its key"));
        }
        let value = self.secrets.hide_in(value);
        self.update(|history| (patch::change(&history.state, key, value), ()));
        Ok(())
    }
}
