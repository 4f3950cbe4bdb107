//! From the options to an open conversation.

mod coding_agent;
pub mod remembered;
pub mod setup;

use turnkeep::{
    Agent, Config, Result,
    internal::Modes,
    mcp::{self, Toolbox},
    store::Store,
};

use turnkeep_core::backend::{has_peer, is_from_another_provider};

use self::{
    remembered::Remembered,
    setup::{Configured, Setup},
};
use crate::{
    approval::{self, Questions},
    args::{AgentOptions, Approve, Backend, Options},
    exit::usage,
    input::{terminal::Terminal, words},
    output::spinner,
    store::Session,
};

/// An open conversation, and what was started for it.
pub struct Conversation {
    pub agent: Agent,
    pub questions: Questions,
    pub configured: Configured,
    pub modes: Modes,
    toolbox: Option<Toolbox>,
}

impl Conversation {
    /// Opens it for `chat` or `run`, with a spinner, since an agent takes seconds to start.
    pub async fn open_in_terminal(
        options: &Options,
        session: Option<&Session>,
    ) -> Result<(Self, Remembered)> {
        let mut remembered = match session {
            Some(session) => Remembered::load(session).await?,
            None => Remembered::default(),
        };
        let agent = remembered.complete(options.agent.clone()).await?;
        if let Some(session) = session {
            remembered.enter_folder(&agent, session).await?;
        }
        tokio::select! {
            opened = Self::open_for(&agent, session, Terminal::open().is_some()) => Ok((opened?, remembered)),
            never = spinner::spin(), if !options.turn.json => match never {},
        }
    }

    /// Opens or continues `session`. Without one, nothing is saved.
    pub async fn open(options: &AgentOptions, session: Option<&Session>) -> Result<Self> {
        Self::open_for(options, session, true).await
    }

    async fn open_for(
        options: &AgentOptions,
        session: Option<&Session>,
        can_ask: bool,
    ) -> Result<Self> {
        let backend = options.backend()?;
        let setup = Setup::load(options).await?;
        let config = setup.config(options.cwd.as_deref())?;
        let (mut config, questions) = approval::wire(config, options.approve);
        let modes = Modes::new(setup.mode());
        let words = options.command.as_deref().and_then(words::split).unwrap_or_default();
        // With nobody to ask, `--approve ask` acts as `none`, unless the user chose a mode that
        // lets the agent act.
        if options.approve == Approve::Ask && !can_ask && !modes.is_meant_to_act(&words) {
            config = turnkeep_core::backend::with_standing_answer(config, false);
        }
        let start = async |config| {
            let (agent, toolbox) = match (backend, &options.command) {
                (Backend::Gemini, _) => gemini(&setup, config).await?,
                (_, Some(line)) => {
                    (coding_agent::any(line, &setup, modes.clone(), config).await?, None)
                }
                (_, None) => (coding_agent::gemini_cli(&setup, modes.clone(), config).await?, None),
            };
            Ok(Self { agent, questions, configured: setup.configured(backend), modes, toolbox })
        };
        let Some(session) = session else { return start(config).await };
        if backend == Backend::Gemini {
            refuse_a_move_by_accident(&setup, session).await?;
        }
        let config = session.store.hide_password(config);
        let opened = start(config.id(&session.name).store(session.store.clone())).await;
        opened.map_err(|error| session.naming_file(error))
    }

    /// Saves the conversation and then stops the MCP servers, since a cancelled call may still
    /// report.
    pub async fn close(&self) -> Result<()> {
        let saved = self.agent.shutdown().await;
        if let Some(toolbox) = &self.toolbox {
            toolbox.close().await;
        }
        saved
    }
}

/// Finds the mistakes in `options` that show without starting anything.
pub async fn check(options: &AgentOptions) -> Result<()> {
    let setup = Setup::load(options).await?;
    let config = setup.config(options.cwd.as_deref())?;
    match options.backend()? {
        Backend::Gemini => Ok(()),
        Backend::GeminiCli | Backend::Acp => coding_agent::check(&setup, &config),
    }
}

/// A forgotten flag must not cost an agent its context, or send a local conversation to Google.
/// This check comes before opening, which would ask for a key that the user may not have.
async fn refuse_a_move_by_accident(setup: &Setup, session: &Session) -> Result<()> {
    let Session { store, name, .. } = session;
    let Some(stored) = store.load(name).await? else { return Ok(()) };
    let in_file = setup.file.as_ref().and_then(|file| file.setting("provider"));
    let names_a_provider = setup.options.place.provider.is_some() || in_file.is_some();
    if setup.options.backend.is_none() && has_peer(&stored.bytes) {
        return Err(usage(format!(
            "session `{name}` was last with a coding agent; give --backend gemini-cli or --agent \
             as before, or --backend gemini to move it to the API, which makes the agent forget it"
        )));
    }
    if !names_a_provider && is_from_another_provider(&stored.bytes) {
        return Err(usage(format!(
            "session `{name}` was last with another provider; name that with --provider and \
             --model, or give --provider gemini to send it to Google"
        )));
    }
    Ok(())
}

async fn gemini(setup: &Setup, config: Config) -> Result<(Agent, Option<Toolbox>)> {
    // The future is large, and every caller would hold a copy of it.
    let toolbox = Box::pin(mcp::connect(setup.servers())).await?;
    match turnkeep::open(toolbox.add_to(config)).await {
        Ok(agent) => Ok((agent, Some(toolbox))),
        Err(error) => {
            toolbox.close().await;
            Err(error)
        }
    }
}
