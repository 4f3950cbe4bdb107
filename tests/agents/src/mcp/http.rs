//! Servers over streamable HTTP.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use turnkeep::ErrorKind;

use super::*;

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn calls_progress_and_cancels_work_over_http() {
    let peers = Peers::find();
    let (_node, url) = peers.lab_on_http().await;
    let chat = Chat::allowing(Server::url(url).header("Authorization", TOKEN)).await;

    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await, (ToolStatus::Ok, json!("hi")));
    let turn = chat.start_waiting().await;
    turn.cancel();
    soon(turn.result()).await;
    assert_eq!(chat.call("lab_cancelled", json!({})).await.1, "It was cancelled.");

    soon(chat.toolbox.close()).await;
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.0, ToolStatus::Error);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_that_dies_in_mid_stream_gives_an_error_result() {
    let peers = Peers::find();
    let (mut node, url) = peers.lab_on_http().await;
    let server = Server::url(url + "?key=hunter2").header("authorization", TOKEN);
    let chat = Chat::allowing(server).await;

    let turn = chat.start_waiting().await;
    chat.mock.push(Reply::text("It broke."));
    node.kill().await.unwrap();

    assert_eq!(soon(turn.result()).await.text, "It broke.");
    assert_eq!(chat.last_result().0, ToolStatus::Error);
    let (status, output) = chat.call("lab_echo", json!({})).await;
    assert_eq!(status, ToolStatus::Error);
    assert!(!output.to_string().contains("hunter2"), "{output}");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_refused_token_is_reported_and_not_quoted() {
    let peers = Peers::find();
    let (_node, url) = peers.lab_on_http().await;

    let server = Server::url(url + "?k=xyz").header("authorization", "Bearer not-the-token");
    let error = soon(mcp::connect([("lab", server)])).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Network);
    assert_says(&error, &["`lab`", "401"]);
    assert!(!error.message().contains("not-the-token"), "{error}");
    assert!(!error.message().contains("xyz"), "{error}");
}

#[tokio::test]
async fn a_token_in_the_path_is_not_quoted_when_the_server_hangs_up() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://me:pw@{}/open-sesame", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });

    let error = soon(mcp::connect([("lab", Server::url(url))])).await.unwrap_err();

    assert_says(&error, &["`lab`", "[hidden]"]);
    assert!(!error.message().contains("open-sesame"), "{error}");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn an_event_over_the_limit_gives_an_error_result() {
    let peers = Peers::find();
    let (_node, url) = peers.lab_on_http().await;
    let chat = Chat::allowing(Server::url(url).header("authorization", TOKEN)).await;

    let (status, output) = chat.call("lab_echo", json!({"say": "a", "times": 64 << 20})).await;

    assert_eq!(status, ToolStatus::Error);
    assert_says(output, &["`lab`", "64 MiB"]);
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.1, "hi");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn half_an_emoji_becomes_a_replacement_character_on_both_transports() {
    let peers = Peers::find();
    let (_node, url) = peers.lab_on_http().await;
    for server in [lab(), Server::url(url).header("authorization", TOKEN)] {
        let chat = Chat::allowing(server).await;
        let result = chat.call("lab_echo", json!({"say": "Picnic 😀", "cut": -1})).await;
        assert_eq!(result, (ToolStatus::Ok, json!("Picnic \u{fffd}")));
    }
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_that_has_restarted_gets_a_new_session() {
    let peers = Peers::find();
    let (_node, url) = peers.lab_on_http().await;
    let chat = Chat::allowing(Server::url(&url).header("authorization", TOKEN)).await;

    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(b"GET /restart HTTP/1.0\r\n\r\n").await.unwrap();
    soon(socket.read_u8()).await.unwrap();

    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await, (ToolStatus::Ok, json!("hi")));
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_redirect_is_followed_only_within_its_origin() {
    let peers = Peers::find();
    let ((_node, url), (_other, elsewhere)) =
        tokio::join!(peers.lab_on_http(), peers.lab_on_http());
    let moved = |to: &str| Server::url(format!("{url}?to={to}")).header("authorization", TOKEN);

    let error = soon(mcp::connect([("lab", moved(&elsewhere))])).await.unwrap_err();
    assert_says(&error, &["`lab`", "307"]);

    let chat = Chat::allowing(moved("/mcp/")).await;
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.1, "hi");
}
