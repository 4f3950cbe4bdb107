//! What the mock has handed out, and so may be handed back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use memchr::memmem;
use serde_json::{Deserializer, Value};

use crate::Request;

#[derive(Default)]
pub(crate) struct Ledger {
    pub signatures: HashSet<String>,
    /// Signatures that were good once.
    pub rejected: HashSet<String>,
    /// Each call id, with the id of the call before it in the same reply.
    pub calls: HashMap<String, Option<String>>,
    /// Each continuation token, with the request that it continues.
    pub continuations: HashMap<String, Arc<Request>>,
    minted: u64,
}

impl Ledger {
    /// A name that is new to this mock, and to a history that another mock helped to write.
    pub fn mint(&mut self, request: &Request, spell: impl Fn(u64) -> String) -> String {
        loop {
            self.minted += 1;
            let name = spell(self.minted);
            if memmem::find(&request.body, name.as_bytes()).is_none() {
                return name;
            }
        }
    }

    /// Notes everything in a reply's body. It reads bytes, so that raw and broken streams count.
    pub fn record(&mut self, request: &Arc<Request>, body: &[u8]) {
        // An empty signature is a placeholder.
        let string = |value: &Value| value.as_str().filter(|s| !s.is_empty()).map(String::from);
        let [signature, token, call] = match request.is_interaction() {
            true => ["signature", "continuation_token", "step"],
            false => ["thoughtSignature", "continuationToken", "functionCall"],
        };
        self.signatures.extend(values(body, signature).iter().filter_map(string));
        for token in values(body, token).iter().filter_map(string) {
            self.continuations.insert(token, request.clone());
        }
        let mut previous = None;
        for id in values(body, call).iter().filter_map(|call| string(&call["id"])) {
            self.calls.insert(id.clone(), previous.replace(id));
        }
    }
}

/// Every JSON value that follows `"key":`.
fn values(body: &[u8], key: &str) -> Vec<Value> {
    let key = format!("\"{key}\"");
    let value_at = |start: usize| {
        let rest = body[start + key.len()..].trim_ascii_start().strip_prefix(b":")?;
        Deserializer::from_slice(rest).into_iter().next()?.ok()
    };
    memmem::find_iter(body, &key).filter_map(value_at).collect()
}
