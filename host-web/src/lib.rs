//! The wasm binding beneath the `turnkeep` npm package. It is private to the TypeScript in `ts/`.
//!
//! The binding's own values cross by serde-wasm-bindgen. The application's, and the steps and
//! transcripts that hold them, cross as JSON text, which is the form that the log keeps. The
//! TypeScript side wraps the application's functions, so what arrives here has the declared type,
//! whatever the application returned or threw.
//!
//! Core wants everything to be `Send`. There is only one thread here, so JavaScript values are
//! kept in a `SendWrapper`.
//!
//! Imports in the namespace `host` are those of `ts/wasm/host.ts`.

#[cfg(target_family = "wasm")]
mod allocator;
mod callback;
mod chat;
mod config;
mod console;
#[cfg(feature = "full")]
mod decisions;
mod http;
mod js;
#[cfg(feature = "full")]
mod judge;
mod runtime;
mod salvage;
mod state;
mod steps;
mod store;
mod tools;
mod view;
