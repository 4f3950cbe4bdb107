//! One line of the protocol, as both roles read it.

use std::{io, string::FromUtf8Error};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unread {
    #[error("a message is over 128 MiB")]
    TooLong,
    #[error(transparent)]
    Broken(#[from] io::Error),
}

/// The next line that is not blank, or `None` at the end of the input. Invalid UTF-8 is replaced.
pub(super) async fn read(
    input: &mut (impl AsyncBufRead + Unpin),
) -> Result<Option<String>, Unread> {
    loop {
        let mut line = Vec::new();
        match input.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line).await? {
            0 => return Ok(None),
            length if length > MAX_BYTES && !line.ends_with(b"\n") => return Err(Unread::TooLong),
            _ if line.trim_ascii().is_empty() => {}
            _ => return Ok(Some(String::from_utf8(line).unwrap_or_else(lossy))),
        }
    }
}

fn lossy(invalid: FromUtf8Error) -> String {
    String::from_utf8_lossy(invalid.as_bytes()).into_owned()
}

/// JavaScript writes half an emoji as `\ud83d` where it cuts a string, which is not Unicode.
pub(super) fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |at: &str| u16::from_str_radix(at.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(start) = json.find('\\') {
        let (before, escape) = json.split_at(start);
        let (kept, length) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (&escape[..12], 12),
            (Some(0xD800..0xE000), _) => ("\u{fffd}", 6),
            _ if escape.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.extend([before, kept]);
        json = &escape[length..];
    }
    mended + json
}
