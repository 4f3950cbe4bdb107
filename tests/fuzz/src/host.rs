use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;
use turnkeep::{
    BoxError, async_trait,
    host::{Host, Http, HttpRequest, HttpResponse, Runtime, Task},
};

const GENERATE_CONTENT: &str =
    r#"data: {"candidates":[{"content":{"parts":[{"text":"OK"}]},"finishReason":"STOP"}]}"#;
const INTERACTIONS: &str = r#"data: [{"event_type":"step.start","step":{"type":"model_output"}},
data: {"event_type":"step.delta","delta":{"type":"text","text":"OK"}},
data: {"event_type":"interaction.completed","interaction":{"status":"completed"}}]"#;
const CHAT_COMPLETIONS: &str =
    r#"data: {"choices":[{"delta":{"content":"OK"},"finish_reason":"stop"}]}"#;
const MESSAGES: &str = r#"data: {"type":"content_block_start","content_block":{"type":"text","text":"OK"}}

data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#;

/// The responses to come. Once they are used up, the model says "OK".
#[derive(Clone, Default)]
pub struct Script {
    responses: Arc<Mutex<VecDeque<Vec<u8>>>>,
    /// Bodies come in chunks of this size, or whole if it is 0.
    chunk_size: u8,
    randomness: Arc<AtomicU64>,
}

impl Script {
    /// `~` parts the responses. Each may start with a status, and may end with `!` for a broken
    /// connection or `?` for a stall.
    pub fn new(responses: &[u8], chunk_size: u8) -> Self {
        let responses = responses.split(|&byte| byte == b'~').map(Vec::from).collect();
        Self { responses: Arc::new(Mutex::new(responses)), chunk_size, ..Self::default() }
    }

    pub fn clear(&self) {
        self.responses.lock().unwrap().clear();
    }

    pub(crate) fn host(&self) -> Host {
        Host::new(self.clone(), self.clone())
    }
}

#[async_trait]
impl Http for Script {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        serde_json::from_slice::<IgnoredAny>(&request.body).expect("a request is JSON");
        let ok = match request.url.rsplit('/').next() {
            Some("interactions") => INTERACTIONS,
            Some("completions") => CHAT_COMPLETIONS,
            Some("messages") => MESSAGES,
            _ => GENERATE_CONTENT,
        };
        let response = self.responses.lock().unwrap().pop_front().unwrap_or(ok.into());

        let status = |(digits, body)| Some((str::from_utf8(digits).ok()?.parse().ok()?, body));
        let (status, body) =
            response.split_at_checked(3).and_then(status).unwrap_or((200, &response));
        let (body, end) = match body {
            [body @ .., b'!'] => (body, stream::iter([Err("reset".into())]).boxed()),
            [body @ .., b'?'] => (body, stream::pending().boxed()),
            _ => (body, stream::empty().boxed()),
        };
        let size = if self.chunk_size == 0 { usize::MAX } else { self.chunk_size.into() };
        let chunks: Vec<_> = body.chunks(size).map(|chunk| Ok(chunk.to_vec())).collect();
        Ok(HttpResponse::new(status, stream::iter(chunks).chain(end)))
    }
}

/// Nothing in it varies, so that a crash comes again from its input.
impl Runtime for Script {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn sleep(&self, duration: Duration) -> Task {
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, task: Task) {
        tokio::spawn(task);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        let count = self.randomness.fetch_add(1, Ordering::Relaxed).to_le_bytes();
        bytes.iter_mut().zip(count).for_each(|(byte, new)| *byte = new);
    }
}
