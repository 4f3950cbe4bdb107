//! What decides whether a call runs: tools, rules, hooks, flows and decisions.

pub(crate) mod decisions;
pub mod flow;
pub(crate) mod hooks;
pub(crate) mod policy;
pub(crate) mod state;
pub(crate) mod tools;
