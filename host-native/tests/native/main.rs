//! The library and the real `turnkeep` program, against the mock server on a loopback port.

#[cfg(unix)]
mod agent_file;
#[cfg(unix)]
mod approval;
mod attachments;
mod chat;
#[cfg(unix)]
mod commands;
mod environment;
mod examples;
mod library;
mod live;
mod run;
mod sessions;
mod store;
#[cfg(unix)]
mod survival;
#[cfg(unix)]
mod terminal;
mod world;
