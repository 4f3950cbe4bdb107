//! Tells by evidence what a fault is about, where its words do not.
//!
//! A control request has the same settings and only a greeting. If that fails too, nothing in the
//! conversation is to blame.

use bytes::Bytes;

use super::{
    endpoint::Endpoint,
    exchange::Listener,
    fault::{Cause, Fault},
    repair::Suspects,
    request::Request,
    response::Decoder,
    retry::at_least,
};
use crate::{Purpose, Tool, Usage, session::turn::ActiveTurn, types::error::cancelled};

const GREETING: &str = "Hello. This is a test of the connection; answer with one word.";

pub(crate) enum Finding {
    /// The settings or the account.
    Settings,
    Tool(String),
    /// The new message, even by itself.
    Message,
    /// Something else in the context. The message is not ruled out if the context has nothing else,
    /// or if the server is unavailable.
    Context,
}

pub(crate) struct Inquiry<'a> {
    pub turn: &'a ActiveTurn,
    pub endpoint: &'a Endpoint,
    pub request: Request<'a>,
    pub fault: &'a Fault,
}

impl Inquiry<'_> {
    /// Finds what draws the fault. `None` in an outage, or when another fault gets in the way.
    pub async fn run(&self) -> Option<Finding> {
        let runtime = &self.turn.session.setup.host.runtime;
        runtime.sleep(at_least(self.fault.asked_delay())).await;
        if self.refuses_with(self.request.tools).await? {
            return match self.fault.cause {
                Cause::Unexplained => {
                    Some(self.refused_tool().await.map_or(Finding::Settings, Finding::Tool))
                }
                _ => None,
            };
        }
        let is_message = !self.fault.is_unavailable() && self.refuses_message().await?;
        Some(if is_message { Finding::Message } else { Finding::Context })
    }

    /// Whether the new message draws the fault without the rest, if there is any rest.
    pub async fn refuses_message(&self) -> Option<bool> {
        let alone = self.turn.session.journal.read(|history| {
            let Suspects { new, old, .. } = Suspects::of(history);
            (!new.is_empty() && !old.is_empty()).then(|| self.request.only(&new))
        });
        let Some(body) = alone else { return Some(false) };
        self.refuses(body).await
    }

    /// The tool that draws the fault by itself, found by halving.
    async fn refused_tool(&self) -> Option<String> {
        let mut tools = self.request.tools;
        if tools.is_empty() || self.refuses_with(&[]).await? {
            return None;
        }
        while tools.len() > 1 {
            let (first, second) = tools.split_at(tools.len() / 2);
            tools = if self.refuses_with(first).await? { first } else { second };
        }
        self.refuses_with(tools).await?.then(|| tools[0].name().into())
    }

    async fn refuses_with(&self, tools: &[Tool]) -> Option<bool> {
        self.refuses(Request { tools, ..self.request }.single(GREETING)).await
    }

    /// Whether `body` draws the fault, or `None` if it draws another.
    async fn refuses(&self, body: Bytes) -> Option<bool> {
        let (host, path) = (&self.turn.session.setup.host, self.request.path());
        let mut probe = Probe(Decoder::new(self.request.provider));
        let start = host.runtime.now();
        let sent = self.endpoint.post(host, &path, body, &mut probe).await;
        let response = probe.0.response;
        let (usage, took) =
            (response.usage.unwrap_or_default(), host.runtime.now().saturating_sub(start));
        self.turn.add_usage(Usage { context_tokens: 0, ..usage });
        let has_begun = !response.reply.parts.is_empty() || response.finish.is_some();
        let error = sent.as_ref().err().filter(|_| !has_begun).map(|fault| &fault.error);
        self.turn.note_call(Purpose::Reply, self.request.model, usage, took, error);
        if has_begun {
            return Some(false);
        }
        let fault = sent.err()?;
        (fault.error.kind() == self.fault.error.kind() && fault.clue == self.fault.clue)
            .then_some(true)
    }
}

/// Hangs up at the first part of a reply, since nobody reads it.
struct Probe(Decoder);

impl Listener for Probe {
    fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
        self.0.event(json)?;
        if self.0.response.reply.parts.is_empty() { Ok(()) } else { Err(cancelled().into()) }
    }

    fn progress(&self) -> u64 {
        self.0.progress()
    }
}
