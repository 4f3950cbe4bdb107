//! The page's model calls, which the server forwards with its own key.

use axum::{Router, http::StatusCode, response::IntoResponse};
use mock_gemini::Reply;
use serde_json::json;
use tokio::net::TcpListener;

use super::{MODEL_CALL, Served, ask, command, hello};
use crate::world::{KEY, World, soon};

/// Starts `serve` so that it forwards to `upstream` in place of the mock.
async fn serve_in_front_of(world: &World, upstream: Router) -> Served {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/gateway/v1beta/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, upstream).into_future());
    Served::run(command(world, &[]).env("GOOGLE_GEMINI_BASE_URL", url)).await
}

#[tokio::test]
async fn an_answer_streams_and_a_disconnect_aborts_it() {
    let world = World::new().await;
    let served = Served::start(&world, &[]).await;
    world.mock.push(Reply::stream().text("Once upon").hang());
    let mut response = soon(served.post(MODEL_CALL, hello()).send()).await.unwrap();
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains("Once upon") {
        seen.extend(soon(response.chunk()).await.unwrap().unwrap());
    }
    drop(response);
    soon(world.mock.wait_for_disconnects(1)).await;

    world.mock.push(Reply::text("Never").hang_headers());
    tokio::select! {
        answer = ask(served.post(MODEL_CALL, hello())) => panic!("{answer:?}"),
        () = world.mock.wait_for_requests(2) => {}
    }
    soon(world.mock.wait_for_disconnects(2)).await;
}

#[tokio::test]
async fn each_call_has_our_key_and_no_header_crosses_either_way() {
    let world = World::new().await;
    let echo = async |request: axum::extract::Request| {
        let mut names = Vec::from_iter(request.headers().keys().map(|name| name.as_str()));
        names.sort();
        let has_key = request.headers()["x-goog-api-key"] == KEY;
        ([("set-cookie", "a=b")], format!("{} {has_key} {}", request.uri(), names.join(" ")))
    };
    let served = serve_in_front_of(&world, Router::new().fallback(echo)).await;
    for path in [MODEL_CALL, "/v1beta/interactions", "/v1beta/decisions"] {
        let request = served.post(path, hello()).header("origin", &served.origin);
        let request = request.header("cookie", "c=d").header("x-goog-api-key", "theirs");
        let answer = ask(request.header("x-http-method-override", "DELETE")).await;
        let names = "accept content-length content-type host x-goog-api-key";
        assert_eq!(answer.body, format!("/gateway{path} true {names}"));
        assert!(!answer.headers.contains_key("set-cookie"));
    }
}

#[tokio::test]
async fn a_quoted_key_is_hidden_wherever_the_stream_is_split() {
    let world = World::new().await;
    let served = Served::start(&world, &[]).await;
    world.mock.push(Reply::api_error(403, &format!("Consumer 'api_key:{KEY}' is suspended")));
    ask(served.post(MODEL_CALL, hello())).await.is(403, "'api_key:[hidden]' is suspended");

    for split in 1..KEY.len() {
        let (gate, (start, end)) = (split.to_string(), KEY.split_at(split));
        let reply = Reply::stream().raw(format!("<{start}")).hold(&gate);
        world.mock.push(reply.raw(format!("{end}>{start}")).end());
        let mut response = soon(served.post(MODEL_CALL, hello()).send()).await.unwrap();
        assert_eq!(soon(response.chunk()).await.unwrap().unwrap(), "<");
        world.mock.release(&gate);
        assert_eq!(soon(response.text()).await.unwrap(), format!("[hidden]>{start}"));
    }
}

#[tokio::test]
async fn a_redirect_is_neither_followed_nor_passed_on() {
    let world = World::new().await;
    let target = format!("{}{MODEL_CALL}", world.server.url());
    let redirect = (StatusCode::TEMPORARY_REDIRECT, [("location", target)]);
    let upstream = Router::new().fallback(async move || redirect.into_response());
    let served = serve_in_front_of(&world, upstream).await;
    let answer = ask(served.post(MODEL_CALL, hello())).await.is(502, "the key does not follow");
    assert!(!answer.headers.contains_key("location") && !answer.body.contains("gateway"));
    assert!(world.mock.requests().is_empty());
}

#[tokio::test]
async fn a_call_has_the_region_and_the_headers_of_the_agent_file() {
    let world = World::new().await;
    let echo = async |request: axum::extract::Request| {
        format!("{} {:?}", request.uri(), request.headers()["x-team"])
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(echo)).into_future());
    let place = "provider = 'vertex'\nmodel = 'm'\nproject = 'shop'\nlocation = 'europe-west4'";
    world.write("eu.toml", format!("{place}\nbase_url = '{url}'\nheaders = {{ x-team = 'a' }}"));
    let served = Served::start(&world, &["--backend", "gemini", "--config", "eu.toml"]).await;
    let call = "/v1beta1/publishers/google/models/m:streamGenerateContent?alt=sse";
    let answer = ask(served.post(call, hello())).await;
    answer.is(200, "/projects/shop/locations/europe-west4/").is(200, "\"a\"");
}

#[tokio::test]
async fn this_machine_is_reached_without_the_systems_proxy() {
    let (world, proxy) = (World::new().await, World::new().await);
    let served = Served::run(command(&world, &[]).env("HTTP_PROXY", proxy.server.url())).await;
    world.mock.push(Reply::text("Hello"));
    ask(served.post(MODEL_CALL, hello())).await.is(200, "Hello");
    assert!(proxy.mock.requests().is_empty());
}

#[tokio::test]
async fn with_no_key_it_still_serves_and_says_what_is_missing() {
    let world = World::new().await;
    let mut serve = command(&world, &["--backend", "gemini"]);
    serve.env_remove("GEMINI_API_KEY").env_remove("GOOGLE_GEMINI_BASE_URL");
    let served = Served::run(&mut serve).await;
    assert_eq!(ask(served.get("/api/server")).await.ok()["proxied"], json!(null));
    ask(served.post(MODEL_CALL, hello())).await.is(403, "set GEMINI_API_KEY");
    served.say("web-gemini-agent-1", "Hi").await.is(500, "no API key is set");
    served.interrupt().await.says("Try the demo");
}
