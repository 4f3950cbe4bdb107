//! The application's code around prompts, tool calls and the close.

use turnkeep_core::{BoxError, Verdict, backend::Callback};

use super::{ToolResult, ToolUse};

/// Functions that run in the order they were added.
///
/// A hook that can block does so by refusing, failing, panicking or passing
/// [`hook_timeout`](super::ClientConfig::hook_timeout). The failure of any other is only logged.
///
/// ```
/// use turnkeep::{Verdict, gemini_cli::Hooks};
///
/// let hooks = Hooks::new().pre_tool_use(|call| async move {
///     Ok(match call.name.as_str() {
///         "run_shell_command" => Verdict::refuse("no commands here"),
///         _ => Verdict::Allow,
///     })
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Hooks {
    pub(super) user_prompt_submit: Vec<Callback<String, Verdict>>,
    pub(super) pre_tool_use: Vec<Callback<ToolUse, Verdict>>,
    pub(super) post_tool_use: Vec<Callback<ToolResult, ()>>,
    pub(super) stop: Vec<Callback<String, ()>>,
}

impl Hooks {
    /// No hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gets all the text of a prompt, with a blank line between its blocks, and can block it.
    pub fn user_prompt_submit<F>(
        mut self,
        hook: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        self.user_prompt_submit.push(Callback::new(hook));
        self
    }

    /// Runs ahead of `can_use_tool`, and can block the call.
    ///
    /// **It sees only the calls that the CLI asks permission for.** Reads, and whatever the
    /// permission mode or the CLI's own settings allow, run without it.
    pub fn pre_tool_use<F>(mut self, hook: impl Fn(ToolUse) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        self.pre_tool_use.push(Callback::new(hook));
        self
    }

    /// Runs when any call has completed or failed, before the stream gives its result.
    pub fn post_tool_use<F>(
        mut self,
        hook: impl Fn(ToolResult) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.post_tool_use.push(Callback::new(hook));
        self
    }

    /// Gets the session's id when a connected client is closed.
    pub fn stop<F>(mut self, hook: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.stop.push(Callback::new(hook));
        self
    }
}
