//! The turn loop over any model: its requests, retries, compaction and repair.

mod body;
pub(crate) mod compaction;
pub(crate) mod endpoint;
pub(crate) mod exchange;
pub(crate) mod failure;
pub(crate) mod fault;
pub(crate) mod inquiry;
pub(crate) mod judge;
pub(crate) mod leak;
mod logprobs;
pub(crate) mod model_call;
pub(crate) mod provider;
pub(crate) mod recovery;
pub(crate) mod repair;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod resume;
pub(crate) mod retry;
pub(crate) mod screen;
pub(crate) mod settings;
pub(crate) mod sources;
pub(crate) mod sse;
pub(crate) mod streaming;
pub(crate) mod turn_loop;
mod window;
pub(crate) mod wire;
