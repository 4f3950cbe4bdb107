//! Waiting and signalling without a runtime.

use std::{
    fmt,
    panic::AssertUnwindSafe,
    pin::Pin,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
};

use event_listener::Event;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use pin_project_lite::pin_project;

/// Any error: what tools, hooks and other callbacks may fail with.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Tells running work to stop. Clones share one signal, and it never resets.
#[derive(Clone)]
pub struct CancelSignal(Arc<(AtomicBool, Event)>);

impl CancelSignal {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn cancel(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        self.0.1.notify(usize::MAX);
    }

    /// Whether the work should stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Ordering::SeqCst)
    }

    /// Resolves when the work should stop.
    pub async fn cancelled(&self) {
        wait_for(&self.0.1, || self.is_cancelled().then_some(())).await;
    }

    /// Runs `work`, or drops it and gives `None` once the signal has fired.
    pub(crate) fn guard<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Option<T>> {
        Race { work, stop: self.cancelled(), stop_wins_tie: true }
    }
}

impl fmt::Debug for CancelSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancelSignal").field(&self.is_cancelled()).finish()
    }
}

/// Asks `ready` now and after every notification of `event`, until it gives a value.
pub(crate) async fn wait_for<T>(event: &Event, mut ready: impl FnMut() -> Option<T>) -> T {
    loop {
        let listener = event.listen();
        if let Some(value) = ready() {
            return value;
        }
        listener.await;
    }
}

/// Runs `work` until `deadline` resolves. Work that is ready wins a tie.
pub(crate) fn before<T>(
    deadline: impl Future,
    work: impl Future<Output = T>,
) -> impl Future<Output = Option<T>> {
    Race { work, stop: deadline, stop_wins_tie: false }
}

pin_project! {
    /// An `async fn` would hold `work` twice, as an argument and while awaiting it, so each one
    /// around a turn would double the turn's memory.
    struct Race<W, S> {
        #[pin]
        work: W,
        #[pin]
        stop: S,
        stop_wins_tie: bool,
    }
}

impl<W: Future, S: Future> Future for Race<W, S> {
    type Output = Option<W::Output>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut race = self.project();
        if *race.stop_wins_tie && race.stop.as_mut().poll(context).is_ready() {
            return Poll::Ready(None);
        }
        match race.work.poll(context) {
            Poll::Pending if !*race.stop_wins_tie => race.stop.poll(context).map(|_| None),
            polled => polled.map(Some),
        }
    }
}

/// Locks, even after a panic elsewhere: the turn that panicked still has to be closed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Turns a panic in `work` into its message.
pub(crate) fn catch_panic<T>(
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, String>> {
    AssertUnwindSafe(work).catch_unwind().map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        format!("panicked: {text}")
    })
}

/// An application's async function. Its errors and panics come back as messages.
pub struct Callback<A, R>(Arc<dyn Fn(A) -> Pending<R> + Send + Sync>);

type Pending<R> = BoxFuture<'static, Result<R, BoxError>>;

impl<A, R> Callback<A, R> {
    /// Wraps `function`.
    pub fn new<F>(function: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
    {
        Self(Arc::new(move |argument| Box::pin(function(argument))))
    }

    /// Calls it, for as long as it takes.
    pub async fn call(&self, argument: A) -> Result<R, String> {
        self.call_apart(argument).await?.map_err(|error| error.to_string())
    }

    /// Keeps a panic, the outer error, apart from an error that it returns.
    pub(crate) async fn call_apart(&self, argument: A) -> Result<Result<R, BoxError>, String> {
        catch_panic(async { (self.0)(argument).await }).await
    }
}

impl<A, R> Clone for Callback<A, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A, R> fmt::Debug for Callback<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<function>")
    }
}
