//! Hands each step to every reader, without ever waiting for one.

use std::{
    collections::VecDeque,
    fmt,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use futures_util::Stream;

use crate::{
    ErrorKind, Result, Step, StepKind,
    util::{
        json::{self, footprint},
        sync::lock,
    },
};

/// A reader this many steps behind gets neighbouring pieces of text as one.
pub(crate) const MERGE_FROM: usize = 16;
const MAX_STEPS: usize = 10_000;
const MAX_BYTES: usize = 256 << 20;

/// Steps in order, for one reader.
///
/// A slow reader gets neighbouring pieces of text merged, and loses nothing. One that falls 10,000
/// steps or 256 MiB behind gets what was buffered, then one [`Limit`](ErrorKind::Limit) error.
pub struct StepStream(Arc<Mutex<Buffer>>);

impl StepStream {
    /// The next step, or `None` at the end. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Step>> {
        futures_util::StreamExt::next(self).await
    }
}

impl Stream for StepStream {
    type Item = Result<Step>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut buffer = lock(&self.0);
        if let Some(item) = buffer.items.pop_front() {
            buffer.bytes -= item.as_ref().map_or(0, |step| weight(&step.kind));
            return Poll::Ready(Some(item));
        }
        if buffer.has_ended {
            return Poll::Ready(None);
        }
        buffer.reader = Some(context.waker().clone());
        Poll::Pending
    }
}

impl fmt::Debug for StepStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepStream").finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Buffer {
    items: VecDeque<Result<Step>>,
    bytes: usize,
    has_ended: bool,
    reader: Option<Waker>,
}

impl Buffer {
    /// Says whether there was room.
    fn push(&mut self, step: &Step) -> bool {
        if self.items.len() >= MAX_STEPS || self.bytes > MAX_BYTES {
            self.items.push_back(Err(ErrorKind::Limit.because(
                "this reader fell too far behind; subscribe again and redraw from the transcript",
            )));
            return false;
        }
        self.bytes += weight(&step.kind);
        let is_slow = self.items.len() >= MERGE_FROM;
        let last = self.items.back_mut().filter(|_| is_slow).and_then(|last| last.as_mut().ok());
        if !last.is_some_and(|last| merge(&mut last.kind, &step.kind)) {
            self.items.push_back(Ok(step.clone()));
        }
        true
    }
}

/// Joins `next` to `last` if both are pieces of one text, and says whether it did.
pub(crate) fn merge(last: &mut StepKind, next: &StepKind) -> bool {
    match (last, next) {
        (StepKind::Text { text }, StepKind::Text { text: more })
        | (StepKind::Thought { text }, StepKind::Thought { text: more }) => text.push_str(more),
        _ => return false,
    }
    true
}

/// The writing end of a [`StepStream`]. Dropping it ends the stream.
pub(crate) struct StepSender {
    buffer: Arc<Mutex<Buffer>>,
    ends_with_turn: bool,
}

impl StepSender {
    pub fn channel(ends_with_turn: bool) -> (Self, StepStream) {
        let buffer = Arc::<Mutex<Buffer>>::default();
        (Self { buffer: buffer.clone(), ends_with_turn }, StepStream(buffer))
    }

    /// Says whether the reader wants more.
    pub fn send(&self, steps: &[Step]) -> bool {
        if Arc::strong_count(&self.buffer) == 1 {
            return false;
        }
        let mut buffer = lock(&self.buffer);
        let is_last =
            |step: &Step| self.ends_with_turn && matches!(step.kind, StepKind::TurnEnd(_));
        let wants_more = steps.iter().all(|step| buffer.push(step) && !is_last(step));
        buffer.reader.take().into_iter().for_each(Waker::wake);
        wants_more
    }
}

impl Drop for StepSender {
    fn drop(&mut self) {
        let mut buffer = lock(&self.buffer);
        buffer.has_ended = true;
        buffer.reader.take().into_iter().for_each(Waker::wake);
    }
}

/// Roughly the memory behind a step.
fn weight(kind: &StepKind) -> usize {
    match kind {
        StepKind::Text { text } | StepKind::Thought { text } => text.len(),
        StepKind::Media(media) => media.size(),
        StepKind::ToolResult(result) => footprint::of_value(&result.output) as usize,
        StepKind::TurnEnd(end) => end.text.len(),
        _ => json::text(kind).len(),
    }
}

/// Numbers the steps of a conversation and fans them out.
#[derive(Default)]
pub(crate) struct Subscribers {
    pub turn: u64,
    pub next_index: u64,
    /// The running turn's steps so far, if a sender may ask for them again.
    pub backlog: Option<Vec<Step>>,
    senders: Vec<StepSender>,
    is_closed: bool,
}

impl Subscribers {
    pub fn add(&mut self, sender: StepSender) {
        if !self.is_closed {
            self.senders.push(sender);
        }
    }

    /// Each reader is woken once for all of `kinds`.
    pub fn emit(&mut self, kinds: Vec<StepKind>) {
        let mut steps = Vec::with_capacity(kinds.len());
        for kind in kinds {
            steps.push(Step { turn: self.turn, index: self.next_index, kind });
            self.next_index = self.next_index.saturating_add(1);
        }
        self.senders.retain(|sender| sender.send(&steps));
        if let Some(backlog) = &mut self.backlog {
            for step in steps {
                if !backlog.last_mut().is_some_and(|last| merge(&mut last.kind, &step.kind)) {
                    backlog.push(step);
                }
            }
        }
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        self.senders.clear();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{ToolCall, ToolResult, ToolStatus};

    #[test]
    fn a_backlog_is_capped_by_its_bytes_too() {
        let step = Step { turn: 1, index: 0, kind: StepKind::Text { text: "ab".into() } };
        let mut buffer = Buffer { bytes: MAX_BYTES - 1, ..Buffer::default() };
        assert_eq!([buffer.push(&step), buffer.push(&step)], [true, false]);
        assert_eq!(buffer.items[1].as_ref().unwrap_err().kind(), ErrorKind::Limit);
    }

    #[test]
    fn a_result_of_many_small_values_weighs_what_it_takes_in_memory() {
        let call = ToolCall { id: "1".into(), name: "list".into(), args: Value::Null };
        let result = ToolResult::new(&call, ToolStatus::Ok, vec![json!({}); 1_000].into());
        assert!(weight(&StepKind::ToolResult(result)) >= 1_000 * size_of::<Value>());
    }
}
