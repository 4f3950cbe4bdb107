//! Caps the bytes that wait in a queue.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_BACKLOG: usize = 512 << 20;
/// About what an item or a JSON value takes beside its text, so that tiny ones count too.
const OVERHEAD: usize = 64;

pub(super) struct Budget(Arc<Semaphore>);

/// An item's share of the budget, until it is dropped.
pub(super) type Share = OwnedSemaphorePermit;

impl Budget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(MAX_BACKLOG.min(Semaphore::MAX_PERMITS))))
    }

    pub fn take(&self, bytes: usize) -> Option<Share> {
        self.0.clone().try_acquire_many_owned((bytes + OVERHEAD).try_into().ok()?).ok()
    }
}

pub(super) fn weigh(value: &Value) -> usize {
    OVERHEAD
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weigh).sum(),
            Value::Object(fields) => fields.iter().map(|(key, item)| key.len() + weigh(item)).sum(),
            _ => 0,
        }
}
