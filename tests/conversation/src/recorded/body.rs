//! One recorded response: its events, and its bytes as a streaming request would get them.

use std::{fs, path::Path};

use mock_gemini::{Protocol, Reply};
use serde_json::{Deserializer, Value};

use super::{interaction, number};

#[derive(Clone)]
pub struct Body {
    pub file: String,
    pub events: Vec<Value>,
    status: u16,
    wire: Vec<u8>,
}

impl Body {
    /// Without a recorded `status`, an error body's own code stands for it.
    pub fn read(path: &Path, status: Option<u64>) -> Self {
        let file = path.display().to_string();
        let raw = fs::read_to_string(path).unwrap_or_else(|error| panic!("{file}: {error}"));
        let events = events(&raw).unwrap_or_else(|error| panic!("{file}: {error}"));
        let first = events.first().unwrap_or_else(|| panic!("{file} is empty"));
        let status = status.or(first.get("error").map(|error| number(&error["code"])));
        let status = status.unwrap_or(200).try_into().unwrap();
        let wire = if status != 200 || raw.starts_with("data:") || raw.starts_with("event:") {
            raw
        } else {
            let unary = first.get("steps").map(|_| interaction::as_events(first));
            unary
                .as_ref()
                .unwrap_or(&events)
                .iter()
                .map(|event| format!("data: {event}\r\n\r\n"))
                .collect()
        };
        Self { file, events, status, wire: wire.into() }
    }

    pub fn is_interaction(&self) -> bool {
        self.starts_with_any(&["event_type", "steps"])
    }

    pub fn protocol(&self) -> Protocol {
        if self.is_interaction() { Protocol::Interactions } else { Protocol::GenerateContent }
    }

    pub fn is_generate_content(&self) -> bool {
        self.starts_with_any(&["candidates", "promptFeedback", "error"])
    }

    pub fn reply(&self) -> Reply {
        Reply::status(self.status, "text/event-stream", self.wire.clone())
    }

    fn starts_with_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.events[0].get(key).is_some())
    }
}

/// With the framing taken off, every format is a run of JSON values.
fn events(raw: &str) -> serde_json::Result<Vec<Value>> {
    let lines = raw.lines().filter(|line| !line.starts_with("event:") && *line != "data: [DONE]");
    let json: String = lines.map(|line| line.strip_prefix("data:").unwrap_or(line)).collect();
    Deserializer::from_str(&json).into_iter().collect()
}
