//! A session's mode, model and config options.

use serde_json::{Value, json};

use super::Connection;
use crate::acp::{Error, Result, SessionDetails, SessionId};

impl Connection {
    /// The settings of an open session.
    pub fn session(&self, id: &SessionId) -> Option<SessionDetails> {
        self.router.session(id).ok()
    }

    /// Switches to one of the session's modes.
    pub async fn set_mode(&self, id: &SessionId, mode: &str) -> Result<()> {
        let session = self.router.session(id)?;
        if let Some(option) = session.option("mode") {
            return self.set_config_option(id, &option.id, mode).await;
        }
        let offered = session.modes.map(|modes| modes.available).unwrap_or_default();
        if !offered.iter().any(|known| known == mode) {
            return Err(Error::Unsupported(format!("the mode `{mode}`; it has {offered:?}")));
        }
        let params = json!({"sessionId": id, "modeId": mode});
        self.set("session/set_mode", id, params, Some(json!({"currentModeId": mode}))).await
    }

    /// Switches the model, by the session's config option for it or else by `session/set_model`,
    /// which the Gemini CLI has. The agent judges the id: some take more than they list.
    pub async fn set_model(&self, id: &SessionId, model: &str) -> Result<()> {
        let session = self.router.session(id)?;
        if let Some(option) = session.option("model") {
            return self.set_config_option(id, &option.id, model).await;
        }
        if session.models.is_none() {
            return Err(Error::Unsupported("a choice of model; leave the model unset".into()));
        }
        let params = json!({"sessionId": id, "modelId": model});
        self.set("session/set_model", id, params, Some(json!({"currentModelId": model}))).await
    }

    /// Sets one of the session's config options to the id of a choice, or to a boolean.
    pub async fn set_config_option(
        &self,
        id: &SessionId,
        option: &str,
        value: impl Into<Value>,
    ) -> Result<()> {
        let options = self.router.session(id)?.config_options;
        let offered: Vec<_> = options.into_iter().map(|option| option.id).collect();
        if !offered.iter().any(|known| known == option) {
            return Err(Error::Unsupported(format!("the option `{option}`; it has {offered:?}")));
        }
        let mut params = json!({"sessionId": id, "configId": option, "value": value.into()});
        match params["value"] {
            Value::Bool(_) => params["type"] = "boolean".into(),
            Value::String(_) => {}
            _ => {
                return Err(Error::InvalidInput(format!("`{option}` takes a string or a boolean")));
            }
        }
        self.set("session/set_config_option", id, params, None).await
    }

    /// Sends the request, and updates our copy of the session from `change`, or else from the
    /// result.
    async fn set(
        &self,
        method: &'static str,
        id: &SessionId,
        params: Value,
        change: Option<Value>,
    ) -> Result<()> {
        let (router, id) = (self.router.clone(), id.clone());
        let changed = move |result| {
            router.revise_session(&id, &change.unwrap_or(result));
            Ok(())
        };
        self.request(method, params, changed).await
    }
}
