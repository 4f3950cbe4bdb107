//! The command line of `turnkeep serve`. These doc comments are its help.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use turnkeep::{
    Config, Result, ThinkingLevel,
    internal::{AgentFile, PageChat, Place, Site},
};

use crate::{
    args::{AgentOptions, Api, Approve, Backend, folder},
    exit::usage,
    input,
    store::StoreFlag,
};

#[derive(clap::Args)]
pub struct ServeOptions {
    #[command(flatten)]
    pub site: Site,
    #[command(flatten)]
    pub bridge: BridgeOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Agents")]
pub struct BridgeOptions {
    /// Offer this backend in the page; may be repeated
    #[arg(long, value_enum)]
    backend: Vec<Backend>,
    /// Offer this ACP agent, split as a shell would but not run by one; may be repeated
    #[arg(long, value_name = "COMMAND")]
    agent: Vec<String>,
    /// Where they run [default: the working folder]
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(folder))]
    pub cwd: Option<PathBuf>,
    /// An agent file in TOML or JSON, for each of them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// Their model, and that of the page's own chat on --provider [default: each one's own]
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// How hard they think: minimal, low, medium, high or xhigh
    #[arg(long, value_name = "LEVEL")]
    thinking: Option<ThinkingLevel>,
    /// The coding agents' mode [default: one that asks before it acts]
    #[arg(long, value_name = "ID")]
    mode: Option<String>,
    /// How to answer a call that needs approval: ask in the page, all or none [default: ask]
    #[arg(long, value_name = "MODE", value_enum, hide_possible_values = true)]
    approve: Option<Approve>,
    /// Have the Gemini CLI trust the folder, which turns on the project's own hooks and settings
    #[arg(long)]
    trust_folder: bool,
    /// Which of Google's APIs --backend gemini uses [default: generate-content]
    #[arg(long, value_enum)]
    api: Option<Api>,
    #[command(flatten)]
    pub store: StoreFlag,
    /// Stop an agent that has had nothing to do for so long; the next message starts it again
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    pub idle: u32,
}

impl BridgeOptions {
    /// Each agent's options, as `turnkeep chat` would be given them.
    pub fn agents(&self) -> Result<Vec<AgentOptions>> {
        self.check()?;
        let backends = self.backend.iter().filter(|&&it| it != Backend::Acp).map(|&it| (it, None));
        let commands = self.agent.iter().map(|line| (Backend::Acp, Some(line.clone())));
        let agents = backends.chain(commands).map(|(backend, command)| AgentOptions {
            backend: Some(backend),
            command,
            cwd: self.cwd.clone(),
            config: self.config.clone(),
            place: if backend == Backend::Gemini { self.place.clone() } else { Place::default() },
            model: self
                .model
                .clone()
                .filter(|_| backend == Backend::Gemini || self.place.provider.is_none()),
            thinking: self.thinking,
            mode: self.mode.clone().filter(|_| backend != Backend::Gemini),
            approve: self.approve.unwrap_or_default(),
            trust_folder: self.trust_folder && backend == Backend::GeminiCli,
            api: self.api.filter(|_| backend == Backend::Gemini),
            ..AgentOptions::default()
        });
        Ok(agents.collect())
    }

    /// The settings of the page's own chat. They follow the agent file of `--backend gemini`, so
    /// that a server set up for a local model sends nothing to Google.
    pub async fn page_chat(&self) -> Result<PageChat> {
        let mut config = turnkeep::config_from_env();
        let (mut place, mut model) = (self.place.clone(), self.model.clone());
        if let Some(path) = self.config.as_ref().filter(|_| self.backend.contains(&Backend::Gemini))
        {
            let file = input::read_agent_file(path).await?;
            let in_file = file.place();
            if place.provider.is_none_or(|it| it == in_file.provider.unwrap_or_default()) {
                place.provider = place.provider.or(in_file.provider);
                place.base_url = place.base_url.or(in_file.base_url);
                place.context_window = place.context_window.or(in_file.context_window);
                model = model.or_else(|| file.setting("model"));
                config = with_access(place.apply(config), &file);
            }
        }
        Ok(PageChat { config, place, model })
    }

    fn check(&self) -> Result<()> {
        if self.backend.contains(&Backend::Acp) && self.agent.is_empty() {
            return Err(usage("--backend acp needs a command, as in --agent 'qwen --acp'"));
        }
        if self.trust_folder && !self.backend.contains(&Backend::GeminiCli) {
            return Err(usage("--trust-folder goes only with --backend gemini-cli"));
        }
        if self.api.is_some() && !self.backend.contains(&Backend::Gemini) {
            return Err(usage("--api goes only with --backend gemini"));
        }
        if self.approve == Some(Approve::Later) {
            return Err(usage(
                "`turnkeep serve` asks in the page, so --approve is ask, all or none",
            ));
        }
        let has_coding_agent = !self.agent.is_empty() || self.backend.contains(&Backend::GeminiCli);
        if self.mode.is_some() && !has_coding_agent {
            return Err(usage("--mode goes only with a coding agent, as in --agent codex"));
        }
        let has_agent = !self.backend.is_empty() || !self.agent.is_empty();
        if self.model.is_some() && self.place.provider.is_none() && !has_agent {
            return Err(usage(
                "--model needs --provider, or an agent such as --backend gemini. With neither, \
                 the model is chosen in the page's Settings",
            ));
        }
        let flags = [
            ("cwd", self.cwd.is_some()),
            ("config", self.config.is_some()),
            ("thinking", self.thinking.is_some()),
            ("approve", self.approve.is_some()),
            ("store", self.store.is_given()),
        ];
        match flags.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) if !has_agent => Err(usage(format!(
                "--{flag} is for agents, and none is named; add --backend gemini, --backend \
                 gemini-cli or --agent 'COMMAND'. The page's own chat is set up in its Settings"
            ))),
            _ => Ok(()),
        }
    }
}

/// Adds the region and the headers with which `file` reaches its provider.
fn with_access(mut config: Config, file: &AgentFile) -> Config {
    config = file.setting("project").into_iter().fold(config, Config::project);
    config = file.setting("location").into_iter().fold(config, Config::location);
    let headers = file.value(["headers"]).as_object().into_iter().flatten();
    headers.fold(config, |config, (name, value)| config.header(name, value.as_str().unwrap_or("")))
}
