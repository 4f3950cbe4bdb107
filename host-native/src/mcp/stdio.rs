//! The transport to a server that is a program.

use std::io::{self, Cursor};

use futures_util::stream;
use rmcp::{
    RoleClient,
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStdin, ChildStdout},
};
use tokio_util::io::StreamReader;

use super::client::MAX_MESSAGE_BYTES;
use crate::surrogates::without_lone_surrogates;

/// The SDK drops a line that is not Unicode, and its call would wait for ever. So each is mended.
pub(super) fn transport(stdout: ChildStdout, stdin: ChildStdin) -> impl Transport<RoleClient> {
    let lines = stream::try_unfold(BufReader::new(stdout), |mut stdout| async move {
        let mut line = Vec::new();
        (&mut stdout).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await?;
        // A part of a longer line goes on as it is, for the SDK to refuse.
        if line.ends_with(b"\n") {
            line = without_lone_surrogates(&String::from_utf8_lossy(&line)).into();
        }
        io::Result::Ok((!line.is_empty()).then(|| (Cursor::new(line), stdout)))
    });
    AsyncRwTransport::new_client(StreamReader::new(Box::pin(lines)), stdin)
        .with_max_line_length(MAX_MESSAGE_BYTES)
}
