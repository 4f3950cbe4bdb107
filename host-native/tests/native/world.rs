//! The fixture of every test: a mock, an empty home, and ways to drive the program.

use std::{env, fs, path::PathBuf, process::Stdio, sync::Arc, thread};

use mock_gemini::{Mock, Reply, Request, Server};
use serde_json::Value;
use tempfile::TempDir;
pub use test_support::soon;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};
use turnkeep::{Config, FileStore};

pub const KEY: &str = "AIza-test-key-0123456789";
pub const PROGRAM: &str = env!("CARGO_BIN_EXE_turnkeep");
/// Every variable from which a provider's key is read.
#[cfg(unix)]
pub const KEY_VARIABLES: [&str; 6] = [
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_VERTEX_API_KEY",
    "GOOGLE_CLOUD_ACCESS_TOKEN",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
];

/// When dropped, it asserts that the mock saw no violation and used all its replies.
pub struct World {
    pub mock: Mock,
    pub server: Server,
    folder: TempDir,
}

impl World {
    pub async fn new() -> Self {
        let mock = Mock::new();
        mock.configure(|settings| settings.required_key = Some(KEY.into()));
        Self { server: mock.serve().await, mock, folder: TempDir::new().unwrap() }
    }

    /// A path in the program's working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes an executable shell script.
    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) {
        // A child writes the file. If we did, another test's fork could inherit it while it is
        // open, and running it would fail with "text file busy".
        let write = r#"printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", write, "sh"]).arg(self.path(name)).arg(body);
        assert!(shell.status().unwrap().success());
    }

    /// Writes `agent.toml`, whose one tool `book` has these `keys` and runs this script.
    #[cfg(unix)]
    pub fn agent(&self, keys: &str, script: &str) {
        self.script("book.sh", script);
        let tool = "[tools.book]\ndescription = 'Book'\ncommand = ['./book.sh']";
        self.write("agent.toml", format!("{tool}\n{keys}"));
    }

    /// Has the model call `book`, and then say "Done".
    pub fn will_call(&self, args: Value) {
        self.mock.push(Reply::call("book", args));
        self.mock.push(Reply::text("Done"));
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The store that the program uses.
    pub fn store(&self) -> FileStore {
        FileStore::new(self.path("home/sessions"))
    }

    /// The settings with which the library opens the program's session `name`.
    pub fn config(&self, name: &str) -> Config {
        Config::new().api_key(KEY).base_url(self.server.url()).id(name).store(self.store())
    }

    /// The whole environment of a child, so that the developer's own key cannot reach it.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("GEMINI_API_KEY", KEY.into()),
            ("GOOGLE_GEMINI_BASE_URL", self.server.url().into()),
            ("TURNKEEP_HOME", self.path("home").display().to_string()),
        ];
        variables.extend(env::var("PATH").map(|path| ("PATH", path)));
        // Windows has no sockets without it.
        variables.extend(env::var("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        variables
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(PROGRAM, args)
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        self.prepare(Command::new(program), args)
    }

    /// Runs one test of this binary as a child, for code that reads its process's environment.
    pub fn test_command(&self, test: &str) -> Command {
        let args = ["--exact", test, "--include-ignored", "--nocapture"];
        self.prepare(Command::new(env::current_exe().unwrap()), &args)
    }

    fn prepare(&self, mut command: Command, args: &[&str]) -> Command {
        command.args(args).env_clear().envs(self.variables()).current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.kill_on_drop(true);
        command
    }

    pub async fn run(&self, args: &[&str]) -> Outcome {
        self.pipe(args, "").await
    }

    pub async fn pipe(&self, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        let mut process = Process::start(&mut self.command(args));
        process.send(input).await;
        process.finish().await
    }

    /// Adds one finished turn to session `name`.
    pub async fn say(&self, name: &str, prompt: &str, answer: &str) {
        self.mock.push(Reply::text(answer));
        self.run(&["run", "--session", name, prompt]).await.exits(0);
    }

    pub fn last_request(&self) -> Arc<Request> {
        self.mock.requests().pop().expect("a request was made")
    }

    /// The texts in the last request, oldest first.
    pub fn context(&self) -> Vec<String> {
        let request = self.last_request();
        let contents = request.json["contents"].as_array().unwrap();
        let parts = contents.iter().flat_map(|content| content["parts"].as_array().unwrap());
        let texts = parts.filter_map(|part| part["text"].as_str());
        texts.filter(|text| !text.is_empty()).map(String::from).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.mock.violations(), [""; 0]);
            assert_eq!(self.mock.unused_replies(), 0, "a scripted reply was never asked for");
        }
    }
}

/// A program that is running.
pub struct Process {
    pub child: Child,
    stdout: Vec<u8>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self { child: command.spawn().unwrap(), stdout: Vec::new() }
    }

    pub async fn send(&mut self, input: impl AsRef<[u8]>) {
        // The write fails if the program has already exited, which its outcome will show.
        let _ = soon(self.child.stdin.as_mut().unwrap().write_all(input.as_ref())).await;
    }

    /// Waits until standard output holds `text`.
    pub async fn prints(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.stdout).contains(text) {
            let stdout = self.child.stdout.as_mut().unwrap();
            let count = soon(stdout.read_buf(&mut self.stdout)).await.unwrap();
            assert!(count > 0, "the output ended without {text:?}");
        }
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        kill(self.child.id().unwrap(), signal);
    }

    /// Closes standard input, waits for the exit, and asserts that the key was not printed.
    pub async fn finish(mut self) -> Outcome {
        let output = soon(self.child.wait_with_output()).await.unwrap();
        self.stdout.extend(output.stdout);
        let [stdout, stderr] = [self.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        let outcome = Outcome { code: output.status.code(), stdout, stderr };
        assert!(!format!("{outcome:?}").contains(KEY), "the key is in the output: {outcome:?}");
        outcome
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts all of standard output.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout, text, "{self:#?}");
        self
    }

    /// Asserts a part of standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn says_nothing(self) -> Self {
        assert_eq!(self.stderr, "");
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[cfg(unix)]
pub fn kill(process: u32, signal: nix::sys::signal::Signal) {
    let process = nix::unistd::Pid::from_raw(process.try_into().unwrap());
    nix::sys::signal::kill(process, signal).unwrap();
}

/// `text` as it is, and as editors and shells on other systems save it.
pub fn encodings(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    vec![
        text.into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        crlf.into(),
    ]
}
