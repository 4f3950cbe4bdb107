//! Time, tasks and randomness. `ts/wasm/host.ts` has the other half.
//!
//! JavaScript runs each task, and nothing here hands it a closure. So every call into the wasm
//! passes `ts/wasm/tenant.ts`, which catches traps, and a task keeps its spawner's async context.

use std::{
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures_channel::oneshot;
use futures_util::{FutureExt, future::LocalBoxFuture};
use js_sys::{Function, Promise};
use send_wrapper::SendWrapper;
use turnkeep_core::host::{Runtime, Task};
use wasm_bindgen::prelude::*;

/// `setTimeout` fires at once when given more than this, which is nearly 25 days.
const MAX_DELAY_MS: u128 = i32::MAX as u128;

/// How a promise settles.
pub type Outcome = Result<JsValue, JsValue>;

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    fn spawn(task: RawTask);
    fn finish(task: RawTask) -> Promise;
    fn watch(promise: JsValue, reply: RawReply);
    /// Gives the function that clears the timer.
    fn sleep(milliseconds: u32, reply: RawReply) -> Function;
    fn call(function: &Function);
    #[wasm_bindgen(js_name = timeZone)]
    fn time_zone() -> String;
    #[wasm_bindgen(js_name = fillRandom)]
    fn fill_random(bytes: &mut [u8]);
}

pub struct EventLoop;

impl Runtime for EventLoop {
    fn now(&self) -> Duration {
        Duration::from_millis(js_sys::Date::now() as u64)
    }

    /// The timer is cleared on drop, so it does not keep Node alive.
    fn sleep(&self, duration: Duration) -> Task {
        let (reply, fired) = oneshot::channel();
        let clear = sleep(duration.as_millis().min(MAX_DELAY_MS) as u32, RawReply(reply));
        let timer = Timer(clear);
        Box::pin(SendWrapper::new(fired.map(move |_| drop(timer))))
    }

    fn spawn(&self, task: Task) {
        spawn(RawTask::new(Box::pin(task.map(|()| Ok(JsValue::UNDEFINED)))));
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        fill_random(bytes);
    }

    fn time_zone(&self) -> (String, i32) {
        (time_zone(), -js_sys::Date::new_0().get_timezone_offset() as i32)
    }
}

struct Timer(Function);

impl Drop for Timer {
    fn drop(&mut self) {
        call(&self.0);
    }
}

/// Starts `work` at once, as an async function of JavaScript does. A task would wait for a
/// microtask, and a `send` on the next line would overtake a `rewind` or a `close`.
pub fn start(mut work: LocalBoxFuture<'static, Outcome>) -> Promise {
    match (&mut work).now_or_never() {
        Some(Ok(value)) => Promise::resolve::<JsValue>(&value),
        Some(Err(error)) => Promise::reject(&error),
        None => finish(RawTask::new(work)),
    }
}

/// Awaits what an async function returned.
pub async fn settled(returned: Outcome) -> Outcome {
    let (reply, outcome) = oneshot::channel();
    watch(returned?, RawReply(reply));
    match outcome.await {
        Ok(outcome) => outcome,
        // The promise was collected, so it would never have settled.
        Err(oneshot::Canceled) => std::future::pending().await,
    }
}

/// A waker that calls `wake`. Core may wake it under a lock, so the function only schedules work.
pub fn waker(wake: Function) -> Waker {
    struct Notify(SendWrapper<Function>);

    impl Wake for Notify {
        fn wake(self: Arc<Self>) {
            call(&self.0);
        }
    }

    Waker::from(Arc::new(Notify(SendWrapper::new(wake))))
}

/// A future for JavaScript to poll.
#[wasm_bindgen]
pub struct RawTask {
    work: LocalBoxFuture<'static, Outcome>,
    waker: Waker,
    outcome: Outcome,
}

impl RawTask {
    fn new(work: LocalBoxFuture<'static, Outcome>) -> Self {
        Self { work, waker: Waker::noop().clone(), outcome: Ok(JsValue::UNDEFINED) }
    }
}

#[wasm_bindgen]
impl RawTask {
    /// `wake` is called whenever it is to be polled again.
    pub fn start(&mut self, wake: Function) {
        self.waker = waker(wake);
    }

    /// Says whether it is done.
    pub fn poll(&mut self) -> bool {
        let Poll::Ready(outcome) = self.work.poll_unpin(&mut Context::from_waker(&self.waker))
        else {
            return false;
        };
        self.outcome = outcome;
        true
    }

    pub fn outcome(self) -> Outcome {
        self.outcome
    }
}

/// Takes the outcome of a promise or a timer.
#[wasm_bindgen]
pub struct RawReply(oneshot::Sender<Outcome>);

#[wasm_bindgen]
impl RawReply {
    pub fn send(self, is_ok: bool, value: JsValue) {
        let _ = self.0.send(if is_ok { Ok(value) } else { Err(value) });
    }
}
