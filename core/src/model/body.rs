//! The bytes of a request, whose last field lists the history and can be added to.

use bytes::Bytes;

use super::provider::{Frame, Provider};
use crate::{
    session::Sent,
    util::json::{self, Object},
};

pub(super) const CLOSING: &[u8] = b"]}";

pub(super) struct Body<'a> {
    provider: &'a dyn Provider,
    /// Without the closing brackets.
    pub bytes: Vec<u8>,
    pub last_role: String,
}

impl<'a> Body<'a> {
    /// Takes the closing brackets off a `whole` body, so that more can be added.
    pub fn new(provider: &'a dyn Provider, mut whole: Vec<u8>) -> Self {
        whole.truncate(whole.len() - CLOSING.len());
        Self { provider, bytes: whole, last_role: String::new() }
    }

    /// This opening, followed by the conversation of an earlier request.
    pub fn with_elements_of(self, sent: Sent) -> Self {
        let whole = if sent.body[..sent.start] == self.bytes {
            sent.body.into()
        } else {
            let elements = &sent.body[sent.start..];
            [&self.bytes, self.separator(), elements.strip_prefix(b",").unwrap_or(elements)]
                .concat()
        };
        Self { last_role: sent.last_role, ..Self::new(self.provider, whole) }
    }

    pub fn add(&mut self, elements: impl IntoIterator<Item = Object>) {
        elements.into_iter().for_each(|element| self.push(&element));
    }

    pub fn add_framed(&mut self, frame: Frame, text: &str) {
        self.bytes.extend_from_slice(self.separator());
        self.bytes.extend_from_slice(frame.before.as_bytes());
        json::write_text(&mut self.bytes, text);
        self.bytes.extend_from_slice(frame.after.as_bytes());
        frame.role.clone_into(&mut self.last_role);
    }

    pub fn close(mut self) -> Bytes {
        self.bytes.extend_from_slice(CLOSING);
        self.bytes.into()
    }

    fn push(&mut self, element: &Object) {
        // Among so few keys, looking is quicker than hashing.
        let role = element.iter().find(|(key, _)| *key == "role");
        let role = role.and_then(|(_, role)| role.as_str()).unwrap_or_default();
        for element in self.provider.between(&self.last_role, role).iter().chain([element]) {
            self.bytes.extend_from_slice(self.separator());
            json::write(&mut self.bytes, element);
        }
        role.clone_into(&mut self.last_role);
    }

    fn separator(&self) -> &'static [u8] {
        if self.bytes.ends_with(b"[") { b"" } else { b"," }
    }
}
