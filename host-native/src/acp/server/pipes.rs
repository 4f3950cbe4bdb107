//! Byte pipes as the lines that the SDK reads and writes.

use std::{future, io};

use agent_client_protocol::{Agent, ConnectTo, Lines};
use futures_util::{Sink, StreamExt, sink, stream};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
};

use crate::{
    acp::{budget::Budget, line},
    surrogates::without_lone_surrogates,
};

/// Gives the transport, and a future that writes to `output` until the transport is dropped.
///
/// The SDK's own byte transport has no cap on a line, and gives up at invalid UTF-8.
pub(super) fn lines(
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> (impl ConnectTo<Agent>, impl Future<Output = io::Result<()>>) {
    let incoming = stream::try_unfold(BufReader::new(input), |mut input| async move {
        let line = line::read(&mut input).await.map_err(io::Error::other)?;
        Ok(line.map(|line| (without_lone_surrogates(&line), input)))
    });
    let (outgoing, writing) = backlog(output);
    (Lines::new(Box::pin(outgoing), Box::pin(incoming.take_until(stop))), writing)
}

/// Takes each line from the SDK at once, because the SDK's own queue has no cap and this one has.
fn backlog(
    mut output: impl AsyncWrite + Unpin,
) -> (impl Sink<String, Error = io::Error>, impl Future<Output = io::Result<()>>) {
    let ((queue, mut queued), budget) = (mpsc::unbounded_channel(), Budget::new());
    let lines = sink::unfold((), move |(), line: String| {
        let share = budget.take(line.len());
        let share = share.ok_or_else(|| io::Error::other("512 MiB of updates are unread"));
        // If the writer is gone, its own error is the one to report.
        future::ready(share.map(|share| drop(queue.send((line, share)))))
    });
    let writing = async move {
        while let Some((line, _share)) = queued.recv().await {
            output.write_all((line + "\n").as_bytes()).await?;
            output.flush().await?;
        }
        Ok(())
    };
    (lines, writing)
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, SinkExt};

    use super::*;

    #[test]
    fn only_what_is_unread_counts_against_the_cap() {
        let (lines, writing) = backlog(tokio::io::sink());
        let (mut lines, mut writing) = (Box::pin(lines), Box::pin(writing));
        let mut send = || lines.send("a".repeat(100 << 20)).now_or_never().unwrap();
        send().unwrap();
        assert!((&mut writing).now_or_never().is_none());
        (0..5).for_each(|_| send().unwrap());
        assert_eq!(send().unwrap_err().to_string(), "512 MiB of updates are unread");
    }
}
