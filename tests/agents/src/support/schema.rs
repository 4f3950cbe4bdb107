//! Checks ACP traffic against the official version 1 schema.

use std::{collections::HashMap, fs};

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value;

use super::Peers;

const LOCATION: &str = "urn:acp-v1";

/// Who sent a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Client,
    Agent,
}

/// The schema's root accepts any method as an extension, so each message is checked against the
/// definition for its own method.
pub struct Schema {
    schemas: Schemas,
    /// By sender, method and whether it is a response.
    bodies: Vec<((Side, String, bool), SchemaIndex)>,
    error: SchemaIndex,
}

impl Schema {
    pub fn load(peers: &Peers) -> Self {
        let text = fs::read(peers.file("acp-schema/schema/v1/schema.json")).unwrap();
        let root: Value = serde_json::from_slice(&text).unwrap();
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.add_resource(LOCATION, root.clone()).unwrap();
        let mut compile = |name: &str| {
            compiler.compile(&format!("{LOCATION}#/$defs/{name}"), &mut schemas).unwrap()
        };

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
            let index = compile(name);
            bodies.extend(senders.iter().map(|&side| ((side, method.into(), is_response), index)));
        }
        let error = compile("Error");
        Self { schemas, bodies, error }
    }

    /// What is wrong with the messages that `side` `sent`. Those that it `received` tell which
    /// method a response belongs to.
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
        let (body, index) = if let Some(method) = message["method"].as_str() {
            (&message["params"], self.body(side, method, false)?)
        } else {
            let method = asked.get(&message["id"].to_string()).ok_or("it answers no request")?;
            match message.get("error") {
                Some(error) => (error, self.error),
                None => (&message["result"], self.body(side, method, true)?),
            }
        };
        self.schemas.validate(body, index).map_err(|error| format!("{error:#}"))
    }

    fn body(&self, side: Side, method: &str, is_response: bool) -> Result<SchemaIndex, String> {
        let key = (side, method.to_owned(), is_response);
        let found = self.bodies.iter().find(|(known, _)| *known == key);
        found.map(|(_, index)| *index).ok_or(format!("the {side:?} has no `{method}` to send"))
    }
}
