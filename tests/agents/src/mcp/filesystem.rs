//! The real `@modelcontextprotocol/server-filesystem`.

use std::fs;

use turnkeep::Verdict;

use super::*;

/// Has the model write a file, and gives the call's status and what is then on disk.
async fn write(answer: Option<Verdict>) -> (ToolStatus, Option<String>) {
    let folder = tempfile::tempdir().unwrap();
    let program = Peers::find().file("@modelcontextprotocol/server-filesystem/dist/index.js");
    let server = Server::command("node", [program, ".".into()]).cwd(folder.path());
    let chat = Chat::open("files", server, |config| match answer {
        None => config,
        Some(answer) => config.on_permission(move |request| {
            assert_eq!(request.name, "files_write_file");
            std::future::ready(Ok(answer.clone()))
        }),
    })
    .await;

    let (status, _) =
        chat.call("files_write_file", json!({"path": "a.txt", "content": "hi"})).await;
    soon(chat.toolbox.close()).await;
    (status, fs::read_to_string(folder.path().join("a.txt")).ok())
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn an_allowed_write_happens() {
    assert_eq!(write(Some(Verdict::Allow)).await, (ToolStatus::Ok, Some("hi".into())));
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_refused_write_does_not_happen() {
    assert_eq!(write(Some(Verdict::refuse("no"))).await, (ToolStatus::Refused, None));
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn with_nobody_to_ask_a_write_is_refused() {
    assert_eq!(write(None).await, (ToolStatus::Refused, None));
}
