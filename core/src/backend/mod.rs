//! What the `turnkeep` crate needs from core. Not part of the public API.

mod copy;

use std::sync::Arc;

pub use self::copy::{open_copy, open_idle};
pub use crate::peer::turn::{PeerTurn, Proposal, Target};
use crate::{
    Agent, Config, DecisionModel, ErrorKind, PlanEntry, ProviderKind, Result, Rule, Tool,
    gate::policy::PEER_TOOLS,
    history::format::{self, Loaded},
    host::Host,
    peer::{Delegated, stand_in},
    session::{Session, Setup, connection::Shared},
};
pub use crate::{
    gate::hooks::{observe, screen},
    history::room::check_size,
    peer::Peer,
    providers::{choice::Environment, gemini::DEFAULT_MODEL},
    types::secrets::Secrets,
    util::sync::Callback,
};

/// The most that the API takes in one request.
pub const MAX_REQUEST_BYTES: usize = crate::types::content::MAX_REQUEST_BYTES;

/// The settings that a peer has to honour itself.
#[derive(Clone, Debug)]
pub struct PeerSettings {
    /// The model, if one was asked for.
    pub model: Option<String>,
    /// The thinking level, if one was asked for.
    pub thinking: Option<crate::ThinkingLevel>,
    /// Whether a guard, a stage, a `deny` or an `ask` would be void if the agent stopped asking.
    pub is_guarded: bool,
}

/// Checks that `config` holds nothing that only the Gemini API backend can honour.
pub fn peer_settings(config: &Config) -> Result<PeerSettings> {
    config.check_for_any_backend()?;
    if let Some(setting) = config.api_only_setting() {
        return Err(ErrorKind::Config.because(format!(
            "{setting} can be set only on the Gemini API backend; an agent has its own"
        )));
    }
    if config.gate.asks_later {
        return Err(ErrorKind::Config.because(
            "a coding agent cannot wait for an answer without its process, so its questions \
             cannot be left for later; have a person asked, or set rules",
        ));
    }
    let (model, thinking) = config.model_and_thinking();
    Ok(PeerSettings {
        model,
        thinking,
        is_guarded: config.gate.restricts() || config.hooks.screens_tools(),
    })
}

/// The rules, each with the name or the prefix that it is for.
pub fn rules(config: &Config) -> &[(String, Rule)] {
    &config.gate.rules
}

/// Whether `pattern` covers a tool of `config`, or a kind of call of an agent.
pub fn covers_a_tool(config: &Config, pattern: &str) -> bool {
    config.gate.knows(pattern)
}

/// Says that no person is behind `on_permission`, which gives every call this answer.
pub fn with_standing_answer(mut config: Config, is_allowed: bool) -> Config {
    config.gate.standing_answer = Some(is_allowed);
    config
}

/// One task of an agent's plan.
pub fn plan_entry(text: String, status: String) -> PlanEntry {
    PlanEntry { text, status }
}

/// Where a conversation's requests would go, for a proxy to send them there.
pub struct Upstream {
    /// What the paths of its model calls look like, with `MODEL` where they name the model.
    pub path: String,
    /// What the path of a request is added to.
    pub base_url: String,
    /// The headers that every request has, the key's among them. A later one replaces its namesake.
    pub headers: Vec<(String, String)>,
    /// The key, and the credentials in the headers.
    pub secrets: Secrets,
}

/// Where the requests of `config` would go. Fails if it needs a key and has none.
pub fn upstream(config: &Config) -> Result<Upstream> {
    let endpoint = config.provider.endpoint("")?;
    endpoint.check()?;
    let key = endpoint.access.key.as_ref();
    Ok(Upstream {
        path: endpoint.provider.path("MODEL"),
        base_url: endpoint.base_url,
        headers: [endpoint.provider.headers(key), endpoint.access.headers.clone()].concat(),
        secrets: endpoint.access.fixed_secrets(),
    })
}

/// The size of the context, if the server would drop what is over it without a word.
pub fn silent_window(config: &Config) -> Option<u64> {
    config.provider.endpoint("").ok()?.silent_window
}

/// The size of the context, in tokens, past which it is compacted.
pub fn compacts_at(config: &Config) -> Option<u64> {
    config.resolve().ok()?.1.compaction.threshold
}

/// The judge that a conversation with `config` would have.
pub fn judge(config: &Config, host: &Host) -> Result<Arc<dyn DecisionModel>> {
    config.check_judge()?;
    config.judge(host)
}

/// Adds what the environment offers one provider, which no other is ever given.
pub fn with_environment(mut config: Config, environment: Environment) -> Config {
    config.provider.environments.push(environment);
    config
}

/// Changes to `provider`, without the model, address and credentials that were meant for another.
pub fn switching_to(mut config: Config, provider: ProviderKind) -> Config {
    if config.provider.kind != provider {
        config.provider = config.provider.switched_to(provider);
        config.generation.model.clear();
    }
    config
}

/// Keeps `secrets` out of the conversation's log and steps, and so from its model.
pub fn hiding(mut config: Config, secrets: &Secrets) -> Config {
    config.secrets = config.secrets.with(secrets);
    config
}

/// The same, in every conversation that has `tool`.
pub fn with_secrets(mut tool: Tool, secrets: Secrets) -> Tool {
    tool.secrets = secrets;
    tool
}

/// Whether a history holds an agent's session, which an answer from the Gemini API would end.
pub fn has_peer(history_bytes: &[u8]) -> bool {
    // Most have no such entry, and the caller is about to parse them itself.
    memchr::memmem::find(history_bytes, b"\"peer\"").is_some()
        && format::read(history_bytes.into())
            .is_ok_and(|Loaded { history, .. }| history.peer.is_some())
}

/// The provider that `config` names.
pub fn provider(config: &Config) -> ProviderKind {
    config.provider.kind
}

/// Whether a history's last reply came from another provider than the Gemini API.
pub fn is_from_another_provider(history_bytes: &[u8]) -> bool {
    const TAGS: [&str; 3] = ["anthropic:", "chatCompletions:", "vertex"];
    let mentions =
        |tag| memchr::memmem::find(history_bytes, format!("\"api\":\"{tag}").as_bytes()).is_some();
    TAGS.iter().any(mentions)
        && format::read(history_bytes.into()).is_ok_and(|Loaded { history, .. }| {
            let last = history.items.iter().rev().find_map(|item| item.round()?.reply.api.as_ref());
            last.is_some_and(|api| TAGS.iter().any(|tag| api.starts_with(tag)))
        })
}

/// Opens or continues a conversation with `peer`.
pub async fn open(host: Host, mut config: Config, peer: impl Peer) -> Result<Agent> {
    peer_settings(&config)?;
    let secrets = config.gather_secrets();
    let mut gate = config.hosted_gate(&host)?;
    gate.tools = PEER_TOOLS.iter().map(|(name, description)| stand_in(name, description)).collect();

    let peer = Arc::new(peer);
    let Config { hooks, id, store, history, .. } = config;
    let setup =
        Setup { host, store, gate, hooks, secrets, driver: Box::new(Delegated(peer.clone())) };
    let session = Session::open(Arc::new(setup), id, history).await?;
    if let Err(error) = peer.attach(session.journal.read(|history| history.peer.clone())).await {
        // The reason that it could not start matters more than a failure to tidy up.
        let _ = session.shutdown().await;
        return Err(error);
    }
    Ok(Agent::new(Shared(session)))
}
