//! From the options to an open conversation.

use turnkeep::{Agent, BuiltinTool, Config, Error, ErrorKind, FileStore, Result};

use crate::{
    agent_file::AgentFile,
    approval::{self, Questions},
    args::{AgentOptions, Api, Backend},
};

/// Opens or continues the session `name`. Without one, nothing is saved.
pub async fn open(options: &AgentOptions, name: Option<&str>) -> Result<(Agent, Questions)> {
    let (config, questions) = approval::wire(config(options).await?, options.approve);
    let agent = match options.backend {
        Backend::Gemini => gemini(config, name).await?,
    };
    Ok((agent, questions))
}

async fn gemini(config: Config, name: Option<&str>) -> Result<Agent> {
    let Some(name) = name else { return turnkeep::open(config).await };
    let store = FileStore::from_env()?;
    let opened = turnkeep::open(config.id(name).store(store.clone())).await;
    opened.map_err(|error| naming_file(error, &store, name))
}

/// Core says which line of a history it cannot read, but does not know the file.
pub fn naming_file(error: Error, store: &FileStore, name: &str) -> Error {
    match (error.kind(), store.path(name)) {
        (kind @ (ErrorKind::Corrupt | ErrorKind::NewerFormat), Ok(path)) => {
            Error::new(kind, format!("{}: {error}", path.display()))
        }
        _ => error,
    }
}

/// The environment, then the agent file over it, then the flags over both.
async fn config(options: &AgentOptions) -> Result<Config> {
    let mut config = turnkeep::config_from_env();
    if let Some(path) = &options.config {
        config = AgentFile::load(path).await?.apply(config, options.cwd.as_deref())?;
    }
    if let Some(api) = options.api {
        config = config.api(match api {
            Api::GenerateContent => turnkeep::Api::GenerateContent,
        });
    }
    if let Some(model) = &options.model {
        config = config.model(model);
    }
    if let Some(level) = options.thinking {
        config = config.thinking(level);
    }
    if let Some(system) = &options.system {
        config = config.system(system);
    }
    let tools = [
        options.search.then_some(BuiltinTool::Search),
        options.url_context.then_some(BuiltinTool::UrlContext),
        options.code_execution.then_some(BuiltinTool::CodeExecution),
    ];
    Ok(tools.into_iter().flatten().fold(config, Config::builtin_tool))
}
