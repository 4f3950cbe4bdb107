//! Keeps a child from blocking on stderr, and keeps the end of it for an error message.

use std::time::Duration;

use tokio::{io::AsyncReadExt, process::ChildStderr, sync::watch, task::JoinHandle, time::timeout};

use super::Secrets;

const SHOWN: usize = 4096;
/// More than is shown, so that a secret across the cut is still whole when it is looked for.
const KEPT: usize = 4 * SHOWN;
/// A process that left the group may hold the pipe open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub(super) struct Tail {
    bytes: watch::Receiver<Vec<u8>>,
    reading: JoinHandle<()>,
    secrets: Secrets,
}

impl Tail {
    pub fn drain(mut stderr: ChildStderr, secrets: Secrets) -> Self {
        let (kept, bytes) = watch::channel(Vec::new());
        let reading = tokio::spawn(async move {
            let mut buffer = vec![0; KEPT];
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                kept.send_modify(|kept| {
                    kept.extend_from_slice(&buffer[..count]);
                    kept.drain(..kept.len().saturating_sub(KEPT));
                });
            }
        });
        Self { bytes, reading, secrets }
    }

    pub async fn finish(mut self) -> String {
        let _ = timeout(LAST_WORDS, &mut self.reading).await;
        self.reading.abort();
        let text = String::from_utf8_lossy(&self.bytes.borrow()).into_owned();
        let text = self.secrets.hide(text);
        let tail = &text.as_bytes()[text.len().saturating_sub(SHOWN)..];
        String::from_utf8_lossy(tail).trim().to_owned()
    }
}
