//! ACP in both roles, the Gemini CLI and MCP, through the public API only.
//!
//! The tests against real peers need Node and `npm ci --ignore-scripts` in `tests/peers`. They run
//! when `TURNKEEP_PEERS` is that folder's absolute path, and say `SKIPPED` when it is not set.
#![cfg(test)]

#[cfg(unix)]
mod adapter;
mod client;
#[cfg(unix)]
mod gemini_cli;
mod mcp;
#[cfg(unix)]
mod process;
mod server;
mod support;
