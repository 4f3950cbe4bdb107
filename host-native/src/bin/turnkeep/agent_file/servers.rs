//! The `[mcp.NAME]` tables.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};
use turnkeep::{Config, Result, Tool, acp::McpServer, mcp};

use super::read;
use crate::{command, exit::usage};

pub struct Servers {
    own: BTreeMap<String, mcp::Server>,
    tables: BTreeMap<String, Table>,
    folder: PathBuf,
    /// The names and patterns in the file that can only mean a server's tools.
    mentioned: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Section<T> {
    mcp: Option<BTreeMap<String, T>>,
}

/// A table that [`mcp::Server`] has accepted, and whose contents it keeps to itself.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Table {
    command: Option<Vec<String>>,
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    #[serde(alias = "connectTimeoutMs")]
    connect_timeout_ms: Option<u64>,
}

impl Servers {
    pub fn read(root: &Value, folder: &Path) -> Result<Self> {
        let own = read::<Section<mcp::Server>>(root)?.mcp.unwrap_or_default();
        let mut tables = read::<Section<Table>>(root)?.mcp.unwrap_or_default();
        for (name, table) in &mut tables {
            let Some([program, ..]) = table.command.as_deref_mut() else { continue };
            let start = table.cwd.iter().fold(folder.to_owned(), |folder, cwd| folder.join(cwd));
            let found = command::find(program, &start);
            let found = found.map_err(|why| usage(format!("mcp.{name}.command: {why}")))?;
            *program = found.to_string_lossy().into();
        }
        let mentioned = ["tools", "rules", "flow"].iter().flat_map(|key| words(&root[key]));
        let mentioned = mentioned.filter(|word| {
            root["tools"].get(word).is_none()
                && word.chars().all(|c| is_in_name(c) || c == '*')
                && own.keys().any(|name| word.starts_with(&prefix(name)))
        });
        Ok(Self {
            mentioned: mentioned.map(Into::into).collect(),
            own,
            tables,
            folder: folder.into(),
        })
    }

    /// For us to connect to.
    pub fn own(&self) -> impl Iterator<Item = (String, mcp::Server)> {
        self.own.iter().map(|(name, server)| (name.clone(), server.clone().within(&self.folder)))
    }

    /// For a coding agent to connect to.
    pub fn for_agent(&self) -> Result<Vec<(String, McpServer)>> {
        if let Some(name) = self.mentioned.first() {
            return Err(usage(format!(
                "the agent file names `{name}`, which would never match: a coding agent's calls \
                 go by their kind, such as `acp:other`"
            )));
        }
        let servers = self.tables.iter();
        servers.map(|(name, table)| Ok((name.clone(), table.for_agent(name)?))).collect()
    }

    /// Only a running server knows its tools, so a check takes the file's word for them.
    pub fn assume_tools(&self, config: Config) -> Config {
        let mentioned = self.mentioned.iter().map(|name| name.replace('*', ""));
        let names: BTreeSet<_> =
            self.own.keys().map(|name| prefix(name)).chain(mentioned).collect();
        let never_run = |_, _| async { Ok(Value::Null) };
        let tool = |name| Tool::new(name, "A server's tool", json!({"type": "object"}), never_run);
        names.into_iter().map(tool).fold(config, Config::tool)
    }
}

impl Table {
    fn for_agent(&self, name: &str) -> Result<McpServer> {
        if self.cwd.is_some() || self.connect_timeout_ms.is_some() {
            return Err(usage(format!(
                "mcp.{name}: a coding agent starts its servers itself, and takes no `cwd` or \
                 `connect_timeout_ms`"
            )));
        }
        let server = match self.command.as_deref() {
            Some([program, args @ ..]) => McpServer::stdio(program, args),
            _ => McpServer::http(self.url.as_deref().unwrap_or_default()),
        };
        let server = self.env.iter().fold(server, |server, (name, value)| server.env(name, value));
        Ok(self.headers.iter().fold(server, |server, (name, value)| server.header(name, value)))
    }
}

/// How the names of a server's tools begin.
fn prefix(server: &str) -> String {
    let name = server.replace(|c| !is_in_name(c), "_");
    let starts_well = !name.starts_with(|c: char| c != '_' && !c.is_ascii_alphabetic());
    format!("{}{name}_", if starts_well { "" } else { "_" })
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

/// Every key and string in `value`.
fn words(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(fields) => {
            fields.keys().map(String::as_str).chain(fields.values().flat_map(words)).collect()
        }
        _ => Vec::new(),
    }
}
