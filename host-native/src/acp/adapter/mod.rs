//! One ACP session as a conversation, with the log, the gate and the steps of any other.

mod calls;
mod link;
mod modes;
mod options;
mod quirks;
mod relay;
mod session;
mod settings;

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::Mutex;
use turnkeep_core::backend::{self, Peer, PeerSettings, PeerTurn};

use self::link::Link;
pub use self::{modes::Modes, options::AgentOptions};
use super::{AgentProcess, Environment, Error, Events, SessionSetup, target::check_rules};
use crate::{Agent, Config, ErrorKind, Result, async_trait};

/// Starts a coding agent, and opens or continues a conversation with it.
///
/// `config` gives the id, store, rules, flow, hooks, `on_permission`, model and thinking level.
/// What only the Gemini API could honour, such as tools or a system instruction, is an error.
///
/// Rules name the kind of a call, as in `acp:edit` or `acp:execute`, and the default is to ask.
/// Only calls that the agent asks about can be stopped, so it is put into a mode that asks, unless
/// you choose [one](AgentOptions::mode). A call that it makes unasked is recorded so, and fails
/// the turn if a rule would not have admitted it. This is no sandbox.
///
/// An agent that dies fails its turn, and the next turn starts it again. Where its session cannot
/// be reopened, a [`Notice`](crate::StepKind::Notice) says that it starts afresh. Continuing in
/// another folder is an error, for as long as the first one exists.
///
/// ```no_run
/// use turnkeep::{FileStore, Config, Rule, acp::{self, AgentCommand}};
///
/// # async fn example() -> turnkeep::Result<()> {
/// let command = AgentCommand::new("qwen").arg("--acp").cwd("/project");
/// let config = Config::new()
///     .id("typos")
///     .store(FileStore::new("chats"))
///     .rule("acp:edit", Rule::Allow);
/// let agent = acp::open(command, config).await?;
/// println!("{}", agent.chat("Fix the typos")?.result().await.into_result()?.text);
/// agent.shutdown().await
/// # }
/// ```
pub async fn open(agent: impl Into<AgentOptions>, config: Config) -> Result<Agent> {
    let options = agent.into();
    let modes = Modes::new(options.mode.clone());
    open_in_modes(options, modes, config).await
}

/// As [`open`], for a caller that keeps `modes` to change them.
pub async fn open_in_modes(options: AgentOptions, modes: Modes, config: Config) -> Result<Agent> {
    open_with(options, modes, config).await
}

pub(crate) async fn open_with(
    launcher: impl Launcher,
    modes: Modes,
    config: Config,
) -> Result<Agent> {
    let settings = backend::peer_settings(&config)?;
    check_rules(&config)?;
    modes.guard(settings.is_guarded);
    let recipe = Recipe { setup: launcher.setup()?, launcher: Box::new(launcher), settings, modes };
    let config = backend::hiding(config, &recipe.setup.secrets(recipe.launcher.environment()));
    let adapter = Adapter { recipe, link: Mutex::default(), offers: OnceLock::new() };
    backend::open(crate::host()?, config, adapter).await
}

/// What differs from one kind of agent to the next.
#[async_trait]
pub(crate) trait Launcher: Send + Sync + 'static {
    /// Starts the agent. It is called again whenever the agent has to be restarted.
    async fn start(&self) -> Result<(Arc<AgentProcess>, Events)>;

    fn setup(&self) -> Result<SessionSetup>;

    fn auth_method(&self) -> Option<&str>;

    fn environment(&self) -> &Environment;

    /// Whether the user's own arguments or settings start the agent in `mode`.
    fn names_mode(&self, mode: &str) -> bool;

    /// Words an error for the users of this agent.
    fn explain(&self, error: Error) -> crate::Error {
        error.into()
    }
}

/// All that it takes to start the agent and open a session.
struct Recipe {
    launcher: Box<dyn Launcher>,
    setup: SessionSetup,
    settings: PeerSettings,
    modes: Modes,
}

struct Adapter {
    recipe: Recipe,
    /// `None` while no agent runs.
    link: Mutex<Option<Link>>,
    offers: OnceLock<Offers>,
}

/// The settings that the agent lets us change.
struct Offers {
    model: bool,
    thinking: bool,
}

impl Adapter {
    async fn prompt(&self, slot: &mut Option<Link>, turn: &PeerTurn<'_>) -> Result<()> {
        let link = tokio::select! {
            biased;
            () = turn.signal().cancelled() => return Err(cancelled()),
            link = self.prepare(slot, turn) => link?,
        };
        link.answer(&self.recipe, turn).await
    }

    /// Gives an agent that is ready for the turn's prompt, starting a new one if it has to.
    async fn prepare<'a>(
        &self,
        slot: &'a mut Option<Link>,
        turn: &PeerTurn<'_>,
    ) -> Result<&'a mut Link> {
        if let Some(link) = slot
            && !link.becomes_idle().await
        {
            stop(slot).await?;
        }
        let link = match slot {
            Some(link) => link,
            None => slot.insert(Link::start(&self.recipe, turn.saved_session()).await?),
        };
        link.prepare(&self.recipe, turn).await?;
        Ok(link)
    }
}

#[async_trait]
impl Peer for Adapter {
    async fn attach(&self, saved: Option<Value>) -> Result<()> {
        let link = Link::start(&self.recipe, saved).await?;
        let _ = self.offers.set(link.offers());
        *self.link.lock().await = Some(link);
        Ok(())
    }

    async fn answer(&self, turn: &PeerTurn<'_>) -> Result<()> {
        let mut slot = self.link.lock().await;
        let mut ending = self.prompt(&mut slot, turn).await;
        // The agent had lost its session and did nothing with the prompt, so it is safe to send the
        // prompt to a new process.
        if ending.is_err() && slot.as_ref().is_some_and(|link| link.is_lost) {
            ending = self.prompt(&mut slot, turn).await;
        }
        // The agent has acted without permission, or is in a mode in which it would, so it must not
        // go on.
        if ending
            .as_ref()
            .is_err_and(|it| matches!(it.kind(), ErrorKind::Config | ErrorKind::Unasked))
        {
            stop(&mut slot).await?;
        }
        ending
    }

    fn takes_model_override(&self) -> bool {
        self.offers.get().is_some_and(|offers| offers.model)
    }

    fn takes_thinking_override(&self) -> bool {
        self.offers.get().is_some_and(|offers| offers.thinking)
    }

    async fn close(&self) -> Result<()> {
        stop(&mut *self.link.lock().await).await
    }
}

async fn stop(slot: &mut Option<Link>) -> Result<()> {
    match slot.take() {
        Some(link) => link.close().await,
        None => Ok(()),
    }
}

fn cancelled() -> crate::Error {
    crate::Error::new(ErrorKind::Cancelled, "the turn was cancelled")
}
