//! What a scripted reply sends, and when.

use std::io::ErrorKind;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;

use super::*;

async fn events(mock: &Mock) -> Vec<Value> {
    let parse = |chunk: Vec<u8>| {
        let event = chunk.strip_prefix(b"data: ").unwrap().strip_suffix(b"\r\n\r\n").unwrap();
        serde_json::from_slice::<Value>(event).unwrap()
    };
    stream(mock).await.map_ok(parse).try_collect().await.unwrap()
}

#[tokio::test]
async fn text_ends_with_a_signed_empty_part() {
    let mock = Mock::new();
    mock.push(Reply::text("Hi").usage(7, 2));
    let [first, last] = &events(&mock).await[..] else { panic!("expected two events") };
    assert_eq!(first["candidates"][0]["content"], model(json!({"text": "Hi"})));
    let signed = json!({"text": "", "thoughtSignature": "b3BhcXVlIHZhbHVlIDAwMDAwMQ=="});
    assert_eq!(last["candidates"][0]["content"], model(signed));
    assert_eq!(last["candidates"][0]["finishReason"], "STOP");
    assert_eq!(last["usageMetadata"]["totalTokenCount"], 9);
}

#[tokio::test]
async fn parallel_calls_have_their_own_ids_and_one_signature() {
    let mock = Mock::new();
    mock.push(Reply::calls([("f", json!({})), ("f", json!({}))]));
    let events = events(&mock).await;
    let parts = &events[0]["candidates"][0]["content"]["parts"];
    assert_ne!(parts[0]["functionCall"]["id"], parts[1]["functionCall"]["id"]);
    assert!(parts[0]["thoughtSignature"].is_string() && parts[1]["thoughtSignature"].is_null());
    assert_eq!(events[1]["usageMetadata"]["promptTokenCount"], mock.requests()[0].tokens());
}

#[tokio::test]
async fn a_unary_reply_is_the_events_merged() {
    let mock = Mock::new();
    mock.push(Reply::stream().thought("t").text("a").text("b").finish("STOP").usage(1, 2));
    let expected = json!({
        "candidates": [{
            "content": model(json!([{"text": "t", "thought": true}, {"text": "ab"}])),
            "finishReason": "STOP",
            "index": 0,
        }],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 2, "totalTokenCount": 3},
    });
    assert_eq!(post(&mock, &unary("new"), &hello()).await, (200, expected));
}

#[tokio::test]
async fn the_queue_comes_before_the_fallback_and_having_neither_is_a_violation() {
    let mock = Mock::new();
    assert_eq!(post(&mock, STREAM, &hello()).await.0, 400);
    assert!(mock.violations()[0].contains("no reply scripted"));

    mock.respond_with(|request| Reply::api_error(503, request.last_user_text()));
    mock.push(Reply::error(429, json!([1])));
    assert_eq!(post(&mock, STREAM, &hello()).await, (429, json!([1])));
    let busy = json!({"error": {"code": 503, "message": "Hello", "status": "UNAVAILABLE"}});
    assert_eq!(post(&mock, STREAM, &hello()).await, (503, busy));
}

#[tokio::test(start_paused = true)]
async fn steps_play_in_order() {
    let (mock, minute, start) = (Mock::new(), Duration::from_secs(60), Instant::now());
    let reply = Reply::stream().raw([0xE2]).delay(minute).raw([0x82]).hold("gate").reset();
    mock.push(reply.delay_headers(minute));
    let mut chunks = stream(&mock).await;
    assert_eq!((chunks.try_next().await.unwrap(), start.elapsed()), (Some(vec![0xE2]), minute));
    assert_eq!((chunks.try_next().await.unwrap(), start.elapsed()), (Some(vec![0x82]), minute * 2));
    assert!(chunks.next().now_or_never().is_none());
    mock.release("gate");
    assert_eq!(chunks.try_next().await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    drop(chunks);
    assert_eq!(mock.disconnects(), 0);
}

#[tokio::test]
async fn leaving_before_the_end_is_a_disconnect() {
    let mock = obliging();
    mock.push(Reply::stream().end().hang_headers());
    assert!(stream(&mock).now_or_never().is_none());
    assert_eq!(mock.disconnects(), 1);

    mock.push(Reply::stream().hang());
    assert!(stream(&mock).await.next().now_or_never().is_none());
    assert_eq!(mock.disconnects(), 2);

    events(&mock).await;
    assert_eq!(mock.disconnects(), 2);

    let left_over = stream(&mock).await;
    mock.reset();
    drop(left_over);
    assert_eq!(mock.disconnects(), 0);
}
