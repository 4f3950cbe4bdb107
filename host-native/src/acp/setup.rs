//! What a session is opened with.

use std::{
    collections::BTreeMap,
    fmt,
    path::{self, Path},
};

use serde_json::{Value, json};

use super::{AgentInfo, Capability, Error, Result};

/// A session's working directory and MCP servers.
///
/// ```
/// use turnkeep::acp::{McpServer, SessionSetup};
///
/// let files = McpServer::stdio("mcp-server-filesystem", ["/project"]);
/// let setup = SessionSetup::new("/project").mcp_server("files", files);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SessionSetup {
    pub(super) cwd: String,
    mcp_servers: BTreeMap<String, McpServer>,
}

impl SessionSetup {
    /// A session in `cwd`, which has to be absolute.
    pub fn new(cwd: impl Into<String>) -> Self {
        Self { cwd: cwd.into(), mcp_servers: BTreeMap::new() }
    }

    /// Has the agent connect to `server`.
    pub fn mcp_server(mut self, name: impl Into<String>, server: McpServer) -> Self {
        self.mcp_servers.insert(name.into(), server);
        self
    }

    /// All that could be one. That of a header may follow a scheme, such as `Bearer`.
    pub(super) fn credentials(&self) -> impl Iterator<Item = &str> {
        self.mcp_servers.values().flat_map(|McpServer { env, headers, .. }| {
            let tokens = headers.values().filter_map(|value| value.split_whitespace().last());
            env.values().chain(headers.values()).map(String::as_str).chain(tokens)
        })
    }

    pub(super) fn params(&self, agent: &AgentInfo) -> Result<Value> {
        let servers = self.mcp_servers.iter().map(|(name, server)| server.params(name, agent));
        Ok(json!({"cwd": absolute(&self.cwd)?, "mcpServers": servers.collect::<Result<Value>>()?}))
    }
}

/// `cwd`, or else the current directory, as the absolute path that the protocol wants.
pub(crate) fn directory(cwd: Option<&Path>) -> Result<String, String> {
    let given = cwd.unwrap_or(Path::new("."));
    let absolute = path::absolute(given).ok().and_then(|it| it.to_str().map(String::from));
    absolute.ok_or_else(|| format!("{given:?} is gone or is not Unicode; choose another `cwd`"))
}

pub(super) fn absolute(cwd: &str) -> Result<&str> {
    let relative = || Error::InvalidInput(format!("`{cwd}` is relative; give an absolute path"));
    Path::new(cwd).is_absolute().then_some(cwd).ok_or_else(relative)
}

/// An MCP server for the agent to use. `Debug` leaves out all that could be a credential.
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    address: Address,
    env: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
}

#[derive(Clone)]
enum Address {
    Stdio { command: String, args: Vec<String> },
    Http(String),
    Sse(String),
}

impl McpServer {
    /// A program that the agent starts. Every agent takes these.
    pub fn stdio(command: impl Into<String>, args: impl IntoIterator<Item: Into<String>>) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::at(Address::Stdio { command: command.into(), args })
    }

    /// A server that speaks streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Address::Http(url.into()))
    }

    /// A server that speaks the older SSE transport.
    pub fn sse(url: impl Into<String>) -> Self {
        Self::at(Address::Sse(url.into()))
    }

    /// Sets a variable for a [`stdio`](Self::stdio) server.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets a header for a server with a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    fn at(address: Address) -> Self {
        Self { address, env: BTreeMap::new(), headers: BTreeMap::new() }
    }

    fn params(&self, name: &str, agent: &AgentInfo) -> Result<Value> {
        let (kind, capability, url) = match &self.address {
            Address::Stdio { command, args } if self.headers.is_empty() => {
                let env = pairs(&self.env);
                return Ok(json!({"name": name, "command": command, "args": args, "env": env}));
            }
            Address::Http(url) if self.env.is_empty() => ("http", Capability::McpHttp, url),
            Address::Sse(url) if self.env.is_empty() => ("sse", Capability::McpSse, url),
            _ => {
                return Err(Error::InvalidInput(format!(
                    "MCP server `{name}`: use `env` with a command, and `header` with a URL"
                )));
            }
        };
        agent.require(capability)?;
        Ok(json!({"type": kind, "name": name, "url": url, "headers": pairs(&self.headers)}))
    }
}

fn pairs(map: &BTreeMap<String, String>) -> Value {
    map.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = match &self.address {
            Address::Stdio { command, .. } => command,
            Address::Http(_) => "<http>",
            Address::Sse(_) => "<sse>",
        };
        f.debug_tuple("McpServer").field(&address).finish_non_exhaustive()
    }
}
