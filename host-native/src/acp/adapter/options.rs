//! How to open a conversation with any agent.

use std::{collections::BTreeMap, sync::Arc};

use super::{Launcher, modes::is_named};
use crate::{
    Error, ErrorKind, Result,
    acp::{
        AgentCommand, AgentProcess, Environment, Events, SessionSetup, directory, known::KnownAgent,
    },
    async_trait, mcp,
};

/// An agent's command, and what its session is opened with. The session's directory is the
/// command's [`cwd`](AgentCommand::cwd).
///
/// ```
/// use turnkeep::{acp::{AgentCommand, AgentOptions}, mcp};
///
/// let options = AgentOptions::new(AgentCommand::new("claude-agent-acp").cwd("/project"))
///     .mode("default")
///     .mcp_server("files", mcp::Server::command("mcp-server-filesystem", ["/notes"]));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AgentOptions {
    command: AgentCommand,
    mcp_servers: BTreeMap<String, mcp::Server>,
    auth_method: Option<String>,
    pub(super) mode: Option<String>,
}

impl AgentOptions {
    /// Runs `command` with the agent's own settings, except that it is made to ask.
    pub fn new(command: AgentCommand) -> Self {
        let command = KnownAgent::asking(command);
        Self { command, mcp_servers: BTreeMap::new(), auth_method: None, mode: None }
    }

    /// Has the agent connect to `server`.
    pub fn mcp_server(mut self, name: impl Into<String>, server: mcp::Server) -> Self {
        self.mcp_servers.insert(name.into(), server);
        self
    }

    /// Switches the session to one of the agent's modes, instead of one that asks.
    pub fn mode(self, mode: impl Into<String>) -> Self {
        Self { mode: Some(mode.into()), ..self }
    }

    /// Authenticates by one of the agent's methods, each time that it starts.
    pub fn auth_method(self, method: impl Into<String>) -> Self {
        Self { auth_method: Some(method.into()), ..self }
    }
}

impl From<AgentCommand> for AgentOptions {
    fn from(command: AgentCommand) -> Self {
        Self::new(command)
    }
}

#[async_trait]
impl Launcher for AgentOptions {
    async fn start(&self) -> Result<(Arc<AgentProcess>, Events)> {
        let (process, updates, requests) = AgentProcess::start(&self.command).await?;
        Ok((Arc::new(process), Events::new(updates, requests)))
    }

    fn setup(&self) -> Result<SessionSetup> {
        let cwd = directory(self.command.cwd.as_deref());
        let cwd = cwd.map_err(|problem| Error::new(ErrorKind::Config, problem))?;
        let servers = self.mcp_servers.clone().into_iter();
        Ok(servers.fold(SessionSetup::new(cwd), |setup, (name, it)| setup.mcp_server(name, it)))
    }

    fn auth_method(&self) -> Option<&str> {
        self.auth_method.as_deref()
    }

    fn environment(&self) -> &Environment {
        &self.command.env
    }

    fn names_mode(&self, mode: &str) -> bool {
        let args = self.command.args.iter().map(|arg| arg.to_string_lossy().into_owned());
        is_named(mode, &Vec::from_iter(args))
    }
}
