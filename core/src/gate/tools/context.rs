use std::{
    any::Any,
    fmt,
    sync::{Arc, Mutex},
};

use crate::{CancelSignal, Diff, Media, State, StepKind, util::sync::lock};

/// What a running tool can reach. Cheap to clone.
#[derive(Clone)]
pub struct ToolContext(Arc<Inner>);

/// The conversation that a tool runs in.
pub(crate) trait Owner: Any + Send + Sync {
    fn id(&self) -> &str;

    fn state(&self) -> State;

    fn show(&self, step: StepKind);
}

struct Inner {
    owner: Arc<dyn Owner>,
    call_id: String,
    key: String,
    signal: CancelSignal,
    /// `None` once the tool has returned.
    media: Mutex<Option<Vec<Media>>>,
}

impl ToolContext {
    pub(crate) fn new(
        owner: Arc<dyn Owner>,
        call_id: String,
        key: String,
        signal: CancelSignal,
    ) -> Self {
        Self(Arc::new(Inner { owner, call_id, key, signal, media: Mutex::new(Some(Vec::new())) }))
    }

    /// The id of the conversation.
    pub fn conversation_id(&self) -> &str {
        self.0.owner.id()
    }

    /// The id of the call, as in its steps.
    pub fn call_id(&self) -> &str {
        &self.0.call_id
    }

    /// A UUID for this call, stored before the tool starts. Pass it to the system you call: after
    /// a crash, [`unsettled`](crate::Connection::unsettled) gives it back to look the outcome up by.
    ///
    /// A call that repeats one which may have taken effect gets that call's key.
    pub fn idempotency_key(&self) -> &str {
        &self.0.key
    }

    /// Fires when the turn is cancelled or the call times out.
    pub fn signal(&self) -> &CancelSignal {
        &self.0.signal
    }

    /// The conversation's state.
    pub fn state(&self) -> State {
        self.0.owner.state()
    }

    /// Tells subscribers how far the tool is. The model does not see it.
    pub fn progress(&self, progress: impl Into<String>) {
        self.update(Some(progress.into()), Vec::new());
    }

    /// Tells subscribers of a change to a file. The model does not see it.
    pub fn diff(&self, diff: Diff) {
        self.update(None, vec![diff]);
    }

    /// Adds inline media to the result, for the model to look at. A file that cannot be read is
    /// left out, and the model is told why, since an error would say that the tool did nothing.
    pub fn attach(&self, media: Media) {
        match media.checked() {
            Ok(media) => lock(&self.0.media).iter_mut().for_each(|all| all.push(media.clone())),
            Err(error) => tracing::warn!(%error, "a tool's attachment was left out"),
        }
    }

    pub(crate) fn owner(&self) -> Arc<dyn Any + Send + Sync> {
        self.0.owner.clone()
    }

    pub(crate) fn finish(&self) -> Vec<Media> {
        lock(&self.0.media).take().unwrap_or_default()
    }

    fn update(&self, progress: Option<String>, diffs: Vec<Diff>) {
        let is_running = lock(&self.0.media).is_some();
        if is_running && !self.signal().is_cancelled() {
            self.0.owner.show(StepKind::ToolUpdate { id: self.0.call_id.clone(), progress, diffs });
        }
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext").field("call_id", &self.0.call_id).finish_non_exhaustive()
    }
}
