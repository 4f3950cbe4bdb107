//! One open conversation: its prompts, and how they end.

use std::{
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use agent_client_protocol::v1::schema::{ContentBlock, Meta, PromptResponse, StopReason};
use serde_json::json;
use turnkeep_core::{Agent, Config, Error, IfBusy, Result, Role, TurnEnd, TurnHandle, TurnStatus};

use super::{catalog::CWD_KEY, content, errors::Answer, feed::Feed, permission, updates::Updates};
use crate::{acp::lock, mcp::Toolbox};

pub(super) struct EditorSession {
    pub agent: Agent,
    toolbox: Toolbox,
    /// Why MCP servers were left out. The client is told at the first prompt, since it does not
    /// know a new session until it has the response.
    skipped: Mutex<Vec<Error>>,
    updates: Updates,
    feed: Feed,
    latest: Mutex<Option<Arc<Prompt>>>,
}

struct Prompt {
    turn: TurnHandle,
    is_cancelled: AtomicBool,
}

impl EditorSession {
    /// Opens or continues the conversation, and replays what it holds.
    pub async fn open(
        config: Config,
        cwd: &Path,
        toolbox: Toolbox,
        skipped: Vec<Error>,
        updates: Updates,
    ) -> Result<Self> {
        let (feed, pump) = Feed::new();
        let config = toolbox.add_to(config).id(&*updates.session.0).on_permission({
            let (feed, updates) = (feed.clone(), updates.clone());
            move |request| permission::ask(request, feed.clone(), updates.clone())
        });
        let agent = match crate::open(config).await {
            Ok(agent) => agent,
            Err(error) => {
                toolbox.close().await;
                return Err(error);
            }
        };
        agent.state().set(CWD_KEY, cwd.to_string_lossy())?;
        updates.replay(agent.transcript());
        updates.usage(agent.usage());
        tokio::spawn(pump.run(agent.subscribe_steps(), updates.clone()));
        Ok(Self {
            agent,
            toolbox,
            skipped: Mutex::new(skipped),
            updates,
            feed,
            latest: Mutex::default(),
        })
    }

    /// Starts the turn at once. The future gives the response, after the turn's last update.
    pub fn prompt(
        self: Arc<Self>,
        blocks: Vec<ContentBlock>,
    ) -> Answer<impl Future<Output = Answer<PromptResponse>>> {
        for error in lock(&self.skipped).drain(..) {
            self.updates.notice(format!("{error}; the session goes on without its tools"));
        }
        let turn = self.agent.chat_with(content::from_prompt(blocks)?, IfBusy::Interrupt)?.handle();
        let prompt = Arc::new(Prompt { turn, is_cancelled: AtomicBool::new(false) });
        *lock(&self.latest) = Some(prompt.clone());
        Ok(async move {
            let end = prompt.turn.result().await;
            self.feed.flush().await;
            let meta = Meta::from_iter([("turnkeep".into(), json!({ "usage": end.usage }))]);
            // The protocol wants `cancelled` after a cancel, even if the turn had just failed.
            let reason = match prompt.is_cancelled.load(Ordering::Relaxed) {
                true => StopReason::Cancelled,
                false => self.stop_reason(end)?,
            };
            Ok(PromptResponse::new(reason).meta(meta))
        })
    }

    pub fn cancel(&self) {
        let latest = lock(&self.latest).take();
        if let Some(prompt) = latest {
            prompt.is_cancelled.store(true, Ordering::Relaxed);
            prompt.turn.cancel();
        }
        // A trigger's turn has no prompt.
        self.agent.cancel_turn();
    }

    pub async fn close(&self) -> Result<()> {
        let saved = self.agent.shutdown().await;
        self.feed.flush().await;
        self.toolbox.close().await;
        saved
    }

    fn stop_reason(&self, end: TurnEnd) -> Result<StopReason> {
        Ok(match end.status {
            TurnStatus::Cancelled => StopReason::Cancelled,
            TurnStatus::Blocked => StopReason::Refusal,
            TurnStatus::Truncated if self.stopped_at_tools() => StopReason::MaxTurnRequests,
            TurnStatus::Truncated => StopReason::MaxTokens,
            _ => end.into_result().map(|_| StopReason::EndTurn)?,
        })
    }

    /// Tells the cap on tool rounds from the one on tokens, which share a status.
    fn stopped_at_tools(&self) -> bool {
        let last = self.agent.transcript().into_iter().rfind(|entry| entry.role == Role::Assistant);
        last.is_some_and(|reply| !reply.tool_calls.is_empty())
    }
}

impl Drop for EditorSession {
    /// Otherwise a turn would keep running if the server's future were dropped in the middle of it.
    fn drop(&mut self) {
        self.cancel();
    }
}
