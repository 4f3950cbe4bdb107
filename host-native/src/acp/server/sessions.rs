//! The sessions that one client has open.

use std::{
    collections::HashMap,
    mem,
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use agent_client_protocol::{
    Client,
    v1::{ConnectionTo, schema::*},
};
use futures_util::future::join_all;
use tokio::sync::watch;
use turnkeep_core::{
    Error, ErrorKind, ProviderKind, Result,
    backend::{self, has_peer, is_from_another_provider},
};

use super::{
    Server, catalog,
    errors::{Answer, Failure},
    session::EditorSession,
    updates::Updates,
};
use crate::{acp::lock, mcp};

pub(super) struct Sessions {
    server: Server,
    open: Mutex<HashMap<SessionId, Arc<EditorSession>>>,
    takes_notices: AtomicBool,
    is_over: watch::Sender<bool>,
}

impl Sessions {
    pub fn new(server: Server) -> Self {
        let (open, takes_notices, is_over) = Default::default();
        Self { server, open, takes_notices, is_over }
    }

    pub fn meet(&self, client: &ClientCapabilities) {
        let takes_notices = client.session.as_ref().is_some_and(|can| can.notices.is_some());
        self.takes_notices.store(takes_notices, Ordering::Relaxed);
    }

    /// The key comes with the configuration, so all that a login can do is to look for it.
    pub fn check_key(&self) -> Result<()> {
        backend::upstream(&(self.server.configure)(Path::new("."))?).map(drop)
    }

    pub async fn create(
        self: Arc<Self>,
        request: NewSessionRequest,
        client: ConnectionTo<Client>,
    ) -> Answer<NewSessionResponse> {
        let random = getrandom::u64().expect("every system that tokio runs on has randomness");
        let id = SessionId::new(format!("acp-{random:016x}"));
        self.start(&id, &request.cwd, request.mcp_servers, client).await?;
        Ok(NewSessionResponse::new(id))
    }

    pub async fn load(
        self: Arc<Self>,
        request: LoadSessionRequest,
        client: ConnectionTo<Client>,
    ) -> Answer<LoadSessionResponse> {
        let id = request.session_id;
        // An open session is closed first, since this request may name another directory and other
        // servers.
        if let Ok(open) = self.remove(&id) {
            open.close().await?;
        }
        self.check_saved(&id, &request.cwd).await?;
        self.start(&id, &request.cwd, request.mcp_servers, client).await?;
        Ok(LoadSessionResponse::new())
    }

    pub fn list(
        &self,
        request: ListSessionsRequest,
    ) -> impl Future<Output = Answer<ListSessionsResponse>> + use<> {
        let open = lock(&self.open).values().map(|session| session.agent.clone()).collect();
        catalog::list(self.server.store.clone(), open, request)
    }

    pub fn get(&self, id: &SessionId) -> Answer<Arc<EditorSession>> {
        lock(&self.open).get(id).cloned().ok_or_else(|| Failure::not_open(id))
    }

    pub fn remove(&self, id: &SessionId) -> Answer<Arc<EditorSession>> {
        lock(&self.open).remove(id).ok_or_else(|| Failure::not_open(id))
    }

    /// Also gives up on MCP servers that are still starting.
    pub async fn close_all(&self) -> Result<()> {
        self.is_over.send_replace(true);
        let open = mem::take(&mut *lock(&self.open));
        join_all(open.values().map(|session| session.close())).await.into_iter().collect()
    }

    async fn check_saved(&self, id: &SessionId, cwd: &Path) -> Answer<()> {
        match self.server.store.load(&id.0).await? {
            None => Err(Failure::not_found(format!("there is no saved session `{id}`"))),
            Some(stored) if has_peer(&stored.bytes) => Err(Failure::invalid(format!(
                "session `{id}` was last with a coding agent, which would forget it here; \
                 continue it with that agent, or start a new session"
            ))),
            // An editor lists the sessions of every agent on this store, so this may be a slip.
            Some(stored)
                if is_from_another_provider(&stored.bytes)
                    && backend::provider(&(self.server.configure)(cwd)?)
                        == ProviderKind::Gemini =>
            {
                Err(Failure::invalid(format!(
                    "session `{id}` was last with another provider, and would be sent to Google \
                     here; continue it with that provider, or start a new session"
                )))
            }
            Some(_) => Ok(()),
        }
    }

    async fn start(
        &self,
        id: &SessionId,
        cwd: &Path,
        brought: Vec<McpServer>,
        client: ConnectionTo<Client>,
    ) -> Answer<()> {
        if !cwd.is_absolute() || !cwd.is_dir() {
            let problem = format!("cwd must be the absolute path of a folder, and {cwd:?} is not");
            return Err(Failure::invalid(problem));
        }
        let config = (self.server.configure)(cwd)?;
        let brought = brought.into_iter().map(describe).collect::<Answer<Vec<_>>>()?;
        let servers = [self.server.mcp.clone(), brought].concat();
        let servers: Vec<_> =
            servers.into_iter().map(|(name, server)| (name, server.within(cwd))).collect();
        let mut is_over = self.is_over.subscribe();
        // An editor passes all its MCP servers to every agent, even broken ones, so only our own
        // servers have to connect.
        let (toolbox, skipped) = tokio::select! {
            biased;
            connected = mcp::connect_some(servers, self.server.mcp.len()) => connected,
            _ = is_over.wait_for(|is_over| *is_over) => {
                Err(Error::new(ErrorKind::Closed, "the agent is shutting down"))
            }
        }?;
        let takes_notices = self.takes_notices.load(Ordering::Relaxed);
        let updates =
            Updates::new(client, id.clone(), takes_notices, backend::compacts_at(&config));
        let session = EditorSession::open(config, cwd, toolbox, skipped, updates).await?;
        lock(&self.open).insert(id.clone(), Arc::new(session));
        Ok(())
    }
}

fn describe(server: McpServer) -> Answer<(String, mcp::Server)> {
    match server {
        McpServer::Stdio(McpServerStdio { name, command, args, env, .. }) => {
            let server = mcp::Server::command(command, args);
            Ok((name, env.into_iter().fold(server, |server, var| server.env(var.name, var.value))))
        }
        McpServer::Http(McpServerHttp { name, url, headers, .. }) => {
            let add =
                |server: mcp::Server, header: HttpHeader| server.header(header.name, header.value);
            Ok((name, headers.into_iter().fold(mcp::Server::url(url), add)))
        }
        _ => Err(Failure::invalid("an MCP server must use stdio or streamable HTTP".into())),
    }
}
