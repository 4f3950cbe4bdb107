//! Finds the real agents, clients and MCP servers that the tests run against.

use std::{env, ffi::OsStr, path::PathBuf, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::soon;

/// The packages installed in `tests/peers`.
pub struct Peers(PathBuf);

impl Peers {
    /// A test that calls this is marked `#[ignore = "needs TURNKEEP_PEERS"]`.
    pub fn find() -> Self {
        let root = env::var_os("TURNKEEP_PEERS").expect("set TURNKEEP_PEERS to tests/peers");
        Self(PathBuf::from(root).join("node_modules"))
    }

    /// A file under `node_modules`, such as `acpx/dist/cli.js`.
    pub fn file(&self, path: &str) -> PathBuf {
        let file = self.0.join(path);
        assert!(file.exists(), "{} is missing; run `npm ci --ignore-scripts`", file.display());
        file
    }

    /// Starts the test MCP server, `tests/agents/src/mcp/server.mjs`, over HTTP, and gives its URL.
    pub async fn lab_on_http(&self) -> (Child, String) {
        self.on_http(self.file("../../agents/src/mcp/server.mjs"), "http").await
    }

    /// Runs a script that prints the URL at which it listens.
    pub async fn on_http(&self, script: impl AsRef<OsStr>, argument: &str) -> (Child, String) {
        let mut node = Command::new("node");
        node.arg(script).arg(argument);
        let mut node = node.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
        (node, soon(lines.next_line()).await.unwrap().unwrap())
    }
}
