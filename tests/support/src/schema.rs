//! Checks ACP traffic against the official version 1 schema.

use std::{collections::HashMap, fs};

use serde_json::{Value, json};

use crate::Peers;

/// Who sent a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Client,
    Agent,
}

/// The schema's root accepts any method as an extension, so each message is checked against the
/// definition for its own method.
pub struct Schema {
    definitions: Value,
    /// The name of a definition, by sender, method and whether it is a response.
    bodies: Vec<((Side, String, bool), String)>,
}

impl Schema {
    pub fn load(peers: &Peers) -> Self {
        let text = fs::read(peers.file("acp-schema/schema/v1/schema.json")).unwrap();
        let root: Value = serde_json::from_slice(&text).unwrap();
        let mut bodies = Vec::new();
        for (name, definition) in root["$defs"].as_object().unwrap() {
            let Some(method) = definition["x-method"].as_str() else { continue };
            let is_response = name.ends_with("Response");
            // `x-side` names who handles the method.
            let senders: &[Side] = match (definition["x-side"].as_str().unwrap(), is_response) {
                ("agent", true) | ("client", false) => &[Side::Agent],
                ("agent", false) | ("client", true) => &[Side::Client],
                _ => &[Side::Agent, Side::Client],
            };
            bodies.extend(
                senders.iter().map(|&side| ((side, method.into(), is_response), name.clone())),
            );
        }
        Self { definitions: root["$defs"].clone(), bodies }
    }

    /// Lists the faults in the messages that `side` sent. `received` is needed to tell which method
    /// a response belongs to.
    pub fn violations(&self, side: Side, sent: &[Value], received: &[Value]) -> Vec<String> {
        let asked: HashMap<String, &str> = received
            .iter()
            .filter_map(|message| {
                Some((message.get("id")?.to_string(), message["method"].as_str()?))
            })
            .collect();
        let check =
            |message| Some(format!("{}\n  in {message}", self.check(side, message, &asked).err()?));
        sent.iter().filter_map(check).collect()
    }

    /// Fails the test unless `side` sent something, and all of it is valid.
    pub fn assert_valid(&self, side: Side, sent: &[Value], received: &[Value]) {
        assert!(!sent.is_empty(), "there is nothing to check");
        let violations = self.violations(side, sent, received);
        assert!(violations.is_empty(), "{}", violations.join("\n"));
    }

    fn check(
        &self,
        side: Side,
        message: &Value,
        asked: &HashMap<String, &str>,
    ) -> Result<(), String> {
        if message["jsonrpc"] != "2.0" {
            return Err("it is not JSON-RPC 2.0".into());
        }
        let (body, name) = if let Some(method) = message["method"].as_str() {
            (&message["params"], self.body(side, method, false)?)
        } else {
            let method = asked.get(&message["id"].to_string()).ok_or("it answers no request")?;
            match message.get("error") {
                Some(error) => (error, "Error"),
                None => (&message["result"], self.body(side, method, true)?),
            }
        };
        let schema = json!({"$ref": format!("#/$defs/{name}"), "$defs": self.definitions});
        let validator = jsonschema::validator_for(&schema).unwrap();
        validator.validate(body).map_err(|error| format!("{}: {error}", error.instance_path()))
    }

    fn body(&self, side: Side, method: &str, is_response: bool) -> Result<&str, String> {
        let key = (side, method.to_owned(), is_response);
        let found = self.bodies.iter().find(|(known, _)| *known == key);
        found
            .map(|(_, name)| name.as_str())
            .ok_or(format!("the {side:?} has no `{method}` to send"))
    }
}
