//! `session/list`: the saved conversations that have been opened over ACP.

use std::{cmp::Reverse, sync::Arc};

use agent_client_protocol::v1::schema::{ListSessionsRequest, ListSessionsResponse, SessionInfo};
use jiff::Timestamp;
use turnkeep_core::{Agent, Result, Role, backend::open_copy, store::Store};

use super::errors::{Answer, Failure};

/// The state key of a session's working directory.
pub(super) const CWD_KEY: &str = "acp:cwd";

const MAX_TITLE_CHARS: usize = 80;

/// Lists the sessions in one page, the latest first. Those that are `open` are read from memory,
/// since the store may be a moment behind.
pub(super) async fn list(
    store: Arc<dyn Store>,
    open: Vec<Agent>,
    request: ListSessionsRequest,
) -> Answer<ListSessionsResponse> {
    if request.cursor.is_some() {
        return Err(Failure::invalid("the list has one page; ask without a cursor".into()));
    }
    let mut sessions: Vec<_> =
        open.iter().filter_map(|agent| describe(agent.conversation_id(), agent)).collect();
    for id in store.list().await? {
        if open.iter().any(|agent| agent.conversation_id() == id) {
            continue;
        }
        match read(&*store, &id).await {
            Ok(session) => sessions.extend(session),
            Err(error) => tracing::warn!("session `{id}` is left out of the list: {error}"),
        }
    }
    sessions.retain(|session| request.cwd.as_ref().is_none_or(|cwd| *cwd == session.cwd));
    sessions.sort_by_key(|session| Reverse(session.updated_at.clone()));
    Ok(ListSessionsResponse::new(sessions))
}

async fn read(store: &dyn Store, id: &str) -> Result<Option<SessionInfo>> {
    let Some(stored) = store.load(id).await? else { return Ok(None) };
    Ok(describe(id, &open_copy(crate::host()?, &stored.bytes).await?))
}

fn describe(id: &str, agent: &Agent) -> Option<SessionInfo> {
    let (cwd, transcript) = (agent.state().get::<String>(CWD_KEY)?, agent.transcript());
    let mut prompts = transcript.iter().filter(|entry| entry.role == Role::User);
    let title = prompts.find_map(|entry| entry.text.trim().lines().next());
    let title = title.map(|line| line.chars().take(MAX_TITLE_CHARS).collect::<String>());
    let at = transcript.last().and_then(|last| Timestamp::from_millisecond(last.at as i64).ok());
    // With a fixed number of digits, times sort as text.
    let at = at.map(|at| format!("{at:.3}"));
    Some(SessionInfo::new(id.to_owned(), cwd).title(title).updated_at(at))
}
