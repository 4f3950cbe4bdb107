//! Helpers that know nothing of conversations.

pub(crate) mod build;
pub(crate) mod calendar;
pub(crate) mod gather;
pub mod json;
pub(crate) mod sync;
