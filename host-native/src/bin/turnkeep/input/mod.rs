//! What the user gives us: files, piped input and typed lines.

pub mod attachment;
mod completion;
pub mod editor;
pub mod lines;
#[cfg_attr(not(unix), path = "no_terminal.rs")]
pub mod terminal;
pub mod text;
pub mod words;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use turnkeep::internal::invalid;
use turnkeep::{Result, internal::AgentFile};

use crate::main_thread::blocking;

/// What messages call standard input.
pub const STDIN: &str = "standard input";

/// Far above any message or history, so that only endless input meets it.
const MAX_BYTES: u64 = 1 << 30;

pub async fn read_file(path: &Path) -> Result<Vec<u8>> {
    let owned = path.to_owned();
    let bytes = blocking(|| read_to_end(File::open(owned)?)).await;
    bytes.map_err(|error| invalid(path.display(), error))
}

pub async fn read_json(path: &Path) -> Result<serde_json::Value> {
    let text = text::decode(&read_file(path).await?).map_err(|why| invalid(path.display(), why))?;
    let not_json = |error| invalid(path.display(), format!("it is not JSON: {error}"));
    serde_json::from_str(&text).map_err(not_json)
}

pub async fn read_agent_file(path: &Path) -> Result<AgentFile> {
    AgentFile::parse(path, &read_file(path).await?)
}

pub async fn read_stdin() -> Result<Vec<u8>> {
    blocking(|| read_to_end(io::stdin())).await.map_err(|error| invalid(STDIN, error))
}

fn read_to_end(source: impl Read) -> io::Result<Vec<u8>> {
    let (mut source, mut bytes) = (source.take(MAX_BYTES), Vec::new());
    source.read_to_end(&mut bytes)?;
    if source.limit() == 0 {
        Err(io::Error::other("it is too large, at 1 GiB or more"))
    } else {
        Ok(bytes)
    }
}
