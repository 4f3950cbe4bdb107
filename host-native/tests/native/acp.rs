//! `turnkeep acp`, driven by the real `acpx` and by a scripted client.

use std::fs;

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGTERM;
use serde_json::{Value, json};
use test_support::{Peers, Schema, Scripted, Side};
use tokio::process::{Child, Command};

use crate::world::{PROGRAM, Process, World, kill, soon};

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn acpx_sends_a_prompt_and_answers_a_permission() {
    let peers = Peers::find();
    let world = World::new().await;
    world.agent("rule = 'ask'", "cat >ran");
    // acpx prints both directions as one stream, so `tee` records each on its own.
    world.script(
        "agent.sh",
        &format!("tee received | {PROGRAM:?} acp --config agent.toml | tee sent"),
    );
    let messages = |file| -> Vec<Value> {
        let text = String::from_utf8(world.read(file)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    for (answer, status, runs) in [("--deny-all", 5, false), ("--approve-all", 0, true)] {
        world.will_call(json!({}));
        let mut acpx = world.program("node", &[]);
        acpx.arg(peers.file("acpx/dist/cli.js")).env("HOME", world.path("home"));
        acpx.args(["--agent", "./agent.sh", answer, "--no-fs", "--timeout", "40", "exec", "Book"]);
        let outcome = Process::start(&mut acpx).finish().await.exits(status);
        assert!(outcome.stdout.contains("Done"), "{outcome:?}");
        assert_eq!(world.path("ran").exists(), runs);
        let sent = messages("sent");
        assert!(sent.iter().any(|message| message["method"] == "session/request_permission"));
        Schema::load(&peers).assert_valid(Side::Agent, &sent, &messages("received"));
    }
}

/// Starts the program and initializes a connection to it.
async fn start(command: &mut Command) -> (Child, Scripted) {
    let mut child = command.spawn().unwrap();
    let mut client = Scripted::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
    call(&mut client, "initialize", json!({"protocolVersion": 1})).await;
    (child, client)
}

/// Sends a request, and skips the updates before its result.
async fn call(client: &mut Scripted, method: &str, params: Value) -> Value {
    client.send(json!({"id": method, "method": method, "params": params})).await;
    loop {
        let message = client.next().await.unwrap();
        if message["id"] == method {
            return message["result"].clone();
        }
    }
}

#[tokio::test]
async fn tools_run_in_the_sessions_folder_and_a_signal_saves_the_turn() {
    let world = World::new().await;
    world.agent("", "cat >ran");
    fs::create_dir(world.path("project")).unwrap();
    let args = ["acp", "--config", "agent.toml", "--model", "gemini-pro-latest"];
    let (mut child, mut client) = start(&mut world.command(&args)).await;
    let new = json!({"cwd": world.path("project"), "mcpServers": []});
    let id = call(&mut client, "session/new", new).await["sessionId"].clone();

    world.mock.push(Reply::call("book", json!({})));
    world.mock.push(Reply::stream().text("Once upon").hang());
    let params = json!({"sessionId": id, "prompt": [{"type": "text", "text": "Book"}]});
    client.send(json!({"id": 1, "method": "session/prompt", "params": params})).await;
    while !client.next().await.unwrap().to_string().contains("Once upon") {}
    assert!(world.path("project/ran").exists());
    assert_eq!(world.last_request().model, "gemini-pro-latest");

    // Its stdin stays open, so only the signal can end it.
    kill(child.id().unwrap(), SIGTERM);
    assert_eq!(soon(child.wait()).await.unwrap().code(), Some(130));
    let saved = world.run(&["sessions", "show", id.as_str().unwrap()]).await.exits(0);
    assert!(saved.stdout.contains("Once upon"), "{saved:?}");
}

#[tokio::test]
async fn without_a_key_the_client_is_told_which_variable_to_set() {
    let world = World::new().await;
    let mut command = world.command(&["acp"]);
    command.env_remove("GEMINI_API_KEY").env_remove("GOOGLE_GEMINI_BASE_URL");
    let (_child, mut client) = start(&mut command).await;
    let new = json!({"cwd": world.path("."), "mcpServers": []});
    client.send(json!({"id": 1, "method": "session/new", "params": new})).await;
    let error = client.next().await.unwrap()["error"].to_string();
    assert!(error.contains("GEMINI_API_KEY"), "{error}");
}

#[tokio::test]
async fn it_exits_quietly_at_the_end_of_its_input() {
    World::new().await.run(&["acp"]).await.exits(0).prints("").says_nothing();
}

#[tokio::test]
async fn a_call_that_waits_for_its_approver_is_pending_live_and_after_a_load() {
    let world = World::new().await;
    world.agent("approver = 'staff'\ndescribe = 'Book the hall'", "");
    fs::create_dir(world.path("kept")).unwrap();
    let args = ["acp", "--config", "agent.toml", "--store", "kept"];
    let (_child, mut client) = start(&mut world.command(&args)).await;
    let mut params = json!({"cwd": world.path("."), "mcpServers": []});
    params["sessionId"] =
        call(&mut client, "session/new", params.clone()).await["sessionId"].take();
    params["prompt"] = json!([{"type": "text", "text": "Book"}]);
    world.will_call(json!({}));

    for method in ["session/prompt", "session/load"] {
        client.send(json!({"id": 1, "method": method, "params": params})).await;
        let mut latest = Value::Null;
        while let Some(mut message) = client.next().await.filter(|message| message["id"] != 1) {
            assert_eq!(message["method"], "session/update");
            if message["params"]["update"]["sessionUpdate"] == "tool_call_update" {
                latest = message["params"]["update"].take();
            }
        }
        assert_eq!([&latest["status"], &latest["title"]], ["pending", "Book the hall"]);
        assert!(latest["content"].to_string().contains("Waits for approval by staff"));
    }
    let pending = world.run(&["sessions", "pending", "--json", "--store", "kept"]).await;
    assert_eq!(pending.json_lines()[0]["session"], params["sessionId"]);
}
