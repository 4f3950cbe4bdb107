//! Finds the real programs.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    thread,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::soon;

/// The packages installed in `tests/peers`.
pub struct Peers(PathBuf);

impl Peers {
    /// `None`, after saying that the running test is skipped, where `TURNKEEP_PEERS` is not set.
    pub fn find() -> Option<Self> {
        let Some(root) = env::var_os("TURNKEEP_PEERS").filter(|root| !root.is_empty()) else {
            let test = thread::current().name().unwrap_or("a test").to_owned();
            // Not `eprintln!`, which the harness hides for a test that passes.
            let _ = writeln!(io::stderr(), "SKIPPED {test}, because TURNKEEP_PEERS is not set");
            return None;
        };
        Some(Self(PathBuf::from(root).join("node_modules")))
    }

    /// A file under `node_modules`, such as `acpx/dist/cli.js`.
    pub fn file(&self, path: &str) -> PathBuf {
        let file = self.0.join(path);
        assert!(file.exists(), "{} is missing; run `npm ci --ignore-scripts`", file.display());
        file
    }

    /// Our own MCP server, `mcp/server.mjs`, over HTTP, and its URL.
    pub async fn lab_on_http(&self) -> (Child, String) {
        let mut node = Command::new("node");
        node.arg(self.file("../../agents/src/mcp/server.mjs")).arg("http");
        let mut node = node.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
        (node, soon(lines.next_line()).await.unwrap().unwrap())
    }
}
