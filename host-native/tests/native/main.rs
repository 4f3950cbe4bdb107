//! The library and the real `turnkeep` program, against the mock server on a loopback port.

mod attachments;
mod chat;
mod environment;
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
