//! The mock over a real socket, read as raw bytes so that the framing can be checked.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;
use crate::Server;

/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(30);

async fn open(server: &Server, target: &str, header: &str, body: &str) -> TcpStream {
    let address = server.url().strip_prefix("http://").unwrap();
    let mut socket = TcpStream::connect(address).await.unwrap();
    let request = format!(
        "{target} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n{header}\r\n\
         content-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).await.unwrap();
    socket
}

async fn generate(server: &Server, body: &Value) -> TcpStream {
    open(server, &format!("POST {STREAM}"), "x-goog-api-key: key", &body.to_string()).await
}

async fn read(mut socket: TcpStream) -> String {
    let mut response = String::new();
    timeout(PATIENCE, socket.read_to_string(&mut response)).await.unwrap().unwrap();
    response
}

/// Posts to a control route, and gives the status code.
async fn control(server: &Server, route: &str, body: Value) -> String {
    let target = format!("POST /mock/{route}");
    read(open(server, &target, "accept: */*", &body.to_string()).await).await[9..12].to_owned()
}

async fn record(server: &Server, route: &str) -> Value {
    let response = read(open(server, &format!("GET /mock/{route}"), "origin: a", "").await).await;
    assert!(!response.contains("access-control"), "{response}");
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[tokio::test]
async fn a_reset_comes_after_every_byte_before_it() {
    let mock = Mock::new();
    let server = mock.serve().await;
    // More than the socket's buffers hold, and more than axum's usual limit on a request.
    let big = "~".repeat(16 << 20);
    mock.push(Reply::stream().raw(big.clone()).raw("last").reset());
    let response = read(generate(&server, &with(json!({"model": &big[..3 << 20]}))).await).await;
    assert!(response.ends_with("~\r\n4\r\nlast\r\n"), "the body must not end properly");
    assert!(response.len() > big.len());
    assert_eq!(mock.disconnects(), 0);
}

#[tokio::test]
async fn a_closed_socket_is_noticed_before_and_after_the_headers() {
    let mock = Mock::new();
    let server = mock.serve().await;
    mock.push(Reply::text("Hi").hang_headers());
    let socket = generate(&server, &hello()).await;
    timeout(PATIENCE, mock.wait_for_requests(1)).await.unwrap();
    drop(socket);
    timeout(PATIENCE, mock.wait_for_disconnects(1)).await.unwrap();

    mock.push(Reply::stream().text("a").hang());
    let mut socket = generate(&server, &hello()).await;
    socket.read_u8().await.unwrap();
    assert_eq!(mock.disconnects(), 1);
    drop(socket);
    timeout(PATIENCE, mock.wait_for_disconnects(2)).await.unwrap();
}

#[tokio::test]
async fn dropping_the_server_closes_its_connections() {
    let mock = Mock::new();
    let server = mock.serve().await;
    mock.push(Reply::text("Hi").hang_headers());
    let socket = generate(&server, &hello()).await;
    timeout(PATIENCE, mock.wait_for_requests(1)).await.unwrap();
    drop(server);
    assert_eq!(read(socket).await, "");
}

#[tokio::test]
async fn cors_admits_only_the_services_headers() {
    let server = Mock::new().serve().await;
    let preflight = async |names| {
        let header = format!("origin: http://page\r\naccess-control-request-headers: {names}");
        read(open(&server, &format!("OPTIONS {STREAM}"), &header, "").await).await
    };
    let allowed = "access-control-allow-origin: http://page";
    let good = preflight("Content-Type, x-goog-api-key").await;
    assert!(good.starts_with("HTTP/1.1 200") && good.contains(allowed), "{good}");
    let bad = preflight("content-type,api-revision").await;
    assert!(bad.starts_with("HTTP/1.1 403") && !bad.contains(allowed), "{bad}");

    let error =
        read(open(&server, &format!("POST {STREAM}"), "origin: http://page", "").await).await;
    assert!(error.starts_with("HTTP/1.1 403") && error.contains(allowed), "{error}");
}

#[tokio::test]
async fn control_routes_script_and_inspect() {
    let mock = Mock::new();
    let server = mock.serve().await;
    let steps = json!([{"text": "a"}, {"raw": [33, 33]}, {"hold": "a gate"}, "stop"]);
    let replies = json!([{"stream": steps}, {"call": {"name": "f"}, "holdHeaders": "g"}]);
    assert_eq!(control(&server, "replies", replies).await, "200");
    assert_eq!(control(&server, "decisions", json!({"noul": 0.9})).await, "200");
    let misspelt = json!([{"text": "a"}, {"text": "a", "holdHeader": "g"}]);
    assert_eq!(control(&server, "replies", misspelt).await, "400");

    let socket = generate(&server, &hello()).await;
    let seen = record(&server, "wait/requests/1").await;
    assert_eq!(seen["requests"][0]["body"], hello().to_string());
    assert_eq!(seen["requests"][0]["headers"]["x-goog-api-key"], "key");
    assert_eq!(seen["unusedReplies"], 2);
    control(&server, "release/a%20gate", Value::Null).await;
    let response = read(socket).await;
    assert!(response.contains("text/event-stream") && response.contains("\r\n!!\r\n"));
    assert!(response.contains("STOP") && response.ends_with("\r\n0\r\n\r\n"));

    assert_eq!(control(&server, "settings", json!({"contextLimt": 1})).await, "400");
    assert_eq!(control(&server, "settings", json!({"contextLimit": 1})).await, "200");
    assert!(read(generate(&server, &hello()).await).await.contains("token count exceeds"));

    control(&server, "reset", Value::Null).await;
    assert_eq!(record(&server, "requests").await["requests"], json!([]));
    control(&server, "replies/fallback", json!({"text": "Again"})).await;
    assert!(read(generate(&server, &hello()).await).await.contains("Again"));
}
