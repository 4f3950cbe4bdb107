//! The requests that the server refuses. If one got through to the mock, the test would fail.

use reqwest::Method;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{MODEL_CALL, Served, ask, hello};
use crate::world::{World, soon};

const SESSION: &str = "web-gemini-agent-1";
const COMMANDS: &str = "/api/sessions/web-gemini-agent-1/commands";
const ROUTES: [(Method, &str); 9] = [
    (Method::GET, "/api/server"),
    (Method::GET, "/api/sessions"),
    (Method::GET, "/api/sessions/web-gemini-agent-1"),
    (Method::DELETE, "/api/sessions/web-gemini-agent-1"),
    (Method::GET, "/api/sessions/web-gemini-agent-1/events"),
    (Method::POST, COMMANDS),
    (Method::POST, MODEL_CALL),
    (Method::POST, "/v1beta/interactions"),
    (Method::POST, "/v1beta/decisions"),
];

async fn start() -> (World, Served) {
    let world = World::new().await;
    let served = Served::start(&world, &["--backend", "gemini"]).await;
    (world, served)
}

/// Sends bytes that a client would tidy up or refuse, and gives the response.
async fn raw(served: &Served, target: &str, header: &str, body: &[u8]) -> String {
    let (address, token) = (served.origin.strip_prefix("http://").unwrap(), &served.token);
    let head = format!(
        "POST {target} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\nconnection: close\r\n{header}\r\n\r\n"
    );
    let (mut stream, mut response) = (TcpStream::connect(address).await.unwrap(), String::new());
    soon(stream.write_all(&[head.as_bytes(), body].concat())).await.unwrap();
    soon(stream.read_to_string(&mut response)).await.unwrap();
    response
}

#[tokio::test]
async fn every_route_needs_the_token_in_its_header() {
    let (world, served) = start().await;
    let token = served.token.as_str();
    for (method, path) in ROUTES {
        let request = || served.without_token(method.clone(), path);
        for request in [
            request(),
            request().bearer_auth(""),
            request().bearer_auth(&token[..31]),
            request().bearer_auth(format!("{token}0")),
            request().bearer_auth("0".repeat(32)),
            request().header("cookie", format!("token={token}")),
        ] {
            ask(request).await.is(401, "open the link that turnkeep serve printed");
        }
    }
    assert!(world.mock.requests().is_empty());
}

#[tokio::test]
async fn another_host_or_origin_is_refused_even_with_the_token() {
    let (_world, served) = start().await;
    for (method, path) in
        ROUTES.into_iter().chain([(Method::GET, "/"), (Method::OPTIONS, COMMANDS)])
    {
        let request = || served.request(method.clone(), path);
        for host in
            ["site.test", "localhost.site.test", "127.0.0.1.site.test", "a@localhost", "192.0.2.1"]
        {
            ask(request().header("host", host)).await.is(403, "Host header");
        }
        for origin in
            ["http://site.test", "null", "http://127.0.0.1:1", &format!("{}0", served.origin)]
        {
            let answer = ask(request().header("origin", origin)).await.is(403, "Origin header");
            assert!(!answer.headers.contains_key("access-control-allow-origin"));
        }
    }
    // Another loopback port is accepted, since a tunnel gives the page one.
    for host in ["localhost:9000", "127.0.0.1:9000", "[::1]:9000"] {
        let request = served.get("/api/server").header("host", host);
        ask(request.header("origin", format!("http://{host}"))).await.ok();
    }
}

#[tokio::test]
async fn only_the_model_and_decision_calls_are_forwarded() {
    let (_world, served) = start().await;
    for target in [
        "/v1beta/files",
        "/v1beta/models",
        "/v1beta/models/m:countTokens",
        "/v1beta/models/:streamGenerateContent",
        "/v1beta/models/../tunedModels/m:streamGenerateContent",
        "/v1beta/models/..%2Ffiles%3F:streamGenerateContent",
        "/v1beta/models/m:streamGenerateContent?alt=sse&key=other",
        "/v1beta/interactions/1",
        "/v1beta/decisions/../../mock/reset",
    ] {
        let response = raw(&served, target, "content-length: 0", b"").await;
        assert!(response.contains("forwards only"), "{target}: {response}");
    }
    ask(served.get(MODEL_CALL)).await.is(404, "forwards only");
    ask(served.post("/mock/reset", hello())).await.is(404, "no such route");
}

#[tokio::test]
async fn a_body_over_the_cap_is_refused_whether_or_not_it_declares_its_length() {
    let (_world, served) = start().await;
    let size = 100_000_001;
    let chunk = [format!("{size:x}\r\n").into_bytes(), vec![b' '; size]].concat();
    for target in [MODEL_CALL, COMMANDS] {
        for response in [
            raw(&served, target, &format!("content-length: {size}"), b"").await,
            raw(&served, target, "transfer-encoding: chunked", &chunk).await,
        ] {
            assert!(
                response.starts_with("HTTP/1.1 413") && response.contains("100 MB"),
                "{response}"
            );
        }
    }
}

#[tokio::test]
async fn a_command_cannot_name_a_program_a_folder_or_a_model() {
    let (world, served) = start().await;
    for field in ["command", "agent", "cwd", "model", "baseUrl"] {
        let send = json!({"type": "send", "content": [{"text": "Hi"}], field: "cat"});
        served.command(SESSION, send).await.is(400, "unknown field");
    }
    served.command(SESSION, json!({"type": "run"})).await.is(400, "unknown variant");
    ask(served.post(COMMANDS, "{".into())).await.is(400, "invalid_input");
    served.say("web-cat-1", "Hi").await.is(400, "this server has no agent `cat`");
    assert!(!world.path("home").exists());
}

#[tokio::test]
async fn sessions_of_the_terminal_are_out_of_reach() {
    let (world, served) = start().await;
    world.say("diary", "Secret", "Kept").await;
    assert_eq!(ask(served.get("/api/sessions")).await.ok(), json!([]));
    for name in ["diary", "web-a-%2F..%2Fdiary"] {
        for (method, rest) in [(Method::GET, ""), (Method::DELETE, ""), (Method::GET, "/events")] {
            let request = served.request(method, &format!("/api/sessions/{name}{rest}"));
            ask(request).await.is(400, "are named web-");
        }
        served.say(name, "Hi").await.is(400, "are named web-");
    }
    assert_eq!(world.files("home/sessions"), ["diary.jsonl"]);
}
