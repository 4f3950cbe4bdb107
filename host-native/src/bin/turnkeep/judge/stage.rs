//! A host on which a case is played: its model follows a script, and its clock shows the case's day.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
    vec,
};

use futures_util::stream;
use serde_json::{Value, json};
use turnkeep::{
    BoxError, async_trait,
    host::{Host, Http, HttpRequest, HttpResponse, Runtime, Task},
};

/// Each request is answered with the next of `parts`, as Gemini would.
pub fn host(parts: Vec<Value>, time: u64) -> Host {
    let clock = Clock { start: Instant::now(), time: Duration::from_secs(time) };
    Host::new(Script(Mutex::new(parts.into_iter())), clock)
}

struct Script(Mutex<vec::IntoIter<Value>>);

#[async_trait]
impl Http for Script {
    async fn post(&self, _: HttpRequest) -> Result<HttpResponse, BoxError> {
        let part = self.0.lock().expect("nothing panics while it is held").next();
        let content = json!({"parts": [part.unwrap_or(json!({"text": "That is all."}))]});
        let event = json!({"candidates": [{"content": content, "finishReason": "STOP"}]});
        Ok(HttpResponse::new(200, stream::iter([Ok(format!("data: {event}\n\n").into_bytes())])))
    }
}

struct Clock {
    start: Instant,
    time: Duration,
}

impl Runtime for Clock {
    fn now(&self) -> Duration {
        self.time + self.start.elapsed()
    }

    fn sleep(&self, duration: Duration) -> Task {
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, task: Task) {
        tokio::spawn(task);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        getrandom::fill(bytes).expect("the system has a source of randomness");
    }
}
