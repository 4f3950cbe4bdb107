//! Keeps compaction and model calls apart.
//!
//! An ordinary async mutex lets the turn jump the queue. Here a compaction that was asked for
//! always goes before the turn's next model call.

use std::sync::{Arc, Mutex};

use event_listener::Event;

use crate::util::sync::{lock, wait_for};

#[derive(Clone, Default)]
pub(super) struct ContextLock(Arc<(Mutex<Users>, Event)>);

#[derive(Default)]
struct Users {
    is_held: bool,
    claims: usize,
}

/// A place ahead of the turn.
pub(super) struct Claim(ContextLock);

pub(crate) struct Held(ContextLock);

impl ContextLock {
    pub fn claim(&self) -> Claim {
        self.change(|users| users.claims += 1);
        Claim(self.clone())
    }

    /// Waits behind every claim.
    pub async fn acquire(&self) -> Held {
        self.acquire_when(|users| users.claims == 0).await
    }

    async fn acquire_when(&self, may_go: fn(&Users) -> bool) -> Held {
        wait_for(&self.0.1, || {
            let mut users = lock(&self.0.0);
            (!users.is_held && may_go(&users)).then(|| users.is_held = true)
        })
        .await;
        Held(self.clone())
    }

    fn change(&self, change: fn(&mut Users)) {
        change(&mut lock(&self.0.0));
        self.0.1.notify(usize::MAX);
    }
}

impl Claim {
    pub async fn acquire(self) -> Held {
        self.0.acquire_when(|_| true).await
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.change(|users| users.claims -= 1);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.change(|users| users.is_held = false);
    }
}
