//! The transport to a server that is a program.

use std::{
    collections::BTreeSet,
    io::{self, Cursor},
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::stream;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStdin, ChildStdout},
};
use tokio_util::io::StreamReader;

use super::{
    client::MAX_MESSAGE_BYTES,
    messages::{self, Message, Reply},
};

pub(super) fn transport(stdout: ChildStdout, stdin: ChildStdin) -> impl Transport<RoleClient> {
    let unanswered = Unanswered::default();
    let start = (BufReader::new(stdout), unanswered.clone(), false);
    let lines = stream::try_unfold(start, |(mut stdout, unanswered, was_cut)| async move {
        let mut line = Vec::new();
        if (&mut stdout).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return io::Result::Ok(None);
        }
        if !was_cut && line.trim_ascii_end() == b"{" {
            read_indented(&mut stdout, &mut line).await?;
        }
        // The parts of a longer line go on as they are, for the SDK to refuse.
        let is_cut = !line.ends_with(b"\n");
        if !is_cut && !was_cut {
            let messages = messages::read(&String::from_utf8_lossy(&line));
            let routed = messages.into_iter().flat_map(|message| unanswered.route(message));
            // A read of no bytes would mean the end.
            line = routed.fold("\n".to_owned(), |all, one| format!("{all}{one}\n")).into();
        }
        Ok(Some((Cursor::new(line), (stdout, unanswered, is_cut))))
    });
    let pipes = AsyncRwTransport::new_client(StreamReader::new(Box::pin(lines)), stdin);
    Tracked { inner: pipes.with_max_line_length(MAX_MESSAGE_BYTES), unanswered }
}

/// Adds the rest of an object that is printed over several lines, against the protocol.
async fn read_indented(stdout: &mut BufReader<ChildStdout>, text: &mut Vec<u8>) -> io::Result<()> {
    while let Some(&first @ (b' ' | b'\t' | b'}')) = stdout.fill_buf().await?.first() {
        let room = (MAX_MESSAGE_BYTES - text.len()) as u64;
        if stdout.take(room).read_until(b'\n', text).await? == 0 || first == b'}' {
            break;
        }
    }
    Ok(())
}

/// The ids of the requests that have had no reply.
#[derive(Clone, Default)]
struct Unanswered(Arc<Mutex<BTreeSet<i64>>>);

impl Unanswered {
    fn ids(&self) -> MutexGuard<'_, BTreeSet<i64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A reply that fits no request may be meant for any, so it ends them all.
    fn route(&self, message: Message) -> Vec<Value> {
        let reply = match message {
            Message::Other(other) => return vec![other],
            Message::Reply(reply) => reply,
        };
        if let Some(id) = reply.id.filter(|id| self.ids().remove(id)) {
            return vec![reply.to(id)];
        }
        let why = match reply.error() {
            Some(error) => format!("it gave an error that fits no request: {error}"),
            None => "it gave an answer that fits no request; the tool may have run".into(),
        };
        mem::take(&mut *self.ids()).into_iter().map(|id| Reply::failure(&why).to(id)).collect()
    }
}

struct Tracked<T> {
    inner: T,
    unanswered: Unanswered,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tracked<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message
            && let RequestId::Number(id) = request.id
        {
            self.unanswered.ids().insert(id);
        }
        self.inner.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
