//! Byte pipes as the lines that the SDK reads and writes.

use std::io;

use agent_client_protocol::{Agent, ConnectTo, Lines};
use futures_util::{StreamExt, sink, stream};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

const MAX_LINE_BYTES: u64 = 128 << 20;

/// The SDK's own byte transport has no cap on a line, and gives up at invalid UTF-8.
pub(super) fn lines(
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> impl ConnectTo<Agent> {
    let incoming = stream::try_unfold(BufReader::new(input), |mut input| async move {
        Ok(read_line(&mut input).await?.map(|line| (line, input)))
    });
    let outgoing = sink::unfold(output, |mut output, line: String| async move {
        output.write_all((line + "\n").as_bytes()).await?;
        output.flush().await.map(|()| output)
    });
    Lines::new(Box::pin(outgoing), Box::pin(incoming.take_until(stop)))
}

async fn read_line(input: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Option<String>> {
    loop {
        let mut line = Vec::new();
        match input.take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line).await? as u64 {
            0 => return Ok(None),
            1..=MAX_LINE_BYTES if line.trim_ascii().is_empty() => {}
            1..=MAX_LINE_BYTES => return Ok(Some(String::from_utf8_lossy(&line).into_owned())),
            _ => return Err(io::Error::other("a message is over 128 MiB")),
        }
    }
}
