//! Rules on paths and commands.

use std::{fs, os::unix::fs::symlink};

use turnkeep::Rule;

use super::*;

/// Asks about each call in a project with some links, and checks whether it is admitted.
async fn assert_verdicts(cases: impl IntoIterator<Item = (Value, bool)>) {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join("src")).unwrap();
    fs::write(project.path().join("src/a"), "").unwrap();
    for (to, link) in [("..", "src/up"), ("../absent", "src/loose"), ("src/a", "inward")] {
        symlink(to, project.path().join(link)).unwrap();
    }
    let paths = Rule::Paths(["src/", "docs/**/*.md"].map(String::from).into());
    let commands = Rule::Commands(["npm test", "git log *"].map(String::from).into());
    let config = Config::new().rule("acp:edit", paths.clone()).rule("acp:move", paths);
    let config = config.rule("acp:execute", commands);
    let script = script();
    let mut agent = script.agent();
    let opening = acp::open(AgentCommand::new(script.path()).cwd(project.path()), config);
    let chat = join!(soon(opening), greet(&mut agent, json!({}))).0.unwrap();
    let _turn = chat.chat("Hi").unwrap();
    agent.expect("session/prompt").await;
    for (id, (mut call, is_admitted)) in cases.into_iter().enumerate() {
        call["toolCallId"] = id.to_string().into();
        ask(&mut agent, call.clone()).await;
        assert_eq!(verdict(&mut agent).await == "allow_once", is_admitted, "{call}");
    }
}

#[tokio::test]
async fn a_path_is_judged_by_where_it_leads() {
    let edit = |path| json!({"kind": "edit", "locations": [{"path": path}]});
    let inside = ["src/a", "./src/new/b", "docs/a.md", "docs/a/b.md"];
    let outside =
        ["a", "srcs/a", "src/../a", "src/up/a", "src/loose", "inward", "/src/a", "docs/a.md/b", ""];
    let cases = inside.map(|it| (edit(it), true)).into_iter();
    assert_verdicts(cases.chain(outside.map(|it| (edit(it), false)))).await;
}

#[tokio::test]
async fn every_file_of_a_call_has_to_be_named_and_allowed() {
    let with =
        |kind, input| json!({"kind": kind, "locations": [{"path": "src/a"}], "rawInput": input});
    let patch = |to| json!({"patchText": format!("*** Begin Patch\n*** Move to: {to}\n")});
    let diff = json!([{"type": "diff", "path": "b", "newText": ""}]);
    assert_verdicts([
        (with("move", json!({"destination": "src/b"})), true),
        (with("move", json!({"destination": "b"})), false),
        (with("move", json!({"whither": "b"})), false),
        (with("edit", patch("src/b")), true),
        (with("edit", patch("b")), false),
        (with("edit", json!({"edits": [{"filePath": "b"}]})), false),
        (json!({"kind": "edit", "locations": [{"path": "src/a"}], "content": diff}), false),
        (json!({"kind": "edit", "title": "src/a"}), false),
    ])
    .await;
}

#[tokio::test]
async fn a_command_has_to_be_one_of_those_listed_and_nothing_more() {
    let run = |command| json!({"kind": "execute", "rawInput": {"command": command}});
    let listed = ["npm test", "npm  'test'", "git log", "git log -n 1"];
    let more = [
        "npm test x",
        "npm tests",
        "A=1 npm test",
        "git logs",
        "git log && touch x",
        "git log ; touch x",
        "git log $(touch x)",
        "git log `touch x`",
        "git log >x",
        "git log \ntouch x",
        "git log | sh",
    ];
    let others = [
        (json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "npm test"]}}), true),
        (json!({"kind": "execute", "rawInput": {"command": "npm test", "cwd": "src"}}), false),
        (json!({"kind": "execute", "title": "npm test"}), false),
    ];
    let cases = listed.map(|it| (run(it), true)).into_iter().chain(more.map(|it| (run(it), false)));
    assert_verdicts(cases.chain(others)).await;
}
