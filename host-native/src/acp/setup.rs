//! What a session is opened with.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{self, Path},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::{AgentInfo, Capability, Environment, Error, Result};
use crate::{
    mcp::{Address, Server},
    process::Secrets,
};

/// A session's working directory and MCP servers.
///
/// ```
/// use turnkeep::{acp::SessionSetup, mcp};
///
/// let files = mcp::Server::command("mcp-server-filesystem", ["/project"]);
/// let setup = SessionSetup::new("/project").mcp_server("files", files);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SessionSetup {
    pub(super) cwd: String,
    mcp_servers: BTreeMap<String, Server>,
}

impl SessionSetup {
    /// A session in `cwd`, which has to be absolute.
    pub fn new(cwd: impl Into<String>) -> Self {
        Self { cwd: cwd.into(), mcp_servers: BTreeMap::new() }
    }

    /// Has the agent connect to `server`.
    pub fn mcp_server(mut self, name: impl Into<String>, server: Server) -> Self {
        self.mcp_servers.insert(name.into(), server);
        self
    }

    /// The credentials that an agent with `environment` knows in this session.
    pub(super) fn secrets(&self, environment: &Environment) -> Secrets {
        let given = environment.vars.iter().map(|(name, value)| (&**name, &**value));
        let secrets = crate::environment::secrets(given);
        self.mcp_servers.values().for_each(|server| secrets.add_all(&server.secrets()));
        secrets
    }

    pub(super) fn add_credentials(&self, secrets: &Secrets) {
        self.mcp_servers.values().for_each(|server| server.add_credentials(secrets));
    }

    pub(super) fn params(&self, agent: &AgentInfo) -> Result<Value> {
        let servers = self.mcp_servers.iter().map(|(name, server)| describe(name, server, agent));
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

fn describe(name: &str, server: &Server, agent: &AgentInfo) -> Result<Value> {
    let invalid = |problem| Error::InvalidInput(format!("MCP server `{name}`: {problem}"));
    server.check_for_agent().map_err(invalid)?;
    let text = |text: &OsStr| {
        text.to_str().map(Value::from).ok_or_else(|| invalid("its command or `env` is not Unicode"))
    };
    match &server.address {
        Address::Command { program, args } => {
            let command = text(program.as_ref())?;
            let args = args.iter().map(|arg| text(arg)).collect::<Result<Value>>()?;
            let env = server.env.iter().map(|(name, value)| Ok(pair(text(name)?, text(value)?)));
            let env = env.collect::<Result<Value>>()?;
            Ok(json!({"name": name, "command": command, "args": args, "env": env}))
        }
        Address::Url(url) => {
            agent.require(Capability::McpHttp)?;
            let headers: Value = server.headers.iter().map(|(name, it)| pair(name, it)).collect();
            Ok(json!({"type": "http", "name": name, "url": url, "headers": headers}))
        }
    }
}

fn pair(name: impl Serialize, value: impl Serialize) -> Value {
    json!({"name": name, "value": value})
}
