//! The Gemini CLI as a conversation.

use std::sync::Arc;

use turnkeep_core::backend::peer_settings;

use super::{ClientConfig, Error, GeminiTransport, Hooks, PermissionMode};
use crate::{
    Agent, Config, ErrorKind, Result,
    acp::{self, AgentProcess, Events, Launcher, Modes, SessionSetup},
    async_trait,
};

/// Starts the Gemini CLI, and opens or continues a conversation with it, as [`acp::open`] does.
///
/// `cli` says how to run it. Its settings that belong to a [`Client`](super::Client) are errors
/// here: `prompt`, `resume`, `can_use_tool`, `hooks` and every timeout but `connect_timeout`.
///
/// ```no_run
/// use turnkeep::{Config, Rule, gemini_cli::{self, ClientConfig}};
///
/// # async fn example() -> turnkeep::Result<()> {
/// let config = Config::new().rule("acp:edit", Rule::Allow).rule("acp:execute", Rule::Deny);
/// let agent = gemini_cli::open(ClientConfig::new().cwd("/project"), config).await?;
/// agent.chat("Write a haiku to haiku.txt")?.result().await.into_result()?;
/// agent.shutdown().await
/// # }
/// ```
pub async fn open(cli: ClientConfig, config: Config) -> Result<Agent> {
    open_in_modes(cli, Modes::default(), config).await
}

/// As [`open`], for a caller that keeps `modes` to change them.
pub async fn open_in_modes(mut cli: ClientConfig, modes: Modes, config: Config) -> Result<Agent> {
    let settings = peer_settings(&config)?;
    let reject = |problem: String| Err(crate::Error::new(ErrorKind::Config, problem));
    if let Some((setting, advice)) = client_only_setting(&cli) {
        return reject(format!("`{setting}` is only for a `Client`; {advice}"));
    }
    let mode = cli.permission_mode;
    let approves = matches!(mode, PermissionMode::AcceptEdits | PermissionMode::BypassPermissions);
    if approves && settings.is_guarded {
        return reject(format!(
            "in mode `{mode:?}` the Gemini CLI acts without asking, so no rule, guard or stage \
             could stop it; choose a mode that asks"
        ));
    }
    cli.model = match (cli.model, settings.model) {
        (Some(one), Some(other)) if one != other => {
            return reject(format!("the model is set to both `{one}` and `{other}`; set only one"));
        }
        (one, other) => one.or(other),
    };
    let transport = GeminiTransport::from_config(&cli)?;
    acp::open_with(Cli { transport, config: cli }, modes, config).await
}

/// The first setting that a conversation would ignore, and what to do instead.
fn client_only_setting(cli: &ClientConfig) -> Option<(&'static str, &'static str)> {
    let Hooks { user_prompt_submit, pre_tool_use, post_tool_use, stop } = &cli.hooks;
    let hooks = user_prompt_submit.len() + pre_tool_use.len() + post_tool_use.len() + stop.len();
    let default = ClientConfig::new();
    let settings = [
        (!cli.prompt.is_empty(), ("prompt", "send it with `chat`")),
        (cli.resume.is_some(), ("resume", "give the conversation an id and a store")),
        (cli.can_use_tool.is_some(), ("can_use_tool", "use rules and `on_permission`")),
        (hooks > 0, ("hooks", "use the conversation's hooks")),
        (cli.read_timeout.is_some(), ("read_timeout", "cancel a turn that takes too long")),
        (cli.hook_timeout != default.hook_timeout, ("hook_timeout", "leave it unset")),
        (cli.close_timeout != default.close_timeout, ("close_timeout", "leave it unset")),
    ];
    settings.into_iter().find_map(|(is_set, setting)| is_set.then_some(setting))
}

struct Cli {
    transport: GeminiTransport,
    config: ClientConfig,
}

#[async_trait]
impl Launcher for Cli {
    async fn start(&self) -> Result<(Arc<AgentProcess>, Events)> {
        Ok(self.transport.start(&self.config).await?)
    }

    fn setup(&self) -> Result<SessionSetup> {
        Ok(self.config.session_setup()?)
    }

    fn auth_method(&self) -> Option<&str> {
        self.config.auth_method.as_deref()
    }

    fn environment(&self) -> &acp::Environment {
        &self.config.env
    }

    fn names_mode(&self, _: &str) -> bool {
        self.config.permission_mode != PermissionMode::Default
    }

    fn explain(&self, error: acp::Error) -> crate::Error {
        match error {
            acp::Error::Refused { error, .. } if error.kind() == ErrorKind::Auth => {
                let problem = format!(
                    "the Gemini CLI's key or login was refused ({}); \
                     check GEMINI_API_KEY, or run `gemini` and log in with /auth",
                    error.reason().trim_end_matches('.')
                );
                crate::Error::new(ErrorKind::Auth, problem)
            }
            // Only these two take this module's wording, since the others' advice is for a
            // `Client`.
            acp::Error::AuthRequired(_) | acp::Error::Refused { .. } => Error::from(error).into(),
            error => error.into(),
        }
    }
}
