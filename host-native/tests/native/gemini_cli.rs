//! `--backend gemini-cli`, with the real Gemini CLI and the mock as its model.

use std::{env, fs, os::unix::fs::symlink, path::Path, thread};

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGINT;
use serde_json::json;
use test_support::{RealGemini, members};
use tokio::process::Command;
use turnkeep::gemini_cli::{ClientConfig, GeminiTransport};

use crate::world::{Outcome, Process, World};

/// A world whose `PATH` has a `gemini` that records its process id and runs the real CLI.
struct Desk {
    world: World,
    gemini: RealGemini,
}

impl Desk {
    async fn new() -> Self {
        let (gemini, world) = (RealGemini::new().await, World::new().await);
        let (pid, program) = (world.path("pid"), &gemini.program);
        world.script("gemini", &format!("echo $$ >{pid:?}; exec {program:?} \"$@\""));
        Self { world, gemini }
    }

    fn command(&self, args: &[&str]) -> Command {
        self.command_in(&self.gemini.project, args)
    }

    fn command_in(&self, folder: &Path, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.args(["--backend", "gemini-cli", "--model", RealGemini::MODEL]);
        command.arg("--cwd").arg(folder).envs(self.gemini.env());
        let path = format!("{}:{}", self.world.path("").display(), env::var("PATH").unwrap());
        command.env("PATH", path);
        command
    }

    async fn run(&self, args: &[&str]) -> Outcome {
        Process::start(&mut self.command(args)).finish().await
    }

    async fn processes(&self) -> Vec<String> {
        members(String::from_utf8(self.world.read("pid")).unwrap().trim().parse().unwrap()).await
    }

    fn will_call(&self, tool: &str, path_key: &str, file: &str) {
        self.gemini.mock.push(Reply::call(tool, json!({path_key: file, "content": "hello\n"})));
        self.gemini.mock.push(Reply::text("Done"));
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.gemini.mock.violations(), [""; 0]);
            assert_eq!(self.gemini.mock.unused_replies(), 0);
        }
    }
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_session_is_continued_by_the_command_that_it_prints() {
    let desk = Desk::new().await;
    desk.gemini.mock.push(Reply::text("Hello, Ada."));
    let mut chat = Process::start(&mut desk.command(&["chat", "--session", "s"]));
    chat.send("I am Ada\n/compact\n").await;
    let chat = chat.finish().await.exits(2).prints("Hello, Ada.\n");
    chat.says("/compact is unsupported").says("turnkeep chat --session s --cwd");

    desk.gemini.mock.push(Reply::text("Ada."));
    let run = desk.run(&["run", "--session", "s", "Who am I?"]).await;
    run.exits(0).prints("Ada.\n").says_nothing();
    let said = ["I am Ada", "Hello, Ada.", "Who am I?", "Ada."];
    assert_eq!(desk.gemini.last_conversation(), said[..3]);
    let saved = desk.world.run(&["sessions", "show", "s", "--json"]).await.json_lines();
    assert_eq!(Vec::from_iter(saved.iter().map(|entry| entry["text"].clone())), said);
    assert_eq!(desk.processes().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_session_stays_in_its_folder_until_that_is_gone() {
    let desk = Desk::new().await;
    let project = &desk.gemini.project;
    let run_in = async |folder: &Path, message| {
        let mut run = desk.command_in(folder, &["run", "--session", "s", message]);
        Process::start(&mut run).finish().await
    };
    desk.gemini.mock.push(Reply::text("Hello, Ada."));
    run_in(project, "I am Ada").await.exits(0);

    fs::create_dir(desk.world.path("other")).unwrap();
    let refused = run_in(Path::new("other"), "Lost?").await.exits(2);
    refused.says(&format!("belongs to the folder {}", project.display())).says("working directory");

    symlink(project, desk.world.path("link")).unwrap();
    desk.gemini.mock.push(Reply::text("Ada."));
    run_in(Path::new("link"), "Who am I?").await.exits(0).says_nothing();
    assert_eq!(desk.gemini.last_conversation(), ["I am Ada", "Hello, Ada.", "Who am I?"]);

    let moved = project.with_file_name("moved");
    fs::rename(project, &moved).unwrap();
    desk.gemini.mock.push(Reply::text("Who?"));
    let afresh = run_in(&moved, "And now?").await.exits(0).says("starts afresh");
    afresh.says(&format!("{}, which is gone", project.display()));
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_bad_key_says_where_the_key_comes_from() {
    let desk = Desk::new().await;
    desk.gemini.mock.configure(|settings| settings.required_key = Some("another".into()));
    let run = desk.run(&["run", "Hi"]).await.exits(2);
    let expected = "error: the Gemini CLI's key or login was refused (API key not valid. Please pass \
        a valid API key); check GEMINI_API_KEY, or run `gemini` and log in with /auth\n";
    assert_eq!(run.stderr, expected);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn an_image_reaches_the_model() {
    let desk = Desk::new().await;
    desk.world.write("cat.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    desk.gemini.mock.push(Reply::text("A cat"));
    desk.run(&["run", "--attach", "cat.png", "Look"]).await.exits(0).prints("A cat\n");
    let request = desk.gemini.mock.requests().pop().unwrap();
    let parts = request.json["contents"].as_array().unwrap().last().unwrap()["parts"].clone();
    let image =
        json!({"inlineData": {"mimeType": "image/png", "data": "iVBORw0KGgoAAAANSUhEUg=="}});
    assert!(parts.as_array().unwrap().contains(&image), "{parts}");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn approve_all_allows_a_write_unless_a_rule_denies_it() {
    let desk = Desk::new().await;
    desk.will_call("write_file", "file_path", "yes.txt");
    desk.run(&["run", "--approve", "all", "Write"]).await.exits(0).prints("Done\n");
    assert_eq!(fs::read(desk.gemini.project.join("yes.txt")).unwrap(), b"hello\n");

    desk.world.write("agent.toml", "rules = { 'acp:edit' = 'deny' }");
    desk.will_call("write_file", "file_path", "no.txt");
    let run = desk.run(&["run", "--approve", "all", "--config", "agent.toml", "--json", "Write"]);
    let steps = run.await.exits(0).json_lines();
    assert!(steps.iter().any(|step| step["status"] == "refused"), "{steps:?}");
    assert!(!desk.gemini.project.join("no.txt").exists());
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn it_gets_the_files_mcp_servers_in_a_trusted_folder() {
    let desk = Desk::new().await;
    desk.world.write("agent.toml", crate::mcp::filesystem());
    let args = ["run", "--approve", "all", "--config", "agent.toml", "Write"];
    desk.run(&args).await.exits(2).says("add --trust-folder");

    desk.will_call("mcp_files_write_file", "path", "a.txt");
    let mut run = desk.command(&args);
    run.arg("--trust-folder").env_remove("GEMINI_CLI_TRUST_WORKSPACE");
    Process::start(&mut run).finish().await.exits(0);
    assert_eq!(fs::read(desk.gemini.project.join("a.txt")).unwrap(), b"hello\n");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn ctrl_c_mid_stream_leaves_no_process() {
    let desk = Desk::new().await;
    desk.gemini.mock.push(Reply::stream().text("Once upon").hang());
    let mut run =
        Process::start(desk.command(&["run", "A story"]).stdin(std::process::Stdio::null()));
    run.prints("Once upon").await;
    assert_ne!(desk.processes().await, [""; 0]);
    run.signal(SIGINT);
    run.finish().await.exits(130).prints("Once upon\n");
    assert_eq!(desk.processes().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_setting_that_it_does_not_offer_is_a_usage_error() {
    let desk = Desk::new().await;
    desk.run(&["run", "--thinking", "low", "Hi"])
        .await
        .exits(2)
        .says("thinking level; leave the level unset");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_missing_key_or_program_says_what_to_do() {
    let desk = Desk::new().await;
    let run = Process::start(desk.command(&["run", "Hi"]).env_remove("GEMINI_API_KEY"));
    run.finish().await.exits(2).says("set GEMINI_API_KEY, or run `gemini` once to log in");

    // A CLI in a system folder is found whatever `PATH` says, so this needs a machine without one.
    if GeminiTransport::from_config(&ClientConfig::new().env_clear()).is_err() {
        let run = Process::start(desk.command(&["run", "Hi"]).env("PATH", ""));
        run.finish().await.exits(2).says("npm install -g @google/gemini-cli");
    }
}
