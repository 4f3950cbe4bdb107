//! The signatures, call ids and tokens that the mock has issued, and so accepts in a request.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use memchr::memmem;
use serde_json::{Deserializer, Value};

use crate::json::Proto;
use crate::{Protocol, Request};

#[derive(Default)]
pub(crate) struct Ledger {
    pub signatures: HashSet<String>,
    /// Signatures that were issued and are now refused.
    pub rejected: HashSet<String>,
    /// Each call id, with the id of the call before it in the same reply.
    pub calls: HashMap<String, Option<String>>,
    /// Each continuation token, with the request that it continues.
    pub continuations: HashMap<String, Arc<Request>>,
    /// The call ids of chat completions and Messages. Those above are Gemini's.
    pub other_calls: HashMap<String, Protocol>,
    /// The signatures of chat completions and Messages, rejected ones included.
    pub thoughts: HashMap<String, Thought>,
    /// Whether a reply has ended with `pause_turn`, and so may be sent back as the last message.
    pub has_paused: bool,
    minted: u64,
}

pub(crate) struct Thought {
    /// The request that it answered.
    pub request: Arc<Request>,
    /// On Messages, the thinking that was signed.
    pub text: String,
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
        if !request.protocol.is_gemini() {
            return self.record_other(request, body);
        }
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

    fn record_other(&mut self, request: &Arc<Request>, body: &[u8]) {
        let body = String::from_utf8_lossy(body);
        let lines = body.lines().filter_map(|line| line.strip_prefix("data:"));
        let mut text = String::new();
        for event in lines.filter_map(|line| line.parse::<Value>().ok()) {
            let (block, delta) = (&event["content_block"], &event["delta"]);
            let chunk = &event["choices"][0]["delta"];
            if block.is_object() {
                text = block.text("thinking").into();
            }
            text += delta.text("thinking");
            self.has_paused |= delta["stop_reason"] == "pause_turn";
            let signatures = [block_signature(block), delta["signature"].as_str()];
            let signatures = signatures.into_iter().flatten().chain(chat_signatures(chunk));
            for signature in signatures.filter(|signature| !signature.is_empty()) {
                let thought = Thought { request: request.clone(), text: text.clone() };
                self.thoughts.insert(signature.into(), thought);
            }
            let calls = chunk.list("tool_calls").iter().chain([block]);
            for id in calls.filter_map(|call| call["id"].as_str()) {
                self.other_calls.insert(id.into(), request.protocol);
            }
        }
    }

    /// The thought that this protocol gave `signature` to.
    pub fn thought(&self, signature: &str, protocol: Protocol) -> Option<&Thought> {
        self.thoughts.get(signature).filter(|thought| thought.request.protocol == protocol)
    }

    pub fn reject_signatures(&mut self) {
        self.rejected.extend(self.signatures.drain().chain(self.thoughts.keys().cloned()));
    }
}

/// The signature of a thinking block of Messages. A redacted block's data serves as one.
pub(crate) fn block_signature(block: &Value) -> Option<&str> {
    match block.text("type") {
        "thinking" => Some(block.text("signature")),
        "redacted_thinking" => Some(block.text("data")),
        _ => None,
    }
}

/// The signatures in a message or a delta of chat completions.
pub(crate) fn chat_signatures(message: &Value) -> impl Iterator<Item = &str> {
    let details = message.list("reasoning_details").iter();
    let details = details.flat_map(|detail| [&detail["signature"], &detail["data"]]);
    let calls = message.list("tool_calls").iter();
    let calls = calls.map(|call| &call["extra_content"]["google"]["thought_signature"]);
    details.chain(calls).filter_map(Value::as_str).filter(|signature| !signature.is_empty())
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
