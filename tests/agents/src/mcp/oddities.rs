//! Servers that bend the protocol, on each transport, and one that speaks only its newest version.

use super::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/mcp");

async fn on_each_transport(test: impl AsyncFn(&Chat)) {
    let (peers, script) = (Peers::find(), format!("{FOLDER}/odd_server.mjs"));
    test(&Chat::allowing(Server::command("node", [&script, "stdio"])).await).await;
    for form in ["json", "sse"] {
        let (_node, url) = peers.on_http(&script, form).await;
        test(&Chat::allowing(Server::url(url)).await).await;
    }
}

async fn answering(chat: &Chat, fields: &str) -> (ToolStatus, Value) {
    chat.call("lab_say", json!({"text": format!(r#"{{"jsonrpc":"2.0",{fields}}}"#)})).await
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_malformed_field_does_not_spoil_the_rest_of_a_listing_or_a_result() {
    on_each_transport(async |chat| {
        let names: Vec<_> = chat.toolbox.tools().iter().map(|tool| tool.name()).collect();
        assert_eq!(names, ["lab_say", "lab_forget", "lab_count"]);
        for (result, output) in [
            (r#"{"content":[{"type":"text","text":"a\ud83d"}]}"#, json!("a\u{fffd}")),
            (r#"{"content":[{"type":"text","text":5}],"isError":null}"#, json!("5")),
            (r#"{"content":[{"type":"text","text":"a","annotations":3}],"_meta":1}"#, json!("a")),
            (r#"{"content":"a","isError":"false"}"#, json!("a")),
            (r#"{"toolResult":1}"#, json!({"toolResult": 1})),
            (
                r#"{"content":[{"type":"hologram"},{"text":"a"}]}"#,
                json!("[Content of an unknown kind was left out.]\na"),
            ),
        ] {
            let fields = format!(r#""id":"$ID","error":null,"result":{result}"#);
            assert_eq!(answering(chat, &fields).await, (ToolStatus::Ok, output), "{result}");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_reply_that_cannot_be_read_ends_its_call_and_no_other() {
    on_each_transport(async |chat| {
        let deep = format!(r#""id":$ID,"result":{}{}"#, "[".repeat(200), "]".repeat(200));
        for (fields, words) in [
            (r#""id":$ID,"result":{"structuredContent":{"mean":NaN}}"#, "may have run"),
            (&deep, "may have run"),
            (r#""id":$ID"#, "may have run"),
            (r#""id":$ID,"error":"No such table""#, "No such table"),
            (r#""id":null,"error":{"code":-32700,"message":"Parse error"}"#, "Parse error"),
        ] {
            let (status, output) = answering(chat, fields).await;
            assert_eq!(status, ToolStatus::Error, "{fields}");
            assert_says(output, &["`lab`", words]);
        }
        assert_eq!(chat.call("lab_count", json!({})).await.1, "call 6");
    })
    .await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_program_may_log_before_its_reply_but_not_answer_another_request() {
    let script = format!("{FOLDER}/odd_server.mjs");
    let chat = Chat::allowing(Server::command("node", [&script, "stdio"])).await;

    let text = r#"Loading...{"jsonrpc":"2.0","id":$ID,"result":{"content":"a"}}"#;
    assert_eq!(chat.call("lab_say", json!({"text": text})).await, (ToolStatus::Ok, json!("a")));
    let text = "{\n  \"id\": $ID,\n  \"result\": {\n    \"content\": \"b\"\n  }\n}";
    assert_eq!(chat.call("lab_say", json!({"text": text})).await, (ToolStatus::Ok, json!("b")));
    assert_says(answering(&chat, r#""id":999,"result":{}"#).await.1, &["fits no request"]);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_call_is_sent_again_if_the_session_is_lost_but_not_if_the_tool_says_so() {
    on_each_transport(async |chat| {
        let own = r#""id":$ID,"error":{"code":-32000,"message":"Unknown session"}"#;
        assert_eq!(answering(chat, own).await.0, ToolStatus::Error);
        assert_eq!(chat.call("lab_forget", json!({})).await.1, "call 2");

        assert_eq!(chat.call("lab_count", json!({})).await.0, ToolStatus::Ok);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_that_speaks_only_protocol_2026_07_28_is_reached() {
    let (peers, script) = (Peers::find(), format!("{FOLDER}/modern_server.mjs"));
    let (_node, url) = peers.on_http(&script, "http").await;
    for server in [Server::command("node", [&script]), Server::url(url)] {
        let chat = Chat::allowing(server).await;
        assert_eq!(chat.call("lab_greet", json!({})).await, (ToolStatus::Ok, json!("Hello.")));
    }
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_call_that_ran_and_gave_an_http_error_is_not_sent_again() {
    let (_node, url) = Peers::find().on_http(format!("{FOLDER}/odd_server.mjs"), "json").await;
    let chat = Chat::allowing(Server::url(url)).await;

    for text in ["400 The payment session expired", "404 No such order"] {
        assert_says(chat.call("lab_say", json!({"text": text})).await.1, &[&text[4..]]);
    }

    assert_eq!(chat.call("lab_count", json!({})).await.1, "call 3");
}
