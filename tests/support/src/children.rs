//! Shell scripts as child processes, and ways to tell that they have ended.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use tokio::{io::AsyncReadExt, net::unix::pipe};

use crate::{Scripted, soon};

/// A script body that connects its stdin and stdout to [`Script::agent`].
pub const RELAY: &str = r#"cat "${0%/*}/output" & exec cat > "${0%/*}/input""#;

/// A shell script named `gemini`, in a folder of its own.
pub struct Script(TempDir);

impl Script {
    pub fn new(body: &str) -> Self {
        let script = Self(tempfile::tempdir().unwrap());
        let body = format!("echo $$ >\"${{0%/*}}/pid\"\n{body}");
        // A child writes the file. If we did, another test's fork could inherit it while it is
        // open, and running it would fail with "text file busy".
        let write =
            r#"printf '#!/bin/sh\n%s\n' "$1" > gemini && chmod +x gemini && mkfifo input output"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", write, "sh", &body]).current_dir(script.folder());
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

    /// The process id of the script's latest run.
    pub fn pid(&self) -> u32 {
        self.read("pid").parse().unwrap()
    }

    /// Lets the test play the agent behind a script that runs [`RELAY`].
    pub fn agent(&self) -> Scripted {
        let open = |name| File::options().read(true).write(true).open(self.folder().join(name));
        Scripted::new(
            pipe::Receiver::from_file(open("input").unwrap()).unwrap(),
            pipe::Sender::from_file(open("output").unwrap()).unwrap(),
        )
    }
}

/// A named pipe, `lifeline`, that a script writes to when it starts and its processes hold open
/// until they end.
pub struct Lifeline(pipe::Receiver);

impl Lifeline {
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let path = folder.as_ref().join("lifeline");
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        Self(pipe::OpenOptions::new().open_receiver(path).unwrap())
    }

    /// Waits for the script's first byte.
    pub async fn started(&mut self) {
        soon(self.0.read_u8()).await.unwrap();
    }

    /// Waits until no process holds the pipe open.
    pub async fn ended(mut self) {
        soon(self.0.read_to_end(&mut Vec::new())).await.unwrap();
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

/// Waits until the process group `group` is empty.
pub async fn until_gone(group: u32) {
    soon(async { while !members(group).await.is_empty() {} }).await;
}
