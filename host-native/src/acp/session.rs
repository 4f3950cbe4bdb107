//! What an agent says about a session.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{items, text};

/// The agent's name for a session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    /// Wraps an id, such as one that was saved.
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// The id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn read(json: &Value) -> Option<Self> {
        text(&json["sessionId"]).map(Self)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An open session's settings, as last set or reported.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionDetails {
    /// Which session.
    pub id: SessionId,
    /// Its modes, such as whether edits need permission.
    pub modes: Option<Setting>,
    /// Its models, from an agent that lists them outside its config options, as the Gemini CLI does.
    pub models: Option<Setting>,
    /// Its other settings.
    pub config_options: Vec<ConfigOption>,
    /// The result that opened it, unaltered.
    pub raw: Value,
}

impl SessionDetails {
    /// The model in use, wherever the agent reports it.
    pub fn model(&self) -> Option<&str> {
        let setting = self.option("model").map(|option| &option.setting).or(self.models.as_ref());
        setting?.current.as_str()
    }

    /// The mode in use, wherever the agent reports it.
    pub fn mode(&self) -> Option<&str> {
        let setting = self.option("mode").map(|option| &option.setting).or(self.modes.as_ref());
        setting?.current.as_str()
    }

    /// The first config option of a `category`: `mode`, `model` or `thought_level`.
    pub fn option(&self, category: &str) -> Option<&ConfigOption> {
        self.config_options.iter().find(|option| option.category.as_deref() == Some(category))
    }

    pub(super) fn read(id: SessionId, raw: Value) -> Self {
        let (modes, models) = (&raw["modes"], &raw["models"]);
        Self {
            id,
            modes: Setting::read(&modes["currentModeId"], &modes["availableModes"], "id"),
            models: Setting::read(&models["currentModelId"], &models["availableModels"], "modelId"),
            config_options: items(&raw["configOptions"]).filter_map(ConfigOption::read).collect(),
            raw,
        }
    }

    /// Takes in what an update or a result says has changed.
    pub(super) fn revise(&mut self, json: &Value) {
        if let Some(options) = json.get("configOptions") {
            self.config_options = items(options).filter_map(ConfigOption::read).collect();
        }
        // An agent may have a setting in both places, and report a change in only one.
        for (setting, key, category) in [
            (&mut self.modes, "currentModeId", "mode"),
            (&mut self.models, "currentModelId", "model"),
        ] {
            let mut options = self.config_options.iter_mut();
            let option = options.find(|option| option.category.as_deref() == Some(category));
            let option = option.map(|option| &mut option.setting);
            let listed = json.get("configOptions").and(option.as_ref()).map(|it| &it.current);
            if let Some(current) = json.get(key).or(listed).cloned() {
                setting.iter_mut().chain(option).for_each(|it| it.current = current.clone());
            }
        }
    }
}

/// A value, and what it could be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// The id of a choice or, for a switch, a boolean.
    pub current: Value,
    /// The ids of the choices.
    pub available: Vec<String>,
}

impl Setting {
    fn read(current: &Value, choices: &Value, key: &str) -> Option<Self> {
        // A choice may be a group of choices.
        let choices = items(choices).flat_map(|it| [it].into_iter().chain(items(&it["options"])));
        let available = choices.filter_map(|choice| text(&choice[key])).collect();
        (!current.is_null()).then(|| Self { current: current.clone(), available })
    }
}

/// A setting of the agent's own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigOption {
    /// What [`set_config_option`](super::Connection::set_config_option) takes.
    pub id: String,
    /// What it is about, such as `model`.
    pub category: Option<String>,
    /// Its value and its choices.
    pub setting: Setting,
}

impl ConfigOption {
    fn read(json: &Value) -> Option<Self> {
        let setting = Setting::read(&json["currentValue"], &json["options"], "value")?;
        Some(Self { id: text(&json["id"])?, category: text(&json["category"]), setting })
    }
}

/// A session that the agent has stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionSummary {
    /// Which session.
    pub id: SessionId,
    /// Its working directory.
    pub cwd: String,
    /// Its title.
    pub title: Option<String>,
    /// When it last changed, in ISO 8601.
    pub updated_at: Option<String>,
}

impl SessionSummary {
    pub(super) fn read(json: &Value) -> Option<Self> {
        Some(Self {
            id: SessionId::read(json)?,
            cwd: text(&json["cwd"]).unwrap_or_default(),
            title: text(&json["title"]),
            updated_at: text(&json["updatedAt"]),
        })
    }
}
