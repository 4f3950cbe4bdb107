//! Tasks and a virtual clock, in which the dice choose what happens next.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use test_support::Dice;
use turnkeep::host::{Runtime, Task};

use crate::support::millis;

/// A timer this near may fire ahead of tasks that are ready, as on a busy machine.
const LAG: Duration = millis(20);

#[derive(Clone)]
pub struct Scheduler {
    dice: Dice,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    now: Duration,
    last_id: u64,
    tasks: BTreeMap<u64, Task>,
    ready: BTreeSet<u64>,
    /// By deadline and id.
    timers: BTreeMap<(Duration, u64), Option<Waker>>,
}

impl Scheduler {
    pub fn new(dice: Dice) -> Self {
        Self { dice, state: Arc::default() }
    }

    /// Polls one task or fires the next timer, and says whether there was either.
    pub fn step(&self) -> bool {
        let mut state = self.state();
        let may_fire = |due: Duration| state.ready.is_empty() || due <= state.now + LAG;
        let timer = state.timers.keys().next().copied().filter(|(due, _)| may_fire(*due));
        let choices = state.ready.len() + usize::from(timer.is_some());
        let task = state.ready.iter().nth(self.dice.below(choices.max(1))).copied();
        match (task, timer) {
            (Some(id), _) => {
                state.ready.remove(&id);
                let task = state.tasks.remove(&id);
                drop(state);
                task.into_iter().for_each(|task| self.poll(id, task));
            }
            (None, Some(timer)) => {
                state.now = timer.0;
                let waker = state.timers.remove(&timer).flatten();
                drop(state);
                waker.into_iter().for_each(Waker::wake);
            }
            (None, None) => return false,
        }
        true
    }

    /// Drops every task where it stands, and their timers with them.
    pub fn kill(&self) {
        let tasks = mem::take(&mut self.state().tasks);
        drop(tasks);
        self.state().ready.clear();
    }

    fn poll(&self, id: u64, mut task: Task) {
        let waker = Waker::from(Arc::new(Alarm(self.clone(), id)));
        if task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            self.state().tasks.insert(id, task);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Runtime for Scheduler {
    fn now(&self) -> Duration {
        self.state().now
    }

    fn sleep(&self, duration: Duration) -> Task {
        let mut state = self.state();
        let key = (state.now + duration, state.new_id());
        state.timers.insert(key, None);
        Box::pin(Timer(self.clone(), key))
    }

    fn spawn(&self, task: Task) {
        let mut state = self.state();
        let id = state.new_id();
        state.tasks.insert(id, task);
        state.ready.insert(id);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.fill_with(|| self.dice.below(256) as u8);
    }
}

/// Makes the task with this id ready.
struct Alarm(Scheduler, u64);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.state().ready.insert(self.1);
    }
}

/// Has fired once its key is gone.
struct Timer(Scheduler, (Duration, u64));

impl Future for Timer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let mut state = self.0.state();
        let Some(waker) = state.timers.get_mut(&self.1) else { return Poll::Ready(()) };
        *waker = Some(context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.state().timers.remove(&self.1);
    }
}
