//! MCP servers in a session.

use std::time::Duration;

use test_support::Peers;
use turnkeep::mcp;

use super::*;
use crate::mcp::{LAB, TOKEN};

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn the_clients_servers_and_our_own_are_tools_behind_the_gate() {
    let peers = Peers::find();
    let (world, (_node, url)) = (World::new().await, peers.lab_on_http().await);
    let files = peers.file("@modelcontextprotocol/server-filesystem/dist/index.js");
    let files = mcp::Server::command("node", [files, ".".into()]);
    let mut editor = Editor::start(&world, world.server(|config| config).mcp("files", files)).await;
    let servers = json!([
        {"name": "My lab", "command": "node", "args": [LAB], "env": [{"name": "MOOD", "value": "fine"}]},
        {"type": "http", "name": "web", "url": url, "headers": [{"name": "Authorization", "value": TOKEN}]},
    ]);
    let session = editor.new_session(servers).await;

    let mut outputs = Vec::new();
    for (tool, args) in [
        ("My_lab_about", json!({})),
        ("web_echo", json!({"say": "hi"})),
        ("files_write_file", json!({"path": "a.txt", "content": "hi"})),
    ] {
        world.mock.push(Reply::call(tool, args));
        world.mock.push(Reply::text("Done."));
        let prompt = editor.prompt(&session, "Go").await;
        let question = editor.question().await;
        editor.answer(&question, selected("allow_once")).await;
        editor.response(prompt).await;
        outputs
            .extend(editor.updates().iter().filter_map(|update| update.get("rawOutput").cloned()));
    }

    assert_eq!(outputs[0]["env"]["MOOD"], "fine");
    assert_eq!(outputs[0]["cwd"], json!(world.folder.path().canonicalize().unwrap()));
    assert_eq!(outputs[1], "hi");
    assert!(world.folder.path().join("a.txt").exists());
    editor.quit().await;
}

#[tokio::test]
async fn an_editors_server_that_cannot_start_is_skipped_with_a_notice() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, world.server(|config| config)).await;
    let servers = json!([{"name": "gone", "command": "no-such-mcp-server", "args": [], "env": []}]);
    let session = editor.new_session(servers).await;

    for is_told in [true, false] {
        world.mock.push(Reply::text("Hello"));
        assert_eq!(editor.say(&session, "Hi").await, "end_turn");
        assert_eq!(editor.outline().concat().contains("MCP server `gone`"), is_told);
    }
    editor.quit().await;
}

#[tokio::test]
async fn a_server_of_our_own_that_cannot_start_fails_the_session_by_name() {
    let world = World::new().await;
    let gone = mcp::Server::command("no-such-mcp-server", [""; 0]);
    let mut editor = Editor::start(&world, world.server(|config| config).mcp("gone", gone)).await;

    let response =
        editor.call("session/new", json!({"cwd": world.folder.path(), "mcpServers": []})).await;

    assert!(response["error"]["message"].as_str().unwrap().contains("`gone`"), "{response}");
    editor.quit().await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_that_is_slow_to_start_holds_up_neither_requests_nor_the_end() {
    let world = World::new().await;
    let slow = mcp::Server::command("sleep", ["600"]).connect_timeout(Duration::from_secs(600));
    let mut editor = Editor::start(&world, world.server(|config| config).mcp("slow", slow)).await;
    editor.request("session/new", json!({"cwd": world.folder.path(), "mcpServers": []})).await;

    assert_eq!(editor.call("session/list", json!({})).await["result"]["sessions"], json!([]));
    editor.quit().await;
}
