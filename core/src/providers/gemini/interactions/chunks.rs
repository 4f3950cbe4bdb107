//! Joins the deltas that a file comes in. Nothing numbers them, so neighbours of one type belong
//! together, unless one begins as a file does.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use serde_json::Value;

use super::type_of;
use crate::{
    model::{fault::Fault, wire::remove},
    types::attachment,
    util::json::{self, Object},
};

const DATA: &str = "data";

#[derive(Default)]
pub(super) struct Chunks {
    /// The block's other fields, which any chunk may bring.
    fields: Object,
    data: Vec<String>,
}

impl Chunks {
    pub fn can_begin_with(block: &Object) -> bool {
        matches!(type_of(block), "image" | "audio" | "video" | "document")
            && !block.contains_key("uri")
    }

    pub fn goes_on_with(&self, block: &Object) -> bool {
        let types = block.get("mime_type").zip(self.fields.get("mime_type"));
        let data = block.get(DATA).and_then(Value::as_str).unwrap_or_default();
        Self::can_begin_with(block)
            && type_of(block) == type_of(&self.fields)
            && types.is_none_or(|(new, old)| new == old)
            && (self.data.is_empty() || !attachment::has_signature(data))
    }

    pub fn add(&mut self, mut block: Object) {
        if let Value::String(data) = remove(&mut block, DATA) {
            self.data.push(data);
        }
        json::merge(&mut self.fields, &block);
    }

    /// The one block that they add up to.
    pub fn join(mut self) -> Result<Object, Fault> {
        if self.data.len() > 1 {
            // Each chunk may be padded, or the text of one encoding may be cut anywhere.
            let mut bytes = Vec::new();
            for run in self.data.concat().split('=') {
                let decoded = STANDARD_NO_PAD.decode(run);
                bytes.extend(decoded.map_err(|_| Fault::unreadable("its media is not base64"))?);
            }
            self.data = vec![STANDARD.encode(bytes)];
        }
        if let Some(data) = self.data.pop() {
            self.fields.insert(DATA.into(), data.into());
        }
        Ok(self.fields)
    }
}
