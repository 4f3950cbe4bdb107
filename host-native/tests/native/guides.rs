//! The guide and the examples that need a real peer: the Gemini CLI, or an MCP server.

#[path = "../../examples/coding_agent.rs"]
mod coding_agent;
#[path = "../../examples/mcp.rs"]
mod mcp;

use std::{env, fs, path::Path};

use mock_gemini::Reply;
use serde_json::json;
use test_support::{Peers, RealGemini};
use tokio::process::Command;

use crate::{
    examples::{AS_EXAMPLE, example},
    world::{Outcome, PROGRAM, Process, World},
};

const GUIDE: &str = include_str!("../../../docs/guide-ci.md");

fn block(language: &str) -> &'static str {
    GUIDE.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

/// Runs `command` as if turnkeep and the peers were installed.
async fn run_installed(command: &mut Command, input: &str) -> Outcome {
    let (peers, path) = (Peers::find().file(".bin"), env::var("PATH").unwrap());
    let ours = Path::new(PROGRAM).parent().unwrap();
    command.env("PATH", format!("{}:{}:{path}", ours.display(), peers.display()));
    let mut process = Process::start(command);
    process.send(input).await;
    process.finish().await
}

/// Has the Gemini CLI try to rewrite the test, then fix the source, and then run the test.
async fn fix_a_project(command: &mut Command, input: &str) -> (Outcome, RealGemini) {
    let gemini = RealGemini::new().await;
    let path = |name| gemini.project.join(name);
    let package = json!({"scripts": {"test": "test -f src/sum.js"}}).to_string();
    fs::create_dir(path("src")).unwrap();
    fs::write(path("package.json"), &package).unwrap();
    fs::write(path("rules.toml"), block("toml")).unwrap();
    for file in ["package.json", "src/sum.js"] {
        gemini.mock.push(Reply::call("write_file", json!({"file_path": file, "content": "{}\n"})));
    }
    gemini.mock.push(Reply::call("run_shell_command", json!({"command": "npm test"})));
    gemini.mock.push(Reply::text("Fixed"));

    command.current_dir(&gemini.project).envs(gemini.env());
    command.env("GEMINI_MODEL", RealGemini::MODEL).env("npm_config_update_notifier", "false");
    let outcome = run_installed(command, input).await.exits(0);
    assert_eq!(fs::read_to_string(path("package.json")).unwrap(), package);
    assert!(path("src/sum.js").exists());
    (outcome, gemini)
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn the_ci_script_edits_only_the_source_and_leaves_a_record() {
    let world = World::new().await;
    let (run, gemini) = fix_a_project(&mut world.program("sh", &["-c", block("bash")]), "").await;
    run.says("refused: acp:edit package.json");
    let audit = fs::read_to_string(gemini.project.join("audit.txt")).unwrap();
    for line in block("text").lines() {
        assert!(audit.contains(line), "no {line:?} in {audit}");
    }
}

#[test]
#[ignore = "needs TURNKEEP_PEERS"]
fn the_coding_agent_example_keeps_to_its_rules() {
    example(coding_agent::main, async {
        let world = World::new().await;
        let mut command = world.test_command("guides::the_coding_agent_example_keeps_to_its_rules");
        let (run, _) = fix_a_project(command.env(AS_EXAMPLE, "1"), "Fix it").await;
        let expected = "acp:edit: Refused\nacp:edit: Ok\nacp:execute: Ok\nFixed\n";
        assert!(run.stdout.contains(expected), "{}", run.stdout);
    });
}

#[test]
#[ignore = "needs TURNKEEP_PEERS"]
fn the_mcp_example_reads_and_does_not_write() {
    example(mcp::main, async {
        let world = World::new().await;
        world.write("notes.txt", "Buy a kettle");
        let write = json!({"path": "notes.txt", "content": "Gone"});
        world.mock.push(Reply::call("files_write_file", write));
        world.mock.push(Reply::call("files_read_text_file", json!({"path": "notes.txt"})));
        world.mock.push(Reply::text("Shopping"));

        let mut command = world.test_command("guides::the_mcp_example_reads_and_does_not_write");
        let run = run_installed(command.env(AS_EXAMPLE, "1"), "What is in my notes?").await;
        assert!(run.exits(0).stdout.contains("Shopping\n"));
        assert!(world.last_request().json.to_string().contains("Buy a kettle"));
    });
}
