//! Waits for one response and reads its events, for as long as it does not stall.

use std::{pin::pin, time::Duration};

use futures_util::{
    StreamExt,
    future::{BoxFuture, Either, select},
};
use serde_json::Value;

use super::{fault::Fault, provider::Provider, retry::retry_after, sse::Framer};
use crate::{
    BoxError, ErrorKind,
    host::{Host, HttpResponse, Task},
    util::json,
};

/// One slow timer serves both stalls and checkpoints, so that an event costs no timer of its own.
const TICK: Duration = Duration::from_millis(500);
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_RESPONSE_BYTES: usize = 512 << 20;

/// Reads a response as it arrives.
pub(crate) trait Listener: Send {
    /// Takes the JSON of one event.
    fn event(&mut self, json: &[u8]) -> Result<(), Fault>;

    /// Called when all that has arrived is read.
    fn pause(&mut self) {}

    /// Called twice a second while the request lasts.
    fn tick(&mut self) {}

    /// A number that changes with each event that brings something, as a gateway's ping does not.
    fn progress(&self) -> u64 {
        0
    }
}

/// One request under the watch of the ticker.
pub(crate) struct Exchange<'a> {
    host: &'a Host,
    listener: &'a mut dyn Listener,
    stall_timeout: Duration,
    interval: Duration,
    tick: Task,
    framer: Framer,
    /// How long nothing has come. `None` at first, since the tick under way does not count.
    silence: Option<Duration>,
    /// The listener's progress, and the most of an unfinished event that was seen since.
    reached: (u64, usize),
}

impl<'a> Exchange<'a> {
    pub fn new(host: &'a Host, stall_timeout: Duration, listener: &'a mut dyn Listener) -> Self {
        let interval = TICK.min(stall_timeout);
        let (tick, (framer, silence, reached)) = (host.runtime.sleep(interval), Default::default());
        Self { host, listener, stall_timeout, interval, tick, framer, silence, reached }
    }

    /// Waits for `next`, unless that takes as long as a stall.
    pub async fn wait<T>(&mut self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let value = self.wait_in_body(next).await;
        self.silence = None;
        value
    }

    /// As [`Self::wait`], but the arrival of `next` does not reset the stall timer, since bytes may
    /// only keep the line alive.
    async fn wait_in_body<T>(&mut self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let mut next = pin!(next);
        loop {
            match select(&mut self.tick, &mut next).await {
                Either::Right((value, _)) => return Ok(value),
                Either::Left(_) => self.on_tick()?,
            }
        }
    }

    #[inline(never)]
    fn on_tick(&mut self) -> Result<(), Fault> {
        let now = (self.listener.progress(), self.framer.unfinished());
        if now.0 != self.reached.0 || now.1 > self.reached.1 {
            (self.reached, self.silence) = (now, None);
        }
        let silence = self.silence.map_or(Duration::ZERO, |silence| silence + self.interval);
        if silence >= self.stall_timeout {
            return Err(Fault::stall(self.stall_timeout));
        }
        (self.silence, self.tick) = (Some(silence), self.host.runtime.sleep(self.interval));
        self.listener.tick();
        Ok(())
    }

    pub async fn read(
        &mut self,
        provider: &dyn Provider,
        response: HttpResponse,
    ) -> Result<(), Fault> {
        match response.status {
            200..300 => self.read_events(response).await,
            _ => Err(self.read_error(provider, response).await),
        }
    }

    async fn read_events(&mut self, mut response: HttpResponse) -> Result<(), Fault> {
        let mut received = 0;
        loop {
            match self.wait_in_body(response.body.next()).await {
                Ok(Some(Ok(chunk))) if received + chunk.len() <= MAX_RESPONSE_BYTES => {
                    received += chunk.len();
                    self.framer.feed(&chunk, self.listener)?;
                    self.listener.pause();
                }
                last => return self.end(last),
            }
        }
    }

    #[inline(never)]
    fn end(&mut self, last: Result<Option<Result<Vec<u8>, BoxError>>, Fault>) -> Result<(), Fault> {
        let broken = match last {
            Ok(None) => return self.framer.finish(self.listener),
            Ok(Some(Ok(_))) => {
                return Err(ErrorKind::Limit
                    .because("the reply is over 512 MiB, and was cut off")
                    .into());
            }
            Ok(Some(Err(error))) => {
                Fault::network(format!("the connection broke: {error}; try again"))
            }
            Err(stall) => stall,
        };
        // The server may have said why just before it went.
        Err(self
            .framer
            .finish(self.listener)
            .err()
            .filter(|it| it.is_from_server)
            .unwrap_or(broken))
    }

    #[inline(never)]
    fn read_error<'b>(
        &'b mut self,
        provider: &'b dyn Provider,
        mut response: HttpResponse,
    ) -> BoxFuture<'b, Fault> {
        Box::pin(async move {
            let mut body = Vec::new();
            while body.len() < MAX_ERROR_BYTES
                && let Ok(Some(Ok(chunk))) = self.wait_in_body(response.body.next()).await
            {
                body.extend_from_slice(&chunk[..chunk.len().min(MAX_ERROR_BYTES)]);
            }
            // Only its words say what a 400 means, so a body that was cut off must not be acted on.
            let is_cut = body.starts_with(b"{") && json::read::<Value>(&body).is_err();
            if response.status == 400 && is_cut && body.len() < MAX_ERROR_BYTES {
                return Fault::network(
                    "the connection broke in the middle of an error; try again".into(),
                );
            }
            let now = self.host.runtime.now();
            let asked = response.retry_after.and_then(|header| retry_after(&header, now));
            Fault::from_response(provider, response.status, asked, &body)
        })
    }
}
