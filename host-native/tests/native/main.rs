//! The library and the real `turnkeep` program, against the mock server on a loopback port.

#[cfg(unix)]
mod acp;
#[cfg(unix)]
mod agent_file;
#[cfg(unix)]
mod agent_secrets;
#[cfg(unix)]
mod approval;
mod attachments;
mod chat;
mod cluster;
#[cfg(unix)]
mod coding_agents;
#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod completions;
#[cfg(unix)]
mod consent;
#[cfg(unix)]
mod editing;
mod environment;
mod examples;
mod file_store;
#[cfg(unix)]
mod gate;
#[cfg(unix)]
mod gemini_cli;
#[cfg(unix)]
mod guides;
mod judge;
#[cfg(unix)]
mod kills;
mod library;
mod live;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod postgres;
#[cfg(unix)]
mod prompt;
#[cfg(unix)]
mod providers;
#[cfg(unix)]
mod questions;
mod remembered;
mod run;
#[cfg(unix)]
mod screen;
mod scripting;
#[cfg(unix)]
mod serve;
mod sessions;
#[cfg(unix)]
mod slash_commands;
mod store;
#[cfg(unix)]
mod survival;
#[cfg(unix)]
mod terminal;
mod world;
