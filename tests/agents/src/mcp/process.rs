//! A server's process: what it is given, and that it ends.

use std::{env, time::Duration};

use tempfile::{TempDir, tempdir};
use test_support::Lifeline;
use tokio::process::Command;
use turnkeep::ErrorKind;

use super::*;

/// A server that, like a launcher, forks before it runs `command`. Every one of its processes holds
/// the lifeline.
fn forking_server(folder: &TempDir, command: &str) -> (Server, Lifeline) {
    let script = format!("exec 3>lifeline; sleep 600 & echo >&3; {command}");
    (Server::command("sh", ["-c", &script, LAB]).cwd(folder.path()), Lifeline::new(folder))
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn no_process_is_left_after_close() {
    let folder = tempdir().unwrap();
    let (server, lifeline) = forking_server(&folder, r#"node "$0""#);
    let chat = Chat::allowing(server).await;

    soon(chat.toolbox.close()).await;

    lifeline.ended().await;
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.0, ToolStatus::Error);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn tools_outlive_their_toolbox_and_no_process_outlives_them() {
    let folder = tempdir().unwrap();
    let (server, lifeline) = forking_server(&folder, r#"node "$0""#);
    let mut chat = Chat::allowing(server).await;

    chat.toolbox = mcp::connect(Vec::<(String, Server)>::new()).await.unwrap();
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.0, ToolStatus::Ok);
    drop(chat);

    lifeline.ended().await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_death_is_noticed_though_a_fork_keeps_the_pipe_open() {
    let folder = tempdir().unwrap();
    let (server, _lifeline) = forking_server(&folder, r#"exec node "$0""#);
    let chat = Chat::allowing(server).await;

    assert_eq!(chat.call("lab_die", json!({})).await.0, ToolStatus::Error);
}

#[tokio::test]
async fn a_server_that_fails_to_start_shows_its_stderr_and_the_others_are_stopped() {
    let folder = tempdir().unwrap();
    let (fine, mut lifeline) = forking_server(&folder, "wait");
    let script = "until [ -e go ]; do :; done; echo 'no licence' >&2; exit 7";
    let broken = Server::command("sh", ["-c", script]).cwd(folder.path());
    let connecting = tokio::spawn(mcp::connect([("fine", fine), ("broken", broken)]));
    lifeline.started().await;
    std::fs::write(folder.path().join("go"), "").unwrap();

    let error = soon(connecting).await.unwrap().unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Process);
    assert_says(error, &["`broken`", "7", "no licence"]);
    lifeline.ended().await;
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let server = Server::command("sleep", ["600"]).connect_timeout(Duration::from_millis(50));

    let error = soon(mcp::connect([("slow", server)])).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_says(error, &["`slow`", "50 ms"]);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let server = Server::command("no-such-mcp-server", [""; 0]);

    let error = mcp::connect([("files", server)]).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Process);
    assert_says(error, &["`files`", "no-such-mcp-server"]);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_gets_its_folder_and_variables_but_our_keys_only_if_given() {
    // Variables cannot safely be set in a running process, so the test starts itself with them.
    if env::var("GOOGLE_API_KEY").as_deref() != Ok("ours") {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut again = Command::new(env::current_exe().unwrap());
        again
            .args(["--include-ignored", "--exact", &test])
            .envs([("GOOGLE_API_KEY", "ours"), ("GEMINI_API_KEY", "ours")]);
        let output = soon(again.output()).await.unwrap();
        return assert_says(String::from_utf8_lossy(&output.stdout), &["ok. 1 passed"]);
    }
    let table = json!({"command": ["node", "server.mjs"], "cwd": "mcp", "env": {"GEMINI_API_KEY": "given"}});
    let server = serde_json::from_value::<Server>(table).unwrap();
    let chat = Chat::allowing(server.within(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))).await;

    let (_, about) = chat.call("lab_about", json!({})).await;

    assert!(about["cwd"].as_str().unwrap().ends_with("src/mcp"));
    assert_eq!(about["env"]["PATH"], env::var("PATH").unwrap());
    // The server has the given key, whose value is hidden in the result.
    assert_eq!(about["env"]["GEMINI_API_KEY"], "[hidden]");
    assert_eq!(about["env"]["GOOGLE_API_KEY"], Value::Null);
}
