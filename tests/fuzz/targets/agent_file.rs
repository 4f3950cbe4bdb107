//! Any bytes, as TOML and as JSON, give a checked agent or an error that names the file.
//!
//! The check looks for the programs that a file names, but starts none.
#![no_main]

use std::path::Path;

use turnkeep::internal::AgentFile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for name in ["/agent.toml", "/agent.json"] {
        if let Err(error) = AgentFile::parse(Path::new(name), input) {
            assert!(error.message().starts_with(name), "{error}");
        }
    }
});
