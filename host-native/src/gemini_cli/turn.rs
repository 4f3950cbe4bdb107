//! One turn, driven by whoever reads its stream.

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::{
    sync::OwnedMutexGuard,
    time::{Instant, timeout},
};
use turnkeep_core::backend::{observe, screen};

use super::{
    Error, Message, PermissionDecision, Result, ToolUse, UserContent,
    session::{CANCEL_GRACE, CliSession, Inbox},
    translate::Translator,
};
use crate::acp::{self, Block, Event, PermissionRequest, StopReason, TurnOutcome, Update};

/// By then a cancelled turn has ended, or the CLI has been stopped.
const ABANDONED_TURN: Duration = CANCEL_GRACE.saturating_mul(2);

pub(super) struct Turn {
    session: Arc<CliSession>,
    inbox: OwnedMutexGuard<Inbox>,
    translator: Translator,
    /// A permission request, held back until the stream's reader has seen its call.
    question: Option<PermissionRequest>,
    started: Instant,
}

impl Turn {
    pub async fn start(session: Arc<CliSession>, content: Vec<UserContent>) -> Result<Self> {
        let mut inbox = session.inbox.clone().try_lock_owned().or(Err(Error::TurnInProgress))?;
        let prompt = screened(&session, content).await?;
        timeout(ABANDONED_TURN, skip_last_turn(&mut inbox)).await.or(Err(Error::TurnInProgress))?;

        let mut translator = Translator::new(session.id.to_string());
        // News of the session from between turns is passed on. Words and calls are leftovers.
        while let Some(event) = inbox.events.try_next() {
            if let Event::Update(news) = event
                && !news.update.is_conversation()
            {
                translator.update(news.update, news.raw);
            }
        }
        let prompted = session.connection.start_prompt(&session.id, prompt);
        prompted.map_err(|error| session.explain(error))?;
        inbox.is_mid_turn = true;
        inbox.turns += 1;
        if let Some(introduction) = inbox.introduction.take() {
            translator.messages.push_front(introduction);
        }
        Ok(Self { session, inbox, translator, question: None, started: Instant::now() })
    }

    /// The turn is dropped with its last item, so the next can start while the stream still exists.
    pub fn into_stream(self) -> BoxStream<'static, Result<Message>> {
        let messages = stream::unfold(Some(self), |turn| async {
            let mut turn = turn?;
            let item = turn.next().await;
            let is_last = matches!(item, Ok(Message::Result { .. }) | Err(_));
            Some((item, (!is_last).then_some(turn)))
        });
        messages.fuse().boxed()
    }

    async fn next(&mut self) -> Result<Message> {
        loop {
            if let Some(message) = self.translator.messages.pop_front() {
                return Ok(message);
            }
            if let Some(request) = self.question.take() {
                self.answer(request).await;
            }
            let news = match self.next_event().await? {
                Event::Update(news) => news,
                Event::Permission(mut request) => {
                    request.tool_call = self.translator.asked(request.tool_call);
                    self.question = Some(request);
                    continue;
                }
            };
            if let Update::TurnEnded(ending) = news.update {
                self.inbox.is_mid_turn = false;
                return self.result(ending);
            }
            if let Some(result) = self.translator.update(news.update, news.raw) {
                let CliSession { host, config, .. } = &*self.session;
                observe(host, config.hook_timeout, &config.hooks.post_tool_use, &result).await;
            }
        }
    }

    async fn next_event(&mut self) -> Result<Event> {
        let limit = self.session.config.read_timeout.unwrap_or(Duration::MAX);
        let silent = |_| {
            Error::Timeout(format!(
                "the Gemini CLI was silent for {limit:?}, so the turn is cancelled; \
                 send again, or raise `read_timeout`"
            ))
        };
        timeout(limit, self.inbox.events.next()).await.map_err(silent)?.ok_or(Error::NotConnected)
    }

    async fn answer(&mut self, request: PermissionRequest) {
        let decision = tokio::select! {
            biased;
            () = request.cancelled() => return,
            decision = decide(&self.session, &request) => decision,
        };
        let decision = match decision {
            PermissionDecision::Allow if self.is_outdated(&request) => {
                PermissionDecision::deny("the call changed while it waited for permission")
            }
            decision => decision,
        };
        let PermissionDecision::Deny { message, interrupt } = decision else {
            request.allow();
            return;
        };
        self.translator.deny(&request.tool_call.id, message);
        request.deny();
        if interrupt {
            self.session.interrupt();
        }
    }

    fn is_outdated(&mut self, request: &PermissionRequest) -> bool {
        let reports = self.inbox.events.peek().filter_map(|event| match event {
            Event::Update(news) => match &news.update {
                Update::ToolCall(call) | Update::ToolCallUpdate(call) => Some(call),
                _ => None,
            },
            Event::Permission(next) => Some(&next.tool_call),
        });
        let asked = &request.tool_call;
        reports.filter(|later| later.id == asked.id).any(|later| asked.is_altered_by(later))
    }

    fn result(&self, ending: acp::Result<TurnOutcome>) -> Result<Message> {
        let (stop_reason, usage, error) = match ending {
            Ok(outcome) => (Some(outcome.stop_reason), outcome.usage, None),
            Err(error @ (acp::Error::Refused { .. } | acp::Error::AuthRequired(_))) => {
                (None, None, Some(error.into()))
            }
            Err(error) => return Err(self.session.explain(error)),
        };
        let subtype = match &stop_reason {
            Some(StopReason::EndTurn) => "success",
            Some(reason) => reason.as_str(),
            None => "error",
        };
        Ok(Message::Result {
            session_id: self.session.id.to_string(),
            subtype: subtype.into(),
            is_error: error.is_some(),
            error,
            stop_reason,
            duration_ms: self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            num_turns: self.inbox.turns,
            usage,
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.session.interrupt();
    }
}

/// The prompt's blocks, if they are valid and the hooks let them through.
async fn screened(session: &CliSession, content: Vec<UserContent>) -> Result<Vec<Block>> {
    let CliSession { host, config, .. } = session;
    let prompt: Vec<_> = content.into_iter().map(UserContent::into_block).collect::<Result<_>>()?;
    if prompt.iter().all(|block| block.as_text().is_some_and(|text| text.trim().is_empty())) {
        return Err(Error::Config("the prompt is empty; send text or an image".into()));
    }
    let text = prompt.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n\n");
    let verdict = screen(host, config.hook_timeout, &config.hooks.user_prompt_submit, &text).await;
    verdict.map_err(|reason| Error::Config(format!("a hook blocked the prompt: {reason}")))?;
    Ok(prompt)
}

/// Discards the rest of a turn whose stream was dropped.
async fn skip_last_turn(inbox: &mut Inbox) {
    while inbox.is_mid_turn {
        inbox.is_mid_turn = match inbox.events.next().await {
            Some(Event::Update(news)) => !matches!(news.update, Update::TurnEnded(_)),
            Some(Event::Permission(_)) => true,
            None => false,
        };
    }
}

async fn decide(session: &CliSession, request: &PermissionRequest) -> PermissionDecision {
    let CliSession { host, config, .. } = session;
    let call = ToolUse::new(&request.tool_call);
    let verdict = screen(host, config.hook_timeout, &config.hooks.pre_tool_use, &call).await;
    match (verdict, &config.can_use_tool) {
        (Err(reason), _) => PermissionDecision::deny(format!("a hook blocked the call: {reason}")),
        (Ok(()), Some(handler)) => handler.decide(request).await,
        (Ok(()), None) => PermissionDecision::deny("every call is denied; set `can_use_tool`"),
    }
}
