//! Lines on pipes. The SDK's own transport has no caps, answers noise, and dies of invalid UTF-8.

use agent_client_protocol::{RawJsonRpcId, RawJsonRpcMessage, TransportFrame};
use futures_util::{Stream, StreamExt};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
};

use super::{
    Error,
    budget::Budget,
    line::{self, Unread},
};
use crate::surrogates::without_lone_surrogates;

const MARK: &str = "\"jsonrpc\"";
const MEMBERS: [&str; 6] = [MARK, "\"id\"", "\"method\"", "\"params\"", "\"result\"", "\"error\""];
/// How many places in a line are tried as the start of a message. Each try may parse the whole
/// line.
const MAX_TRIES: usize = 8;

/// Passes on each message, until the input ends or fails.
pub(super) async fn read(
    reader: impl AsyncRead + Unpin,
    deliver: impl Fn(TransportFrame),
) -> Error {
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    loop {
        match line::read(&mut reader).await {
            Ok(Some(line)) => match decode(&line) {
                Ok(Some(message)) => deliver(TransportFrame::Single(message)),
                Ok(None) => {
                    let length = line.len();
                    tracing::debug!(length, "skipped a line of the agent's that is not ACP")
                }
                Err(error) => return error,
            },
            Ok(None) => return Error::Transport("it closed its output".into()),
            Err(Unread::TooLong) => {
                return Error::Limit(
                    "the agent sent a line of over 128 MiB; start it again and ask for less".into(),
                );
            }
            Err(Unread::Broken(error)) => return Error::Transport(error.to_string()),
        }
    }
}

/// Gives `None` for noise. A lost message is an error, since either end may be waiting for it.
fn decode(line: &str) -> Result<Option<RawJsonRpcMessage>, Error> {
    if let Ok(message) = serde_json::from_str(line) {
        return Ok(Some(message));
    }
    let line = without_lone_surrogates(line);
    let Some(mark) = line.find(MARK) else { return Ok(None) };
    let parse = |json: &str| serde_json::from_str::<Value>(json).ok();
    let value = match parse(&line) {
        // A structured log may quote a message.
        Some(log) if log.is_object() && log.get("jsonrpc").is_none() => return Ok(None),
        Some(value) => Some(value),
        None => {
            // Log text with no newline ends up in front of the next message.
            let rests = line[..mark].match_indices('{').map(|(start, _)| &line[start..]);
            let mut rests = rests.filter(|rest| starts_like_a_message(rest)).peekable();
            if rests.peek().is_none() {
                return Ok(None);
            }
            rests.take(MAX_TRIES).find_map(parse)
        }
    };
    let read = |value: Value| {
        serde_json::from_value(value.clone()).ok().or_else(|| unreadable_reply(&value))
    };
    let problem = "the agent sent a message that is malformed or nested too deeply; start it again";
    value.and_then(read).map(Some).ok_or_else(|| Error::Protocol(problem.into()))
}

fn starts_like_a_message(object: &str) -> bool {
    let inside = object[1..].trim_start();
    MEMBERS.iter().any(|member| inside.starts_with(member))
}

/// A malformed reply still has to end the wait for it.
fn unreadable_reply(value: &Value) -> Option<RawJsonRpcMessage> {
    value.get("jsonrpc").filter(|_| value.get("method").is_none())?;
    let id: RawJsonRpcId = serde_json::from_value(value.get("id")?.clone()).ok()?;
    let error = agent_client_protocol::Error::parse_error().data(value.to_string());
    Some(RawJsonRpcMessage::response(id, Err(error)))
}

/// Writes each message until that fails, and tells `written` of every notification's method.
pub(super) async fn write(
    mut writer: impl AsyncWrite + Unpin,
    mut frames: impl Stream<Item = TransportFrame> + Unpin,
    mut written: impl FnMut(&str),
) -> Error {
    // The SDK's queue is emptied into one that can be measured.
    let (queue, mut queued) = mpsc::unbounded_channel();
    let queueing = async {
        let budget = Budget::new();
        while let Some(frame) = frames.next().await {
            let line = frame.to_json().expect("it is made of JSON values") + "\n";
            let Some(share) = budget.take(line.len()) else {
                return Error::Limit("the agent has left 512 MiB unread; start it again".into());
            };
            let method = match frame {
                TransportFrame::Single(RawJsonRpcMessage::Notification(sent)) => Some(sent.method),
                _ => None,
            };
            let _ = queue.send((line, method, share));
        }
        Error::Closed
    };
    let writing = async {
        while let Some((line, method, _share)) = queued.recv().await {
            writer.write_all(line.as_bytes()).await?;
            writer.flush().await?;
            method.inspect(|method| written(method));
        }
        std::io::Result::Ok(())
    };
    tokio::select! {
        error = queueing => error,
        Err(error) = writing => Error::Transport(error.to_string()),
    }
}
