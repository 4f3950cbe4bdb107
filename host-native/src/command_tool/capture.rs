//! Reads all that a program writes, so that it never blocks, and keeps only so much.

use encoding_rs::{Decoder, UTF_8};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::environment::secrets;

const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 4 << 10;
/// Kept beyond either limit, so that a secret across the cut is still whole when it is looked for.
const MARGIN_BYTES: usize = 16 << 10;

const NOT_DECODED: &str = "[\u{fffd} stands for bytes that did not decode: the command must print \
    UTF-8, or UTF-16 with a byte order mark]";

pub struct Capture {
    keeps_tail: bool,
    /// Decodes the bytes as they come, so that the search for secrets and the cuts work on UTF-8.
    decoder: Decoder,
    is_damaged: bool,
    kept: Vec<u8>,
    total: usize,
}

impl Capture {
    /// Keeps the start, which matters most in a result.
    pub fn head() -> Self {
        let decoder = UTF_8.new_decoder();
        Self { keeps_tail: false, decoder, is_damaged: false, kept: Vec::new(), total: 0 }
    }

    /// Keeps the end, where a log gives the cause of a failure.
    pub fn tail() -> Self {
        Self { keeps_tail: true, ..Self::head() }
    }

    /// What has been read is kept even if this is dropped.
    pub async fn drain(&mut self, mut pipe: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            self.add(&buffer[..count], false);
        }
    }

    pub fn into_text(mut self) -> String {
        self.add(&[], true);
        let mut lost = self.total - self.kept.len();
        if let Some(hidden) = secrets([]).hidden(&self.kept) {
            self.kept = hidden;
        }
        lost += self.keep(0);
        let text = String::from_utf8_lossy(&self.kept);
        let text = text.trim_end();
        let text = match lost {
            0 => text.into(),
            _ if self.keeps_tail => format!("…{text}"),
            lost => format!("{text}\n[cut: {lost} more bytes of output]"),
        };
        if self.is_damaged { format!("{text}\n{NOT_DECODED}") } else { text }
    }

    fn add(&mut self, bytes: &[u8], is_last: bool) {
        let room = self.decoder.max_utf8_buffer_length(bytes.len()).expect("a read is small");
        let mut text = String::with_capacity(room);
        let (_, _, is_damaged) = self.decoder.decode_to_string(bytes, &mut text, is_last);
        self.is_damaged |= is_damaged;
        self.total = self.total.saturating_add(text.len());
        self.kept.extend_from_slice(text.as_bytes());
        self.keep(MARGIN_BYTES);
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
