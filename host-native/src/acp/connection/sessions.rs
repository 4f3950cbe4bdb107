//! Opening, listing and closing sessions.

use std::{collections::HashSet, time::Duration};

use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::Connection;
use crate::acp::{
    Capability, Error, Result, SessionDetails, SessionId, SessionSetup, SessionSummary,
    json::{items, text},
    setup::absolute,
};

/// Some agents go on replaying after they have answered a load. This much silence means the end.
const QUIET: Duration = Duration::from_millis(200);
const MAX_PAGES: usize = 1000;

impl Connection {
    /// Opens a session in `cwd`, which has to be absolute.
    pub async fn new_session(&self, cwd: &str) -> Result<SessionId> {
        Ok(self.new_session_with(&SessionSetup::new(cwd)).await?.id)
    }

    /// Opens a session, with MCP servers if you like.
    pub async fn new_session_with(&self, setup: &SessionSetup) -> Result<SessionDetails> {
        self.open("session/new", None, setup).await
    }

    /// Opens a stored session. The agent replays its history as updates.
    pub async fn load_session(
        &self,
        id: &SessionId,
        setup: &SessionSetup,
    ) -> Result<SessionDetails> {
        self.initialized()?.require(Capability::LoadSession)?;
        self.router.drop_replay(id, false);
        self.open("session/load", Some(id), setup).await
    }

    /// Opens a stored session without its history being replayed.
    pub async fn resume_session(
        &self,
        id: &SessionId,
        setup: &SessionSetup,
    ) -> Result<SessionDetails> {
        self.initialized()?.require(Capability::ResumeSession)?;
        self.open("session/resume", Some(id), setup).await
    }

    /// Resumes a stored session or, where the agent can only load it, drops the replayed history:
    /// it waits for 200 ms of quiet, and discards the session's messages until the next prompt.
    pub async fn reopen_session(
        &self,
        id: &SessionId,
        setup: &SessionSetup,
    ) -> Result<SessionDetails> {
        let agent = self.initialized()?;
        if agent.offers(Capability::ResumeSession) {
            return self.resume_session(id, setup).await;
        }
        agent.require(Capability::LoadSession)?;
        self.check_idle(id)?;
        self.router.drop_replay(id, true);
        let details = self.open("session/load", Some(id), setup).await?;
        let quiet = async {
            let mut since = Some(Instant::now());
            while let Some(last) = since {
                sleep_until(last + QUIET).await;
                since = self.router.last_replay(id).filter(|latest| *latest > last);
            }
        };
        let endless = Error::Timeout { method: "session/load", after: self.timeout, exit: None };
        timeout(self.timeout, quiet).await.map(|()| details).or(Err(endless))
    }

    /// The agent's stored sessions: all of them, or those of one directory.
    pub async fn list_sessions(&self, cwd: Option<&str>) -> Result<Vec<SessionSummary>> {
        self.initialized()?.require(Capability::ListSessions)?;
        let mut params = json!({});
        if let Some(cwd) = cwd {
            params["cwd"] = absolute(cwd)?.into();
        }
        let (mut sessions, mut cursors) = (Vec::new(), HashSet::new());
        loop {
            let page = self.request("session/list", params.clone(), Ok).await?;
            sessions.extend(items(&page["sessions"]).filter_map(SessionSummary::read));
            let Some(cursor) = text(&page["nextCursor"]) else { return Ok(sessions) };
            if !cursors.insert(cursor.clone()) || cursors.len() > MAX_PAGES {
                return Err(Error::Protocol("the agent's list of sessions does not end".into()));
            }
            params["cursor"] = cursor.into();
        }
    }

    /// Cancels the session's turn, and has the agent free what the session holds.
    pub async fn close_session(&self, id: &SessionId) -> Result<()> {
        self.initialized()?.require(Capability::CloseSession)?;
        self.router.session(id)?;
        self.cancel_turn(id);
        self.request("session/close", json!({"sessionId": id}), Ok).await?;
        self.router.forget_session(id);
        Ok(())
    }

    async fn open(
        &self,
        method: &'static str,
        id: Option<&SessionId>,
        setup: &SessionSetup,
    ) -> Result<SessionDetails> {
        let mut params = setup.params(self.initialized()?)?;
        setup.add_credentials(&self.router.rpc.secrets);
        if let Some(id) = id {
            self.check_idle(id)?;
            params["sessionId"] = json!(id);
        }
        let (router, id) = (self.router.clone(), id.cloned());
        let opened = move |result: Value| {
            let nameless = || Error::Protocol("the agent gave the new session no id".into());
            let id = id.or_else(|| SessionId::read(&result)).ok_or_else(nameless)?;
            let details = SessionDetails::read(id, result);
            router.open_session(details.clone());
            Ok(details)
        };
        self.request(method, params, opened).await
    }

    fn check_idle(&self, id: &SessionId) -> Result<()> {
        self.router.turn(id).map_or(Ok(()), |_| Err(Error::Busy))
    }
}
