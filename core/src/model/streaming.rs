//! One request's share of a reply, streamed to the subscribers as it comes.

use std::{mem, sync::Arc};

use bytes::Bytes;

use super::{
    endpoint::Endpoint,
    exchange::Listener,
    fault::Fault,
    request::Request,
    response::{Decoder, Response},
    screen::Screen,
};
use crate::{
    CancelSignal, ErrorKind, Purpose,
    session::{
        Session,
        subscribers::{MERGE_FROM, merge},
        turn::ActiveTurn,
    },
    types::error::{bug, cancelled},
    util::sync::catch_panic,
};

const MAX_HELD_STEPS: usize = 256;

struct Streaming {
    session: Arc<Session>,
    cancel: CancelSignal,
    decoder: Decoder,
}

/// Makes the request, and gives what came of it, also after a fault or a cancel.
///
/// It has a task of its own, so that a chunk does not poll the whole turn. That would make the
/// turn's large futures hot, and a wasm engine spends more on optimising them than on the reply.
pub(crate) async fn run(
    turn: &ActiveTurn,
    endpoint: &Arc<Endpoint>,
    request: &Request<'_>,
    body: Bytes,
    screen: Screen,
) -> (Response, Result<(), Fault>) {
    let (session, cancel, endpoint) = (turn.session.clone(), turn.cancel.clone(), endpoint.clone());
    let (path, mut decoder) = (request.path(), Decoder::new(request.provider));
    decoder.response.screen = screen;
    let runtime = &turn.session.setup.host.runtime;
    let start = runtime.now();
    let task = turn.session.setup.host.detach(async move {
        let mut stream = Streaming { session: session.clone(), cancel: cancel.clone(), decoder };
        let post = endpoint.post(&session.setup.host, &path, body, &mut stream);
        let sent = catch_panic(cancel.guard(post)).await;
        stream.end(sent)
    });
    let (response, sent) = task.await.unwrap_or_else(|_| {
        let stopped = ErrorKind::Interrupted.because("the runtime stopped during the request");
        (Response::default(), Err(stopped.into()))
    });
    let took = runtime.now().saturating_sub(start);
    let error = sent.as_ref().err().map(|fault| &fault.error);
    turn.note_call(Purpose::Reply, request.model, response.usage.unwrap_or_default(), took, error);
    (response, sent)
}

impl Streaming {
    /// `sent` is `Err` after a panic, and `None` after a cancel.
    #[inline(never)]
    fn end(
        mut self,
        sent: Result<Option<Result<(), Fault>>, String>,
    ) -> (Response, Result<(), Fault>) {
        self.decoder.response.close();
        self.pause();
        let sent = match sent {
            Ok(sent) => sent.unwrap_or_else(|| Err(cancelled().into())),
            Err(panic) => Err(bug(&panic).into()),
        };
        (self.decoder.response, sent)
    }
}

impl Listener for Streaming {
    fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
        // A body that is always ready would otherwise never give the cancel its turn.
        if self.cancel.is_cancelled() {
            return Err(cancelled().into());
        }
        if self.decoder.response.steps.len() >= MAX_HELD_STEPS {
            self.pause();
        }
        self.decoder.read(json)
    }

    /// The steps of one chunk go out together, to wake a reader once.
    fn pause(&mut self) {
        let mut steps = mem::take(&mut self.decoder.response.steps);
        // So many at once mean that we are behind, and nobody gains from getting them apart.
        if steps.len() > MERGE_FROM {
            steps.dedup_by(|next, last| merge(last, next));
        }
        if !steps.is_empty() {
            self.session.stream(steps);
        }
    }

    fn tick(&mut self) {
        self.session.journal.checkpoint();
    }

    fn progress(&self) -> u64 {
        self.decoder.response.progress()
    }
}
