//! The agent file: TOML or JSON, read into core's [`AgentSpec`].

mod blame;
mod document;
mod servers;
mod summary;
mod wording;

use std::path::{self, Path, PathBuf};

use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Map, Value};
use turnkeep_core::{attachment::decode, backend, spec::AgentSpec};

use self::{
    document::{Document, Format},
    servers::Servers,
};
use crate::{
    Config, ProviderKind, Result,
    acp::check_rules,
    command_tool,
    mistake::{invalid, usage},
    place::Place,
};

/// Room for a system instruction that fills a model's whole context.
const MAX_BYTES: usize = 4 << 20;

/// A file that has passed every check that needs no key.
pub struct AgentFile {
    spec: AgentSpec,
    root: Value,
    /// What its relative paths start from.
    folder: PathBuf,
    /// The MCP servers that it names.
    pub servers: Servers,
    /// What it sets up, in a few lines.
    pub summary: String,
}

/// The top level of the file. A key that only this host knows is a field beside `portable`.
#[derive(Deserialize)]
struct Keys {
    #[serde(rename = "mcp")]
    _servers: Option<IgnoredAny>,
    #[serde(rename = "mode")]
    _mode: Option<String>,
    #[serde(flatten)]
    portable: Map<String, Value>,
}

impl AgentFile {
    /// Reads `bytes` as the file at `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let name = path.display();
        let format = Format::of(path)
            .ok_or_else(|| invalid(&name, "an agent file's name ends in .toml or .json"))?;
        if bytes.len() > MAX_BYTES {
            return Err(invalid(&name, "it is over 4 MiB, which is too large for an agent file"));
        }
        let text = decode(bytes).map_err(|problem| invalid(&name, problem))?;
        let mut folder = path::absolute(path).map_err(|error| invalid(&name, error))?;
        folder.pop();

        let at = |line, problem| usage(format!("{name}:{line}: {problem}"));
        let document = Document::parse(&text, format).map_err(|(line, why)| at(line, why))?;
        Self::checked(&document.root, &folder).map_err(|error| {
            let fails_alike =
                |part: &Value| Self::checked(part, &folder).is_err_and(|other| other == error);
            let (line, problem) = blame::locate(&document, error.message(), fails_alike);
            at(line, wording::improve(&problem))
        })
    }

    /// Lays the file over `config`. Its commands run in `cwd`.
    pub fn apply(&self, config: Config, cwd: Option<&Path>) -> Result<Config> {
        self.spec
            .clone()
            .apply(config, |name, spec| command_tool::tool(name, spec, &self.folder, cwd))
    }

    /// Where it says that the model is.
    pub fn place(&self) -> Place {
        Place {
            provider: self.setting("provider").and_then(|name| name.parse().ok()),
            base_url: self.value(["base_url", "baseUrl"]).as_str().map(String::from),
            context_window: self.value(["context_window", "contextWindow"]).as_u64(),
        }
    }

    /// The text that it gives for a top-level `key`.
    pub fn setting(&self, key: &str) -> Option<String> {
        match &self.root[key] {
            Value::Array(names) => {
                Some(Vec::from_iter(names.iter().filter_map(Value::as_str)).join(","))
            }
            value => value.as_str().map(String::from),
        }
    }

    /// What it gives for a top-level key, by any of that key's `spellings`.
    pub fn value<const N: usize>(&self, spellings: [&str; N]) -> &Value {
        spellings.into_iter().find_map(|key| self.root.get(key)).unwrap_or(&Value::Null)
    }

    fn checked(root: &Value, folder: &Path) -> Result<Self> {
        let Keys { portable, .. } = read(root)?;
        let spec = read(&portable.into()).map_err(|error| {
            // So that a misspelt `mcp` is recognised too.
            usage(error.message().replace("one of `provider`", "one of `mcp`, `mode`, `provider`"))
        })?;
        let servers = Servers::read(root, folder)?;
        let summary = summary::of(root);
        let file = Self { spec, root: root.clone(), servers, folder: folder.into(), summary };
        // The file is laid over the defaults, so that it is not blamed for a flag or a variable.
        let config = file.servers.assume_tools(file.apply(with_stand_ins(), None)?);
        check_rules(&config)?;
        config.check()?;
        // The library allows a rule whose prefix matches no tool, since tools may be added later. A
        // file already has all its tools.
        let mut patterns = backend::rules(&config).iter().map(|(pattern, _)| pattern);
        if let Some(prefix) = patterns.find(|pattern| !backend::covers_a_tool(&config, pattern)) {
            return Err(usage(format!(
                "rules.{prefix}: it can never match, since no tool's name starts so"
            )));
        }
        Ok(file)
    }
}

/// The defaults, with a model and a base URL, since a flag or a variable may yet give those.
fn with_stand_ins() -> Config {
    let (provider, base_url) = (ProviderKind::OpenaiCompatible, Some("http://localhost".into()));
    let environment = backend::Environment { provider, base_url, ..Default::default() };
    backend::with_environment(Config::new().model("any"), environment)
}

/// Deserialises `value`. An error starts with the path of its key, as core's errors do.
fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| usage(error.to_string()))
}
