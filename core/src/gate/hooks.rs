//! The application's code around turns and tool calls.

use std::time::Duration;

use futures_util::FutureExt;

use crate::{
    BoxError, Content, Origin, ToolCall, ToolResult, TurnEnd, Verdict,
    host::{CALLBACK_TIMEOUT, Host, within},
    util::sync::Callback,
};

/// What a turn is about to answer.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Prompt {
    /// Who sent it.
    pub origin: Origin,
    /// The user's message, or one text part for each trigger.
    #[cfg_attr(feature = "typescript", ts(as = "Vec<crate::Part>"))]
    pub content: Content,
}

/// Functions that run before and after each turn and tool call, in the order they were added.
///
/// A "before" hook that fails, panics or takes over 30 s counts as a refusal. The failure of an
/// "after" hook is logged and changes nothing.
///
/// ```
/// use turnkeep_core::{Hooks, Verdict};
///
/// let hooks = Hooks::new().before_turn(|prompt| async move {
///     Ok(match prompt.content.text().len() {
///         ..=2_000 => Verdict::Allow,
///         _ => Verdict::refuse("messages are limited to 2,000 bytes"),
///     })
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Hooks {
    turn_started: Vec<Callback<(u64, Prompt), ()>>,
    before_turn: Vec<Callback<Prompt, Verdict>>,
    after_turn: Vec<Callback<TurnEnd, ()>>,
    before_tool: Vec<Callback<ToolCall, Verdict>>,
    after_tool: Vec<Callback<ToolResult, ()>>,
}

impl Hooks {
    /// No hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs before the prompt is logged. A refusal keeps it out and ends the turn `blocked`.
    ///
    /// A trigger that joins a running turn starts none, so this does not see it.
    pub fn before_turn<F>(mut self, hook: impl Fn(Prompt) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        self.before_turn.push(Callback::new(hook));
        self
    }

    /// Runs once the turn is stored and before its last step, so the conversation is still busy.
    pub fn after_turn<F>(mut self, hook: impl Fn(TurnEnd) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.after_turn.push(Callback::new(hook));
        self
    }

    /// Runs when the tool's rule has admitted a call. A refusal stops the call, not the turn.
    pub fn before_tool<F>(mut self, hook: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        self.before_tool.push(Callback::new(hook));
        self
    }

    /// Runs when a call has its result, including a refusal.
    pub fn after_tool<F>(mut self, hook: impl Fn(ToolResult) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.after_tool.push(Callback::new(hook));
        self
    }

    /// For the wasm binding's traces: runs first in every turn, with its number and its prompt.
    #[doc(hidden)]
    pub fn turn_started(mut self, hook: Callback<(u64, Prompt), ()>) -> Self {
        self.turn_started.push(hook);
        self
    }

    pub(crate) fn extend(&mut self, later: Self) {
        self.turn_started.extend(later.turn_started);
        self.before_turn.extend(later.before_turn);
        self.after_turn.extend(later.after_turn);
        self.before_tool.extend(later.before_tool);
        self.after_tool.extend(later.after_tool);
    }

    pub(crate) fn screens_turns(&self) -> bool {
        !self.before_turn.is_empty()
    }

    pub(crate) fn screens_tools(&self) -> bool {
        !self.before_tool.is_empty()
    }

    pub(crate) async fn screen_turn(&self, host: &Host, prompt: &Prompt) -> Result<(), String> {
        screen(host, CALLBACK_TIMEOUT, &self.before_turn, prompt).await
    }

    pub(crate) async fn screen_tool(&self, host: &Host, call: &ToolCall) -> Result<(), String> {
        screen(host, CALLBACK_TIMEOUT, &self.before_tool, call).await
    }

    pub(crate) async fn observe_start(&self, host: &Host, start: impl Fn() -> (u64, Prompt)) {
        for hook in &self.turn_started {
            // A trace hook is no part of the turn, and cannot fail it.
            let _ = within(host, CALLBACK_TIMEOUT, hook, start()).boxed().await;
        }
    }

    pub(crate) async fn observe_turn(&self, host: &Host, end: &TurnEnd) {
        observe(host, CALLBACK_TIMEOUT, &self.after_turn, end).await;
    }

    pub(crate) async fn observe_tool(&self, host: &Host, result: &ToolResult) {
        observe(host, CALLBACK_TIMEOUT, &self.after_tool, result).await;
    }
}

/// Runs "before" hooks in order, and gives the reason of the first that refuses, fails or takes
/// longer than `timeout`.
pub async fn screen<T: Clone>(
    host: &Host,
    timeout: Duration,
    hooks: &[Callback<T, Verdict>],
    subject: &T,
) -> Result<(), String> {
    for hook in hooks {
        within(host, timeout, hook, subject.clone()).await?.into_result()?;
    }
    Ok(())
}

/// Runs "after" hooks in order. One that fails or takes longer than `timeout` is only logged.
pub async fn observe<T: Clone>(
    host: &Host,
    timeout: Duration,
    hooks: &[Callback<T, ()>],
    subject: &T,
) {
    for hook in hooks {
        if let Err(error) = within(host, timeout, hook, subject.clone()).await {
            tracing::warn!(error, "a hook failed");
        }
    }
}
