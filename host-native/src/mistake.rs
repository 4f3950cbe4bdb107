//! The errors for what a user gave our programs.

use std::fmt::Display;

use crate::{Error, ErrorKind};

/// A mistake in the command or its configuration.
pub fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message.into())
}

/// The error for a file or stream that cannot be used.
pub fn invalid(source: impl Display, problem: impl Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("{source}: {problem}"))
}
