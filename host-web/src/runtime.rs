//! Time, tasks and randomness from the globals that pages, workers and Node share.

use std::time::Duration;

use gloo_timers::future::TimeoutFuture;
use send_wrapper::SendWrapper;
use turnkeep_core::host::{Runtime, Task};
use wasm_bindgen::prelude::*;

/// `setTimeout` fires at once when given more than this, which is nearly 25 days.
const MAX_DELAY_MS: u128 = i32::MAX as u128;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &mut [u8]);
}

pub struct EventLoop;

impl Runtime for EventLoop {
    fn now(&self) -> Duration {
        Duration::from_millis(js_sys::Date::now() as u64)
    }

    /// The timer is cleared on drop, so it does not keep Node alive.
    fn sleep(&self, duration: Duration) -> Task {
        let delay = duration.as_millis().min(MAX_DELAY_MS) as u32;
        Box::pin(SendWrapper::new(TimeoutFuture::new(delay)))
    }

    fn spawn(&self, task: Task) {
        wasm_bindgen_futures::spawn_local(task);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        get_random_values(bytes);
    }
}
