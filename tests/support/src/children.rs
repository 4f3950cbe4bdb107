//! Shell scripts as child processes, and what is left of them.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use tokio::net::unix::pipe;

use crate::{Scripted, soon};

/// Passes a child's stdin and stdout on to [`Script::agent`].
pub const RELAY: &str = r#"cat "${0%/*}/output" & exec cat > "${0%/*}/input""#;

/// A program named `gemini`, in a folder of its own.
pub struct Script(TempDir);

impl Script {
    pub fn new(body: &str) -> Self {
        let script = Self(tempfile::tempdir().unwrap());
        // Another test's fork could inherit a file that we write, and make it too busy to run.
        let write =
            r#"printf '#!/bin/sh\n%s\n' "$1" > gemini && chmod +x gemini && mkfifo input output"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", write, "sh", body]).current_dir(script.folder());
        assert!(shell.status().unwrap().success());
        script
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self) -> PathBuf {
        self.folder().join("gemini")
    }

    /// What the script wrote to a file in its folder.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).unwrap().trim().into()
    }

    /// The far end of a [`RELAY`].
    pub fn agent(&self) -> Scripted {
        let open = |name| File::options().read(true).write(true).open(self.folder().join(name));
        Scripted::new(
            pipe::Receiver::from_file(open("input").unwrap()).unwrap(),
            pipe::Sender::from_file(open("output").unwrap()).unwrap(),
        )
    }
}

/// The commands of the live processes in `group`.
pub async fn members(group: u32) -> Vec<String> {
    let mut ps = tokio::process::Command::new("ps");
    let table =
        ps.args(["-A", "-o", "pgid=", "-o", "stat=", "-o", "args="]).output().await.unwrap();
    assert!(table.status.success());
    let table = String::from_utf8_lossy(&table.stdout);
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row.len() > 2 && row[0] == group.to_string() && !row[1].starts_with('Z'))
        .map(|row| row[2..].join(" "))
        .collect()
}

pub async fn until_gone(group: u32) {
    soon(async { while !members(group).await.is_empty() {} }).await;
}
