//! What the `turnkeep` crate's backends need from core. Not part of the public API.

pub use crate::{
    sync::Callback,
    tools::hooks::{observe, screen},
};
