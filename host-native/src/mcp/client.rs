//! One server, through as many sessions as it takes.

use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use rmcp::model::{CallToolResult, Tool};
use serde_json::Value;
use tokio::sync::Mutex;
use turnkeep_core::{ErrorKind, Result, ToolContext};

use super::{Server, connection::Connection};
use crate::process::Secrets;

/// Room for the largest output that a tool may give, as JSON.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(super) struct Client {
    pub name: String,
    pub secrets: Secrets,
    server: Server,
    session: Mutex<Arc<Current>>,
    is_closed: AtomicBool,
}

struct Current {
    connection: Connection,
    is_lost: AtomicBool,
}

impl Client {
    pub async fn connect(name: String, server: Server) -> Result<(Arc<Self>, Vec<Tool>)> {
        let (connection, tools) = Connection::open(&name, &server).await?;
        let session = Mutex::new(Arc::new(Current { connection, is_lost: false.into() }));
        let secrets = server.secrets();
        Ok((Arc::new(Self { name, secrets, server, session, is_closed: false.into() }), tools))
    }

    /// Servers word a lost session in many ways, so a failure is followed by a probe.
    pub async fn call(
        &self,
        name: Cow<'static, str>,
        args: Value,
        context: &ToolContext,
    ) -> Result<CallToolResult> {
        let session = self.session(context).await?;
        let error = match session.connection.call(name.clone(), args.clone(), context).await {
            Err(error) if error.kind() != ErrorKind::Cancelled => error,
            ended => return ended,
        };
        let Err(probed) = session.connection.probe().await else { return Err(error) };
        session.is_lost.store(true, Relaxed);
        // The call is sent again only if it and the probe were both refused for a lost session,
        // since then the tool cannot have run.
        let refusal = error.message().trim_start_matches(|it| it != ':');
        if error != probed || error.kind() == ErrorKind::Process || !means_no_session(refusal) {
            return Err(error);
        }
        self.session(context).await?.connection.call(name, args, context).await
    }

    async fn session(&self, context: &ToolContext) -> Result<Arc<Current>> {
        let mut session = self.session.lock().await;
        let has_ended = session.connection.link.has_ended();
        if (has_ended || session.is_lost.load(Relaxed)) && !self.is_closed.load(Relaxed) {
            let why = if has_ended { "has ended" } else { "lost its session" };
            let notice = format!("MCP server `{}` {why}, and starts afresh", self.name);
            tracing::warn!("{notice}");
            context.progress(notice);
            session.connection.close().await;
            let (connection, _) = Connection::open(&self.name, &self.server).await?;
            *session = Arc::new(Current { connection, is_lost: false.into() });
        }
        Ok(session.clone())
    }

    pub async fn close(&self) {
        self.is_closed.store(true, Relaxed);
        self.session.lock().await.connection.close().await;
    }
}

/// The protocol asks for a 404, but most servers that have restarted say it in words.
fn means_no_session(refusal: &str) -> bool {
    let says = |words| refusal.to_lowercase().contains(words);
    !says("http 5") && ["http 404", "http 410", "session", "initializ"].into_iter().any(says)
}
