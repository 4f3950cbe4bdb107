//! The `[mcp.NAME]` tables.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::read;
use crate::{Config, Result, Tool, command_tool, mcp, mistake::usage};

pub struct Servers {
    by_name: BTreeMap<String, mcp::Server>,
    folder: PathBuf,
    /// The names and patterns in the file that can only mean a server's tools.
    mentioned: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Section {
    mcp: Option<BTreeMap<String, mcp::Server>>,
}

impl Servers {
    pub fn read(root: &Value, folder: &Path) -> Result<Self> {
        let mut by_name = read::<Section>(root)?.mcp.unwrap_or_default();
        for (name, server) in &mut by_name {
            let Some((program, cwd)) = server.program_mut() else { continue };
            let start = cwd.map_or_else(|| folder.into(), |cwd| folder.join(cwd));
            let found = command_tool::find(&program.to_string_lossy(), &start);
            *program = found.map_err(|why| usage(format!("mcp.{name}.command: {why}")))?;
        }
        let mentioned = ["tools", "rules", "flow"].iter().flat_map(|key| words(&root[key]));
        let mentioned = mentioned.filter(|word| {
            let plain = word.replace('*', "");
            root["tools"].get(word).is_none()
                && mcp::valid_name(&plain) == plain
                && by_name.keys().any(|name| word.starts_with(&prefix(name)))
        });
        Ok(Self { mentioned: mentioned.map(Into::into).collect(), by_name, folder: folder.into() })
    }

    /// The servers, for us to connect to.
    pub fn own(&self) -> impl Iterator<Item = (String, mcp::Server)> {
        self.by_name
            .iter()
            .map(|(name, server)| (name.clone(), server.clone().within(&self.folder)))
    }

    /// The servers, for a coding agent to connect to.
    pub fn for_agent(&self) -> Result<Vec<(String, mcp::Server)>> {
        if let Some(name) = self.mentioned.first() {
            return Err(usage(format!(
                "the agent file names `{name}`, which would never match: a coding agent's calls \
                 go by their kind, such as `acp:other`"
            )));
        }
        for (name, server) in &self.by_name {
            server.check_for_agent().map_err(|why| usage(format!("mcp.{name}: {why}")))?;
        }
        Ok(Vec::from_iter(self.by_name.clone()))
    }

    /// Only a running server knows its tools, so a check takes the file's word for them.
    pub fn assume_tools(&self, config: Config) -> Config {
        let mentioned = self.mentioned.iter().map(|name| name.replace('*', ""));
        let names: BTreeSet<_> =
            self.by_name.keys().map(|name| prefix(name)).chain(mentioned).collect();
        let never_run = |_, _| async { Ok(Value::Null) };
        let tool = |name| Tool::new(name, "A server's tool", json!({"type": "object"}), never_run);
        names.into_iter().map(tool).fold(config, Config::tool)
    }
}

/// How the names of a server's tools begin.
fn prefix(server: &str) -> String {
    mcp::valid_name(&format!("{server}_"))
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
