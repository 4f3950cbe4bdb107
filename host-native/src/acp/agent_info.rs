//! What an agent says of itself.

use serde_json::Value;

use super::{
    Block, Error, Result,
    json::{items, text},
};

/// The agent's answer to `initialize`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AgentInfo {
    /// Its name, such as `gemini-cli`.
    pub name: Option<String>,
    /// Its version.
    pub version: Option<String>,
    /// The ids that [`authenticate`](super::Connection::authenticate) takes.
    pub auth_methods: Vec<String>,
    /// The whole answer, unaltered.
    pub raw: Value,
}

impl AgentInfo {
    /// Whether the agent has `capability`.
    pub fn offers(&self, capability: Capability) -> bool {
        let value = self.raw["agentCapabilities"].pointer(capability.describe().0);
        value.is_some_and(|value| value == true || value.is_object())
    }

    pub(super) fn require(&self, capability: Capability) -> Result<()> {
        let missing = || Error::Unsupported(capability.describe().1.into());
        self.offers(capability).then_some(()).ok_or_else(missing)
    }

    /// The SDK has checked the version by now.
    pub(super) fn read(raw: Value) -> Self {
        Self {
            name: text(&raw["agentInfo"]["name"]),
            version: text(&raw["agentInfo"]["version"]),
            auth_methods: items(&raw["authMethods"]).filter_map(|it| text(&it["id"])).collect(),
            raw,
        }
    }
}

/// Something that not every agent can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// `session/load`.
    LoadSession,
    /// `session/resume`.
    ResumeSession,
    /// `session/list`.
    ListSessions,
    /// `session/close`.
    CloseSession,
    /// Images in a prompt.
    Image,
    /// Audio in a prompt.
    Audio,
    /// Documents in a prompt.
    EmbeddedContext,
    /// MCP servers over streamable HTTP.
    McpHttp,
}

impl Capability {
    pub(super) fn needed_for(block: &Block) -> Option<Self> {
        match block {
            Block::Image { .. } => Some(Self::Image),
            Block::Audio { .. } => Some(Self::Audio),
            Block::Resource { .. } => Some(Self::EmbeddedContext),
            Block::Text { .. } | Block::ResourceLink { .. } | Block::Other(_) => None,
        }
    }

    /// Where the agent declares it, and what to call it.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::LoadSession => ("/loadSession", "loading a session; start a new one"),
            Self::ResumeSession => ("/sessionCapabilities/resume", "resuming a session"),
            Self::ListSessions => ("/sessionCapabilities/list", "a list of its sessions"),
            Self::CloseSession => ("/sessionCapabilities/close", "closing a session"),
            Self::Image => ("/promptCapabilities/image", "image input; leave the image out"),
            Self::Audio => ("/promptCapabilities/audio", "audio input; leave the audio out"),
            Self::EmbeddedContext => {
                ("/promptCapabilities/embeddedContext", "attached documents; name the file instead")
            }
            Self::McpHttp => ("/mcpCapabilities/http", "MCP over HTTP; use a stdio server"),
        }
    }
}
