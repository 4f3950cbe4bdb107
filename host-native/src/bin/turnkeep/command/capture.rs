//! Reads all that a program writes, so that it never blocks, and keeps only so much.

use tokio::io::{AsyncRead, AsyncReadExt};
use turnkeep::internal::secrets;

const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 4 << 10;
/// Kept beyond those, so that a secret across the cut is still whole when it is looked for.
const MARGIN_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Capture {
    keeps_tail: bool,
    kept: Vec<u8>,
    total: usize,
}

impl Capture {
    /// For a result, which reads from the top.
    pub fn head() -> Self {
        Self::default()
    }

    /// For a log, which ends with the cause.
    pub fn tail() -> Self {
        Self { keeps_tail: true, ..Self::default() }
    }

    /// What has been read is kept even if this is dropped.
    pub async fn drain(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let (mut pipe, mut buffer) = (pipe.expect("it is piped"), vec![0; 64 << 10]);
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            self.total = self.total.saturating_add(count);
            self.kept.extend_from_slice(&buffer[..count]);
            self.keep(MARGIN_BYTES);
        }
    }

    pub fn into_text(mut self) -> String {
        let mut lost = self.total - self.kept.len();
        if let Some(hidden) = secrets([]).hidden(&self.kept) {
            self.kept = hidden;
        }
        lost += self.keep(0);
        let text = String::from_utf8_lossy(&self.kept);
        let text = text.trim_start_matches('\u{feff}').trim_end();
        match lost {
            0 => text.into(),
            _ if self.keeps_tail => format!("…{text}"),
            lost => format!("{text}\n[cut: {lost} more bytes of output]"),
        }
    }

    /// Drops what is over the limit by more than `margin`, and says how much that was.
    fn keep(&mut self, margin: usize) -> usize {
        let limit = margin + if self.keeps_tail { TAIL_BYTES } else { HEAD_BYTES };
        let excess = self.kept.len().saturating_sub(limit);
        match self.keeps_tail {
            true => drop(self.kept.drain(..excess)),
            false => self.kept.truncate(limit),
        }
        excess
    }
}
