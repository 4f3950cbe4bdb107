//! Plays a rendered reply in time, and notices a client that leaves before its end.

use std::collections::VecDeque;
use std::{future, io};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use crate::Mock;
use crate::render::Action;
use crate::reply::Pause;

/// A response body. A scripted reset is an error of kind `ConnectionReset`.
pub type Chunks = BoxStream<'static, io::Result<Vec<u8>>>;

pub(crate) struct Playback {
    mock: Mock,
    epoch: u64,
    actions: VecDeque<Action>,
    /// A pause was entered and is not over, so the reply is unfinished even with no action left.
    paused: bool,
}

impl Playback {
    pub fn new(mock: &Mock, actions: Vec<Action>) -> Self {
        let epoch = mock.read(|state| state.epoch);
        Self { mock: mock.clone(), epoch, actions: actions.into(), paused: false }
    }

    pub async fn pause(&mut self, pause: Pause) {
        self.paused = true;
        match pause {
            Pause::Delay(delay) => tokio::time::sleep(delay).await,
            Pause::Gate(gate) => self.mock.until(|state| state.open_gates.contains(&gate)).await,
            Pause::Forever => future::pending().await,
        }
        self.paused = false;
    }

    pub fn into_chunks(self) -> Chunks {
        let next = |mut playback: Self| async { Some((playback.next().await?, playback)) };
        stream::unfold(self, next).fuse().boxed()
    }

    async fn next(&mut self) -> Option<io::Result<Vec<u8>>> {
        loop {
            match self.actions.pop_front()? {
                Action::Send(bytes) => return Some(Ok(bytes)),
                Action::Pause(pause) => self.pause(pause).await,
                Action::Reset => {
                    self.actions.clear();
                    return Some(Err(io::ErrorKind::ConnectionReset.into()));
                }
            }
        }
    }
}

impl Drop for Playback {
    fn drop(&mut self) {
        if self.paused || !self.actions.is_empty() {
            self.mock.write(|state| state.disconnects += usize::from(state.epoch == self.epoch));
        }
    }
}
