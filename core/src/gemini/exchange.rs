//! Waits for one response and reads its events, for as long as it does not stall.

use std::{pin::pin, time::Duration};

use futures_util::{
    StreamExt,
    future::{BoxFuture, Either, select},
};

use super::{fault::Fault, sse::Framer};
use crate::{
    ErrorKind,
    host::{Host, HttpResponse, Task},
};

/// One slow timer serves both stalls and checkpoints, so that an event costs no timer of its own.
const TICK: Duration = Duration::from_millis(500);
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_RESPONSE_BYTES: usize = 512 << 20;

/// Reads a response as it arrives.
pub(super) trait Listener: Send {
    /// Takes the JSON of one event.
    fn event(&mut self, json: &[u8]) -> Result<(), Fault>;

    /// Called when all that has arrived is read.
    fn pause(&mut self) {}

    /// Called twice a second while the request lasts.
    fn tick(&mut self) {}
}

/// One request under the watch of the ticker.
pub(super) struct Exchange<'a> {
    host: &'a Host,
    listener: &'a mut dyn Listener,
    stall_timeout: Duration,
    interval: Duration,
    tick: Task,
}

impl<'a> Exchange<'a> {
    pub fn new(host: &'a Host, stall_timeout: Duration, listener: &'a mut dyn Listener) -> Self {
        let interval = TICK.min(stall_timeout);
        Self { host, listener, stall_timeout, interval, tick: host.runtime.sleep(interval) }
    }

    /// Waits for `next`, unless that takes as long as a stall.
    pub async fn wait<T>(&mut self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let mut next = pin!(next);
        // The first tick was already under way, so it does not count.
        let mut silence = Duration::ZERO;
        loop {
            match select(&mut self.tick, &mut next).await {
                Either::Right((value, _)) => return Ok(value),
                Either::Left(_) if silence >= self.stall_timeout => {
                    return Err(Fault::stall(self.stall_timeout));
                }
                Either::Left(_) => silence += self.interval,
            }
            self.tick = self.host.runtime.sleep(self.interval);
            self.listener.tick();
        }
    }

    pub async fn read(&mut self, response: HttpResponse) -> Result<(), Fault> {
        match response.status {
            200..300 => self.read_events(response).await,
            _ => Err(self.read_error(response).await),
        }
    }

    async fn read_events(&mut self, mut response: HttpResponse) -> Result<(), Fault> {
        let (mut framer, mut received) = (Framer::default(), 0);
        let broken = loop {
            let chunk = match self.wait(response.body.next()).await {
                Ok(Some(Ok(chunk))) => chunk,
                Ok(None) => return framer.finish(self.listener),
                Ok(Some(Err(error))) => {
                    break Fault::network(format!("the connection broke: {error}; try again"));
                }
                Err(stall) => break stall,
            };
            received += chunk.len();
            if received > MAX_RESPONSE_BYTES {
                return Err(ErrorKind::Limit
                    .because("the reply is over 512 MiB, and was cut off")
                    .into());
            }
            framer.feed(&chunk, self.listener)?;
            self.listener.pause();
        };
        // The server may have said why just before it went.
        Err(framer
            .finish(self.listener)
            .err()
            .filter(|fault| fault.is_from_server)
            .unwrap_or(broken))
    }

    #[inline(never)]
    fn read_error(&mut self, mut response: HttpResponse) -> BoxFuture<'_, Fault> {
        Box::pin(async move {
            let mut body = Vec::new();
            while body.len() < MAX_ERROR_BYTES
                && let Ok(Some(Ok(chunk))) = self.wait(response.body.next()).await
            {
                body.extend_from_slice(&chunk[..chunk.len().min(MAX_ERROR_BYTES)]);
            }
            Fault::from_response(response.status, &body)
        })
    }
}
