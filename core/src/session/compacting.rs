//! The compactions that the application asks for.

use std::sync::Arc;

use super::Session;
use crate::{
    CancelSignal, ErrorKind, Result,
    types::{
        error::{bug, closed},
        secrets::Hide,
    },
    util::sync::{catch_panic, lock},
};

/// The compactions that run or wait.
#[derive(Default)]
pub(super) struct Compactions {
    count: usize,
    cancel: Option<CancelSignal>,
}

impl Session {
    /// Compacts as soon as no model call is under way. A turn's next model call waits for it.
    pub(crate) async fn compact(self: &Arc<Self>) -> Result<bool> {
        let (session, claim) = (self.clone(), self.context.claim());
        let cancel = self.count_compaction(1);
        let outcome = self.setup.host.detach(async move {
            let work = async {
                let _held = claim.acquire().await;
                let result = catch_panic(session.setup.driver.compact(&session)).await;
                result.unwrap_or_else(|panic| Err(bug(&panic)))
            };
            let mut result = match session.closing.guard(cancel.guard(work)).await {
                Some(Some(result)) => result,
                Some(None) => Err(ErrorKind::Cancelled.because("the compaction was cancelled")),
                None => Err(closed()),
            };
            result.as_mut().err().into_iter().for_each(|it| it.hide(&session.setup.secrets));
            // The journal reports a failed write, and the next one makes up for it.
            let _ = session.journal.flush().await;
            session.count_compaction(-1);
            result
        });
        outcome.await.unwrap_or_else(|_| Err(closed()))
    }

    pub(crate) fn is_compacting(&self) -> bool {
        lock(&self.compactions).count > 0
    }

    pub(super) fn cancel_compactions(&self) {
        let cancel = lock(&self.compactions).cancel.take();
        cancel.iter().for_each(CancelSignal::cancel);
    }

    /// Adds `change` to the count of compactions, and gives the signal that cancels them.
    fn count_compaction(&self, change: isize) -> CancelSignal {
        let mut compactions = lock(&self.compactions);
        compactions.count = compactions.count.saturating_add_signed(change);
        self.journal.news.notify(usize::MAX);
        compactions.cancel.get_or_insert_with(CancelSignal::new).clone()
    }
}
