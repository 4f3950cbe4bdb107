//! Keeps credentials out of what a child says, which ends up in errors and so in saved history.

use std::{env, process::Command};

use serde_json::Value;
use tokio::sync::watch;

/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 8;

/// The credentials that a child may know. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(watch::Sender<Vec<String>>);

impl Secrets {
    /// Those in our environment and in that of `command`.
    pub fn of(command: &Command) -> Self {
        let given =
            command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let secrets = Self::default();
        for (name, value) in env::vars_os().chain(given) {
            let name = name.to_string_lossy().to_uppercase();
            if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word)) {
                secrets.add(&value.to_string_lossy());
            }
        }
        secrets
    }

    pub fn add(&self, secret: &str) {
        let secret = secret.trim().to_owned();
        self.0.send_modify(|known| {
            if secret.len() >= SHORTEST && !known.contains(&secret) {
                // Longest first, since one may contain another.
                known.insert(known.partition_point(|other| other.len() > secret.len()), secret);
            }
        });
    }

    pub fn hide(&self, text: String) -> String {
        self.0.borrow().iter().fold(text, |text, secret| text.replace(secret, "<hidden>"))
    }

    pub fn hide_in(&self, json: Value) -> Value {
        match json {
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, it)| (self.hide(key), self.hide_in(it))).collect()
            }
            other => other,
        }
    }
}
