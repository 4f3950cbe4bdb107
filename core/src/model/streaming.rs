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
    CancelSignal, ErrorKind, Purpose, StepKind,
    session::{Session, subscribers::MERGE_FROM, turn::ActiveTurn},
    types::error::{bug, cancelled},
    util::sync::catch_panic,
};

const MAX_HELD_STEPS: usize = 256;

struct Streaming {
    session: Arc<Session>,
    cancel: CancelSignal,
    decoder: Decoder,
    /// The steps of the chunk that is being read. They go out together, to wake a reader once.
    steps: Vec<StepKind>,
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
        let mut stream = Streaming {
            session: session.clone(),
            cancel: cancel.clone(),
            decoder,
            steps: Vec::new(),
        };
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
        self.decoder.response.close(&mut |step| self.steps.push(step));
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
        if self.steps.len() >= MAX_HELD_STEPS {
            self.pause();
        }
        let steps = &mut self.steps;
        // No reader would get these apart, and each step costs more than its text.
        self.decoder.read(json, &mut |step| match (steps.get_mut(MERGE_FROM..), step) {
            (Some([.., StepKind::Text { text }]), StepKind::Text { text: more }) => *text += &more,
            (_, step) => steps.push(step),
        })
    }

    fn pause(&mut self) {
        if !self.steps.is_empty() {
            self.session.stream(mem::take(&mut self.steps));
        }
    }

    fn tick(&mut self) {
        self.session.journal.checkpoint();
    }

    fn progress(&self) -> u64 {
        self.decoder.response.progress()
    }
}
