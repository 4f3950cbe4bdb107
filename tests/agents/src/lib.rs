//! ACP in both roles, the Gemini CLI and MCP, through the public API only.
//!
//! The tests against real peers need Node and `npm ci --ignore-scripts` in `tests/peers`. They are
//! ignored by default. To run them, set `TURNKEEP_PEERS` to that folder's absolute path and pass
//! `--include-ignored`.
#![cfg(test)]

#[cfg(unix)]
mod adapter;
mod client;
#[cfg(unix)]
mod clock;
#[cfg(unix)]
mod gemini_cli;
mod mcp;
#[cfg(unix)]
mod process;
mod server;
