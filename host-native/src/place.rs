//! The flags that say where the model is. These doc comments are their help.

use serde::{Deserialize, Serialize};
use turnkeep_core::backend::switching_to;

use crate::{Config, ProviderKind};

/// Where the model is.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    /// gemini, vertex, anthropic, openai-compatible or ollama [default: gemini]
    #[arg(long, value_name = "NAME")]
    pub provider: Option<ProviderKind>,
    /// Where requests go instead of the provider's own server
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// How many tokens the model's context holds [default: 4096 on Ollama]
    #[arg(long, value_name = "TOKENS")]
    pub context_window: Option<u64>,
}

impl Place {
    /// Lays the flags over `config`.
    pub fn apply(&self, mut config: Config) -> Config {
        config = self.provider.into_iter().fold(config, switching_to);
        config = self.base_url.iter().fold(config, Config::base_url);
        self.context_window.into_iter().fold(config, Config::context_window)
    }
}
