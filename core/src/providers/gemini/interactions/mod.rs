//! The Interactions codec, stateless: the history is a list of steps, and events build them.
//!
//! A step becomes parts of the reply like this:
//!
//! - Each block of a `model_output` or a `thought` is a part, whose provider data is the block's
//!   other fields. An empty part after them keeps the step's own, such as a signature.
//! - A `function_call` is a call, whose provider data is its other fields, the id included.
//! - Any other step is provider data alone, and so is a block that has no neutral form.
//!
//! Provider data that has a `type` belongs to a step, and any other to a block.

mod block;
mod chunks;
mod citations;
mod request;
mod response;
mod step;

pub(super) use self::{
    block::{encode_media as media, encode_text as text, step},
    request::{head, round},
    response::Steps,
};
use crate::util::json::Object;

const TYPE: &str = "type";
const OUTPUT: &str = "model_output";
const THOUGHT: &str = "thought";
const CALL: &str = "function_call";
const SIGNATURE: &str = "signature";

/// The type of a step, a delta or a block.
fn type_of(object: &Object) -> &str {
    object.get(TYPE).and_then(|kind| kind.as_str()).unwrap_or_default()
}
