//! JSON-RPC through the SDK.
//!
//! Messages stay JSON, because the SDK's typed ones drop what they do not know: new update kinds
//! and stop reasons, and the Gemini CLI's `models` and `usage`.

use std::{future, time::Duration};

use agent_client_protocol::{
    self as sdk, Agent, Channel, Client, UntypedMessage, V1, is_connection_terminated,
    is_incoming_transport_closed, v1::ConnectionTo,
};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{mpsc, oneshot},
    time::sleep,
};

use super::{Error, RpcError, wire};
use crate::process::Secrets;

/// How long to go on reading from an agent that has stopped listening or has exited.
pub(super) const LAST_WORDS: Duration = Duration::from_millis(500);

type Job = Box<dyn FnOnce(&ConnectionTo<Agent>) -> sdk::Result<()> + Send>;

/// Takes the agent's messages in wire order. It must not wait.
pub(super) trait Handler: Sync {
    fn notified(&self, method: &str, params: Value);
    fn asked(&self, method: &str, params: Value, responder: Responder);
}

/// Sends messages, in the order of the calls. After the connection's end they go nowhere.
#[derive(Clone)]
pub(super) struct Rpc {
    /// What to hide in the agent's errors.
    pub secrets: Secrets,
    jobs: mpsc::UnboundedSender<Job>,
    receipts: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

impl Rpc {
    pub fn new(secrets: Secrets) -> (Self, Driver) {
        let (jobs, queued_jobs) = mpsc::unbounded_channel();
        let (receipts, queued_receipts) = mpsc::unbounded_channel();
        (Self { secrets, jobs, receipts }, Driver { jobs: queued_jobs, receipts: queued_receipts })
    }

    /// `then` runs before the message after the reply is handled, or never if there is no reply.
    pub fn request(
        &self,
        method: &'static str,
        params: Value,
        then: impl FnOnce(Result<Value, Error>) + Send + 'static,
    ) {
        let secrets = self.secrets.clone();
        self.queue(move |agent| {
            let request = agent.prepare_request(UntypedMessage { method: method.into(), params });
            request.on_receiving_result(move |reply| {
                match reply {
                    Ok(result) => then(Ok(result)),
                    Err(error) if is_incoming_transport_closed(&error) => {}
                    Err(error) if is_connection_terminated(&error) => {}
                    Err(sdk::Error { code, message, data, .. }) => {
                        let data = data.map(|data| Box::new(secrets.hide_in(data)));
                        let error =
                            RpcError { code: code.into(), message: secrets.hide(message), data };
                        then(Err(Error::answered(method, error)));
                    }
                }
                future::ready(Ok(()))
            })
        });
    }

    /// Gives a receipt for when the notification has been written.
    pub fn notify(&self, method: &'static str, params: Value) -> oneshot::Receiver<()> {
        let (receipts, (receipt, written)) = (self.receipts.clone(), oneshot::channel());
        self.queue(move |agent| {
            let _ = receipts.send(receipt);
            agent.send_notification(UntypedMessage { method: method.into(), params })
        });
        written
    }

    pub fn respond(&self, responder: Responder, result: Value) {
        self.queue(move |_| responder.0.respond(result));
    }

    fn queue(&self, job: impl FnOnce(&ConnectionTo<Agent>) -> sdk::Result<()> + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
    }
}

/// The right to answer one request of the agent's.
pub(super) struct Responder(sdk::Responder<Value, V1>);

impl Responder {
    /// Resolves if the agent takes the request back.
    pub fn withdrawn(&self) -> impl Future<Output = ()> + use<> {
        let cancellation = self.0.cancellation();
        async move { cancellation.cancelled().await }
    }

    pub fn method_not_found(self) {
        let _ = self.0.respond_with_error(sdk::Error::method_not_found());
    }

    pub fn invalid_params(self) {
        let _ = self.0.respond_with_error(sdk::Error::invalid_params());
    }
}

/// The other end of an [`Rpc`].
pub(super) struct Driver {
    jobs: mpsc::UnboundedReceiver<Job>,
    receipts: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
}

impl Driver {
    /// Runs the connection, and says why it ended. All that was read has been handled by then.
    pub async fn run(
        self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
        handler: &impl Handler,
    ) -> Error {
        let Self { jobs, mut receipts } = self;
        let (ours, theirs) = Channel::duplex();
        let (outgoing, incoming) = ours.into_parts();
        let reading = wire::read(reader, move |frame| drop(incoming.unbounded_send(frame)));
        let writing = async {
            let error = wire::write(writer, outgoing, |method| {
                // The SDK sends those that start with `$/` on its own.
                if !method.starts_with("$/")
                    && let Ok(receipt) = receipts.try_recv()
                {
                    let _ = receipt.send(());
                }
            });
            let error = error.await;
            sleep(LAST_WORDS).await;
            error
        };
        let serving = async {
            let reading = async { Ok(reading.await) };
            match tokio::try_join!(reading, dispatch(theirs, jobs, handler)) {
                Ok((ending, ())) => ending,
                Err(error) => Error::Transport(error.to_string()),
            }
        };
        tokio::select! {
            biased;
            error = serving => error,
            error = writing => error,
        }
    }
}

async fn dispatch(
    channel: Channel,
    mut jobs: mpsc::UnboundedReceiver<Job>,
    handler: &impl Handler,
) -> sdk::Result<()> {
    Client
        .v1()
        .on_receive_notification(
            async |message: UntypedMessage, _| {
                handler.notified(&message.method, message.params);
                Ok(())
            },
            sdk::on_receive_notification!(),
        )
        .on_receive_request(
            async |message: UntypedMessage, responder, _| {
                handler.asked(&message.method, message.params, Responder(responder));
                Ok(())
            },
            sdk::on_receive_request!(),
        )
        .connect_with(channel, async |agent| {
            loop {
                tokio::select! {
                    () = agent.incoming_closed() => return Ok(()),
                    // A job fails only when the connection is ending, which is reported anyway.
                    Some(job) = jobs.recv() => drop(job(&agent)),
                }
            }
        })
        .await
}
