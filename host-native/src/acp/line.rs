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
