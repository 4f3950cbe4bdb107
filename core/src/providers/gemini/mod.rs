//! Google's APIs: the Gemini API and Vertex AI.

pub(crate) mod classify;
pub(crate) mod generate_content;
pub(crate) mod interactions;
pub(crate) mod stop;
