//! All that a vendor decides.

pub(crate) mod gemini;
