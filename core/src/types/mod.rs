//! The plain data that every layer passes around: steps, content and errors.

pub mod attachment;
pub(crate) mod content;
pub(crate) mod error;
pub(crate) mod excerpt;
pub(crate) mod judgement;
pub(crate) mod overrides;
pub(crate) mod report;
pub(crate) mod schema;
pub(crate) mod secrets;
pub(crate) mod step;
