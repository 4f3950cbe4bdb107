//! All that a vendor decides.

mod anthropic;
mod chat_completions;
pub(crate) mod choice;
pub(crate) mod gemini;
mod shared;
