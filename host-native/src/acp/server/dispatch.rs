//! Routes the client's messages. The SDK runs one handler at a time, so none of them waits.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use agent_client_protocol::{
    Agent, ConnectTo, JsonRpcResponse, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{Responder, schema::*},
};
use tokio::task::JoinSet;
use turnkeep_core::{Error, ErrorKind, Result};

use super::{Server, errors::Answer, sessions::Sessions};
use crate::acp::lock;

pub(super) async fn run(server: Server, pipes: impl ConnectTo<Agent>) -> Result<()> {
    let sessions = Arc::new(Sessions::new(server));
    let requests = Requests::default();
    let finish = async || {
        let (saved, ()) = tokio::join!(sessions.close_all(), requests.finished());
        // A second pass closes the sessions that were still opening during the first.
        saved.and(sessions.close_all().await)
    };

    let served = Agent
        .v1()
        .name("turnkeep")
        .on_receive_request(
            async |request: InitializeRequest, responder, _| {
                sessions.meet(&request.client_capabilities);
                responder.respond(introduction())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |_: AuthenticateRequest, responder, _| {
                let checked = sessions.check_key().map(|()| AuthenticateResponse::new());
                requests.answer(responder, async { Ok(checked?) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, client| {
                requests.answer(responder, sessions.clone().create(request, client))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, client| {
                requests.answer(responder, sessions.clone().load(request, client))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, responder, _| {
                requests.answer(responder, sessions.list(request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, responder, _| {
                let session = sessions.remove(&request.session_id);
                requests.answer(responder, async {
                    session?.close().await?;
                    Ok(CloseSessionResponse::new())
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| {
                // The turn starts here and not in the task, so that a cancel cannot overtake it.
                let turn = sessions.get(&request.session_id).and_then(|s| s.prompt(request.prompt));
                requests.answer(responder, async { turn?.await })
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                sessions.get(&cancel.session_id).iter().for_each(|session| session.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(pipes, async |client| {
            client.incoming_closed().await;
            Ok(finish().await)
        })
        .await;

    match served {
        Ok(saved) => saved,
        Err(error) => {
            finish().await?;
            Err(lost(error))
        }
    }
}

pub(super) fn lost(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Network, format!("the connection to the ACP client broke: {cause}"))
}

/// Answers with version 1 whatever the client asked for. A client that needs another version hangs
/// up.
fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(
            PromptCapabilities::new().image(true).audio(true).embedded_context(true),
        )
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    let key = AuthMethodAgent::new("gemini-api-key", "Gemini API key")
        .description("Set GEMINI_API_KEY in this agent's environment, and start it again");
    InitializeResponse::new(ProtocolVersion::V1)
        .auth_methods(vec![AuthMethod::Agent(key)])
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("turnkeep", env!("CARGO_PKG_VERSION")))
}

/// The requests that are being worked on.
#[derive(Default)]
struct Requests(Mutex<JoinSet<()>>);

impl Requests {
    fn answer<T: JsonRpcResponse>(
        &self,
        responder: Responder<T>,
        work: impl Future<Output = Answer<T>> + Send + 'static,
    ) -> agent_client_protocol::Result<()> {
        let mut tasks = lock(&self.0);
        while tasks.try_join_next().is_some() {}
        // An answer fails to go out only when the connection is over, which `run` reports.
        tasks.spawn(async { _ = responder.respond_with_result(work.await.map_err(Into::into)) });
        Ok(())
    }

    async fn finished(&self) {
        let mut tasks = mem::take(&mut *lock(&self.0));
        while tasks.join_next().await.is_some() {}
    }
}
