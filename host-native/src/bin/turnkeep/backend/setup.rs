//! The environment, then the agent file over it, then the flags over both.

use std::path::Path;

use turnkeep::{BuiltinTool, Config, Result, internal::AgentFile, mcp};
use turnkeep_core::backend::DEFAULT_MODEL;

use crate::{
    args::{AgentOptions, Api, Backend},
    input,
};

/// What the flags and the agent file ask for.
#[derive(Clone)]
pub struct Configured {
    pub model: Option<String>,
    pub thinking: Option<String>,
}

pub struct Setup {
    pub options: AgentOptions,
    pub file: Option<AgentFile>,
    environment: Config,
}

impl Setup {
    pub async fn load(options: &AgentOptions) -> Result<Self> {
        let file = match &options.config {
            Some(path) => Some(input::read_agent_file(path).await?),
            None => None,
        };
        Ok(Self { options: options.clone(), file, environment: turnkeep::config_from_env() })
    }

    /// The settings of a conversation whose commands run in `cwd`.
    pub fn config(&self, cwd: Option<&Path>) -> Result<Config> {
        let (options, mut config) = (&self.options, self.environment.clone());
        if let Some(file) = &self.file {
            config = file.apply(config, cwd)?;
        }
        config = options.place.apply(config);
        if let Some(api) = options.api {
            config = config.api(match api {
                Api::GenerateContent => turnkeep::Api::GenerateContent,
                Api::Interactions => turnkeep::Api::Interactions,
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

    pub fn configured(&self, backend: Backend) -> Configured {
        let in_file = |key| self.file.as_ref()?.setting(key);
        let model = self.options.model.clone().or_else(|| in_file("model"));
        let thinking = self.options.thinking.map(|level| level.to_string());
        Configured {
            model: model.or_else(|| (backend == Backend::Gemini).then(|| DEFAULT_MODEL.into())),
            thinking: thinking.or_else(|| in_file("thinking")),
        }
    }

    /// The coding agent's mode, if one was chosen.
    pub fn mode(&self) -> Option<String> {
        self.options.mode.clone().or_else(|| self.file.as_ref()?.setting("mode"))
    }

    /// The MCP servers, for us to connect to.
    pub fn servers(&self) -> Vec<(String, mcp::Server)> {
        self.file.iter().flat_map(|file| file.servers.own()).collect()
    }
}
