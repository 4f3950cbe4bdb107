//! How a client is set up.

use std::{collections::BTreeMap, ffi::OsString, fmt, path::PathBuf, time::Duration};

use serde_json::Value;
use turnkeep_core::BoxError;

use super::{Error, Hooks, PermissionContext, PermissionDecision, PermissionHandler, Result};
use crate::{
    acp::{self, Environment, SessionSetup},
    mcp,
};

/// Which tool calls the CLI asks about. All but `Default` need [`ClientConfig::trust_folder`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PermissionMode {
    /// It asks before it edits files or runs commands.
    #[default]
    Default,
    /// It edits files without asking.
    AcceptEdits,
    /// It only reads.
    Plan,
    /// It never asks, so neither `can_use_tool` nor a hook can stop a call.
    BypassPermissions,
}

/// The settings of a [`Client`](super::Client).
///
/// ```
/// use turnkeep::gemini_cli::{ClientConfig, PermissionMode};
///
/// let config = ClientConfig::new()
///     .cwd("/project")
///     .trust_folder(true)
///     .permission_mode(PermissionMode::AcceptEdits);
/// ```
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) prompt: String,
    pub(crate) trust_folder: bool,
    pub(crate) cli_path: Option<PathBuf>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) env: Environment,
    pub(crate) extra_args: Vec<OsString>,
    pub(crate) model: Option<String>,
    pub(crate) sandbox: bool,
    pub(crate) verbose: bool,
    pub(crate) permission_mode: PermissionMode,
    pub(crate) auth_method: Option<String>,
    pub(crate) resume: Option<String>,
    pub(crate) mcp_servers: BTreeMap<String, mcp::Server>,
    pub(crate) can_use_tool: Option<PermissionHandler>,
    pub(crate) hooks: Hooks,
    pub(crate) connect_timeout: Duration,
    pub(crate) close_timeout: Duration,
    pub(crate) read_timeout: Option<Duration>,
    pub(crate) hook_timeout: Duration,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            prompt: String::new(),
            trust_folder: false,
            cli_path: None,
            cwd: None,
            env: Environment::default(),
            extra_args: Vec::new(),
            model: None,
            sandbox: false,
            verbose: false,
            permission_mode: PermissionMode::Default,
            auth_method: None,
            resume: None,
            mcp_servers: BTreeMap::new(),
            can_use_tool: None,
            hooks: Hooks::new(),
            connect_timeout: Duration::from_secs(30),
            close_timeout: Duration::from_secs(10),
            read_timeout: None,
            hook_timeout: Duration::from_secs(30),
        }
    }
}

impl ClientConfig {
    /// The CLI's own settings, in the current directory, with every permission denied.
    pub fn new() -> Self {
        Self::default()
    }

    /// What [`query`](super::query()) and [`query_stream`](super::query_stream) send.
    pub fn prompt(self, prompt: impl Into<String>) -> Self {
        Self { prompt: prompt.into(), ..self }
    }

    /// Has the CLI trust the directory, which also turns on the project's own hooks and agents.
    /// Without it, only the user's own choice does so: one saved in the CLI, or
    /// `GEMINI_CLI_TRUST_WORKSPACE` in its environment.
    ///
    /// MCP servers and the other permission modes need it, since the CLI would silently ignore them.
    pub fn trust_folder(self, trust_folder: bool) -> Self {
        Self { trust_folder, ..self }
    }

    /// The program to run, instead of searching for `gemini`.
    pub fn cli_path(self, path: impl Into<PathBuf>) -> Self {
        Self { cli_path: Some(path.into()), ..self }
    }

    /// The project's directory, instead of the current one.
    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(directory.into()), ..self }
    }

    /// Sets a variable for the CLI.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.vars.insert(name.into(), value.into());
        self
    }

    /// Passes on none of our own environment: only what [`env`](Self::env) sets, before or after.
    pub fn env_clear(mut self) -> Self {
        self.env.is_cleared = true;
        self
    }

    /// Adds arguments, after those that the other settings give.
    pub fn extra_args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.extra_args.extend(args.into_iter().map(Into::into));
        self
    }

    /// The model, instead of the CLI's choice.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Passes `--sandbox`.
    pub fn sandbox(self, sandbox: bool) -> Self {
        Self { sandbox, ..self }
    }

    /// Passes `--debug`.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    /// Which calls the CLI asks about.
    pub fn permission_mode(self, permission_mode: PermissionMode) -> Self {
        Self { permission_mode, ..self }
    }

    /// Authenticates by this method, such as `gemini-api-key`. The CLI saves the choice, and
    /// **forgets the user's login** if that was made another way.
    pub fn auth_method(self, method: impl Into<String>) -> Self {
        Self { auth_method: Some(method.into()), ..self }
    }

    /// Goes on with a stored session. The CLI looks for it under the same directory.
    pub fn resume(self, session_id: impl Into<String>) -> Self {
        Self { resume: Some(session_id.into()), ..self }
    }

    /// Gives the CLI an MCP server. It needs [`trust_folder`](Self::trust_folder).
    pub fn mcp_server(mut self, name: impl Into<String>, server: mcp::Server) -> Self {
        self.mcp_servers.insert(name.into(), server);
        self
    }

    /// Decides the calls that the CLI asks about: see [`PermissionHandler`]. Without it, they are
    /// all denied.
    pub fn can_use_tool<F>(
        self,
        decide: impl Fn(String, Value, PermissionContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<PermissionDecision, BoxError>> + Send + 'static,
    {
        self.permission_handler(PermissionHandler::new(decide))
    }

    /// As [`can_use_tool`](Self::can_use_tool), with a handler that several clients can share.
    pub fn permission_handler(self, handler: PermissionHandler) -> Self {
        Self { can_use_tool: Some(handler), ..self }
    }

    /// Your code around prompts, tool calls and the close.
    pub fn hooks(self, hooks: Hooks) -> Self {
        Self { hooks, ..self }
    }

    /// How long all of `connect` may take. The default is 30 s.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// How long stopping the process may take. The default is 10 s.
    pub fn close_timeout(self, close_timeout: Duration) -> Self {
        Self { close_timeout, ..self }
    }

    /// Cancels a turn after this much silence, not counting the wait for a permission. The default
    /// is no limit, since a command may run for long.
    pub fn read_timeout(self, timeout: Duration) -> Self {
        Self { read_timeout: Some(timeout), ..self }
    }

    /// How long each hook may take. The default is 30 s.
    pub fn hook_timeout(self, hook_timeout: Duration) -> Self {
        Self { hook_timeout, ..self }
    }

    /// Refuses what the CLI would silently ignore.
    pub(crate) fn check(&self) -> Result<()> {
        let setting = match self.permission_mode {
            _ if self.trust_folder => return Ok(()),
            PermissionMode::Default if self.mcp_servers.is_empty() => return Ok(()),
            PermissionMode::Default => "MCP servers",
            _ => "`permission_mode`",
        };
        Err(Error::Config(format!(
            "the Gemini CLI ignores {setting} in a folder that it does not trust; set `trust_folder`"
        )))
    }

    pub(crate) fn directory(&self) -> Result<String> {
        acp::directory(self.cwd.as_deref()).map_err(Error::Config)
    }

    pub(crate) fn session_setup(&self) -> Result<SessionSetup> {
        let servers = self.mcp_servers.clone().into_iter();
        let setup = SessionSetup::new(self.directory()?);
        Ok(servers.fold(setup, |setup, (name, server)| setup.mcp_server(name, server)))
    }
}

impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("cli_path", &self.cli_path)
            .field("cwd", &self.cwd)
            .field("env", &self.env)
            .field("model", &self.model)
            .field("trust_folder", &self.trust_folder)
            .field("permission_mode", &self.permission_mode)
            .field("resume", &self.resume)
            .field("mcp_servers", &self.mcp_servers)
            .finish_non_exhaustive()
    }
}
