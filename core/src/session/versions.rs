//! Changing which version of an answer the conversation goes on from.

use super::{Session, schedule::Work};
use crate::{Result, util::sync::lock};

impl Session {
    pub(crate) async fn show_version(&self, turn: u64) -> Result<()> {
        self.while_idle(|| {
            self.journal.check_room(0)?;
            self.journal.update(|history| match history.showing(turn) {
                Ok(entries) => (entries, Ok(())),
                Err(error) => (Vec::new(), Err(error)),
            })
        })??;
        self.journal.flush().await
    }

    /// Brings the earlier answer back if the turn that has just ended failed to replace it, and
    /// says whether it did.
    pub(super) fn fall_back(&self) -> bool {
        let control = lock(&self.control);
        // A queued request replies to the new version, as far as that had got, so that version
        // stays.
        if control.queue.iter().any(|request| !matches!(request.work, Work::Triggers)) {
            return false;
        }
        self.journal.update(|history| {
            let entries = history.falling_back();
            let is_due = !entries.is_empty();
            (entries, is_due)
        })
    }
}
