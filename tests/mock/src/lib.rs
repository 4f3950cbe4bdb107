//! A strict, scriptable stand-in for the Gemini API, chat completions and Anthropic's Messages.
//!
//! Every request is checked against the service's rules before a scripted [`Reply`] is used, so
//! each test that talks to a [`Mock`] also tests the requests it makes. The mock shares no code
//! with the client, which keeps that check independent.
//!
//! ```
//! use mock_gemini::{Mock, Reply};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let mock = Mock::new();
//! mock.push(Reply::text("Hi"));
//!
//! let path = "/v1beta/models/gemini-helium:streamGenerateContent?alt=sse";
//! let body = r#"{"contents":[{"role":"user","parts":[{"text":"Hello"}]}]}"#;
//! let (status, _chunks) = mock.respond(path, &[("x-goog-api-key", "key")], body).await;
//!
//! assert_eq!(status, 200);
//! assert!(mock.violations().is_empty());
//! # }
//! ```
//!
//! [`Mock::serve`] puts the same engine on a loopback port.

mod answers;
mod beats;
mod chat_completions;
mod contents;
mod control;
mod interactions;
mod json;
mod ledger;
mod messages;
mod mock;
mod models;
mod playback;
mod protocol;
mod refusal;
mod render;
mod reply;
mod request;
mod rules;
mod script;
mod server;
mod settings;
mod socket;
mod state;
#[cfg(test)]
mod tests;

pub use mock::Mock;
pub use playback::Chunks;
pub use protocol::Protocol;
pub use reply::{AUTO, Reply, StreamReply};
pub use request::Request;
pub use server::Server;
pub use settings::Settings;
