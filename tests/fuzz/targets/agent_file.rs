//! Any bytes, as TOML and as JSON, give a checked agent or an error that names the file.
#![no_main]

use std::path::Path;

/// No crate can depend on a program, so its reader of agent files is compiled here. That also lets
/// the modules below stand in for the ones that it calls.
#[allow(dead_code)]
#[path = "../../../host-native/src/bin/turnkeep"]
mod program {
    pub mod agent_file;
    pub mod exit;
    pub mod input {
        pub mod text;
    }
}

use program::{agent_file::AgentFile, exit};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for name in ["/agent.toml", "/agent.json"] {
        if let Err(error) = AgentFile::parse(Path::new(name), input) {
            assert!(error.message().starts_with(name), "{error}");
        }
    }
});

/// Stands in for the program's module, so that no input makes it look at the disk.
mod command {
    use std::path::{Path, PathBuf};

    use turnkeep::{Result, Tool};
    use turnkeep_core::spec::ToolSpec;

    pub fn tool(name: &str, spec: &ToolSpec, _: &Path, _: Option<&Path>) -> Result<Tool> {
        spec.tool(name, |args, _| async { Ok(args) })
    }

    pub fn find(program: &str, _: &Path) -> Result<PathBuf, String> {
        if program.is_empty() { Err("there is no such program".into()) } else { Ok(program.into()) }
    }
}

/// Likewise.
mod input {
    use std::{fmt::Display, path::Path};

    use turnkeep::{Error, Result};

    pub(crate) use crate::program::input::text;

    pub async fn read_file(_: &Path) -> Result<Vec<u8>> {
        unreachable!("the target has the bytes")
    }

    pub fn invalid(source: impl Display, problem: impl Display) -> Error {
        crate::exit::usage(format!("{source}: {problem}"))
    }
}
