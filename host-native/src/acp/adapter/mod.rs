//! One ACP session as a conversation, with the log, the gate and the steps of any other.

mod calls;
mod link;
mod options;
mod quirks;
mod relay;
mod session;
mod settings;

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::Mutex;
use turnkeep_core::backend::{self, Peer, PeerTurn};

pub use self::options::AgentOptions;
use self::{link::Link, settings::Settings};
use super::Environment;
use super::{AgentProcess, Error, Events, SessionSetup};
use crate::{Agent, Config, ErrorKind, Result, async_trait};

/// Starts a coding agent, and opens or continues a conversation with it.
///
/// `config` gives the id, store, rules, flow, hooks, `on_permission`, model and thinking level.
/// What only the Gemini API could honour, such as tools or a system instruction, is an error.
///
/// Rules name the kind of a call, as in `acp:edit` or `acp:execute`, and the default is to ask.
/// Only calls that the agent asks about can be stopped, so a guard, a flow, a `deny` or an `ask`
/// rule is an error in a mode that is known not to ask.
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
    let mode = options.mode.clone();
    open_with(options, mode, config).await
}

pub(crate) async fn open_with(
    launcher: impl Launcher,
    mode: Option<String>,
    config: Config,
) -> Result<Agent> {
    let settings = Settings { mode, conversation: backend::peer_settings(&config)? };
    let recipe = Recipe { setup: launcher.setup()?, launcher: Box::new(launcher), settings };
    let config = backend::hiding(config, &recipe.setup.secrets(recipe.launcher.environment()));
    let adapter = Adapter { recipe, link: Mutex::default(), offers: OnceLock::new() };
    backend::open(crate::host()?, config, adapter).await
}

/// What differs from one kind of agent to the next.
#[async_trait]
pub(crate) trait Launcher: Send + Sync + 'static {
    /// Starts the agent, as often as it takes.
    async fn start(&self) -> Result<(Arc<AgentProcess>, Events)>;

    fn setup(&self) -> Result<SessionSetup>;

    fn auth_method(&self) -> Option<&str>;

    fn environment(&self) -> &Environment;

    /// Words an error for the users of this agent.
    fn explain(&self, error: Error) -> crate::Error {
        error.into()
    }
}

/// All that it takes to start the agent and open a session.
struct Recipe {
    launcher: Box<dyn Launcher>,
    setup: SessionSetup,
    settings: Settings,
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
        let link = tokio::select! {
            biased;
            () = turn.signal().cancelled() => return Err(cancelled()),
            link = self.prepare(&mut slot, turn) => link?,
        };
        let ending = link.answer(&self.recipe, turn).await;
        // It has switched to a mode that the guards cannot hold, so it must not go on.
        if ending.as_ref().is_err_and(|error| error.kind() == ErrorKind::Config) {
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
