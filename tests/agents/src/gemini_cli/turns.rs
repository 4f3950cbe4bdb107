//! Turns, interrupts and timeouts.

use std::{future, time::Duration};

use futures_util::StreamExt;
use serde_json::json;
use test_support::{RELAY, Script, chunk, members, soon};
use tokio::{join, time::Instant};
use turnkeep::{
    Verdict,
    gemini_cli::{ClientConfig, Error, Hooks, Message, UserContent, query},
};

use super::{Pair, greet, outline, rest};
use crate::clock::LIMIT;

#[tokio::test]
async fn updates_become_messages() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    let piece =
        |kind: &str, content| json!({"sessionUpdate": format!("{kind}_chunk"), "content": content});
    let text = json!({"type": "text", "text": "Hm"});
    let updates = [
        piece("user_message", text.clone()),
        piece("agent_thought", text),
        piece("agent_message", json!({"type": "image", "mimeType": "image/png", "data": "AA=="})),
        piece("agent_message", json!({"type": "hologram"})),
        json!({"sessionUpdate": "plan", "entries": []}),
        json!({"sessionUpdate": "weather"}),
    ];
    let seen = pair.turn(async |agent| {
        for update in updates {
            agent.update("a", update).await;
        }
    });
    let events = ["event agent_message_chunk", "event plan", "event weather", "success"];
    assert_eq!(seen.await, [&[r#"user [Text("Hm")]"#, "(Hm)", "image/png"][..], &events].concat());
}

#[tokio::test]
async fn a_turn_excludes_another_until_its_result_is_read() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    let mut first = pair.client.send("One").await.unwrap();
    assert!(matches!(pair.client.send("Two").await, Err(Error::TurnInProgress)));
    let prompt = pair.agent.expect("session/prompt").await;
    pair.agent.end_turn(&prompt, "refusal").await;

    assert_eq!(outline(&first.next().await.unwrap().unwrap()), "system");
    assert_eq!(outline(&first.next().await.unwrap().unwrap()), "refusal");
    let second = pair.client.send("Two").await.unwrap();
    assert!(first.next().await.is_none());
    let prompt = pair.agent.expect("session/prompt").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    assert!(matches!(rest(second).await[..], [Message::Result { num_turns: 2, .. }]));
}

#[tokio::test]
async fn a_dropped_stream_cancels_and_leaves_nothing_for_the_next_turn() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    drop(pair.client.send("One").await.unwrap());
    let dropped = pair.agent.expect("session/prompt").await;
    pair.agent.expect("session/cancel").await;

    let (messages, ()) = join!(biased; super::turn(&pair.client, "Two"), async {
        pair.agent.say("a", "Leftover").await;
        pair.agent.end_turn(&dropped, "cancelled").await;
        let prompt = pair.agent.expect("session/prompt").await;
        pair.agent.say("a", "Fresh").await;
        pair.agent.end_turn(&prompt, "end_turn").await;
    });
    assert_eq!(messages.iter().map(outline).collect::<Vec<_>>(), ["Fresh", "success"]);
}

#[tokio::test]
async fn an_ignored_interrupt_signals_the_child_after_5_s_even_if_nobody_reads() {
    // These tests may run as a background job, and a shell cannot undo its ignored SIGINT.
    let heeding = r#"exec perl -e '$SIG{INT} = "DEFAULT"; exec @ARGV' sh -c"#;
    assert_interrupt_ends_it_by("SIGINT", &format!(r#"{heeding} '{RELAY}' "$0""#)).await;
}

#[tokio::test]
async fn a_child_that_ignores_the_signal_too_is_stopped() {
    let ignoring = |signals| format!("trap '' {signals}; {RELAY}");
    let (deaf, stubborn) = (ignoring("INT"), ignoring("INT TERM"));
    join!(
        assert_interrupt_ends_it_by("SIGTERM", &deaf),
        assert_interrupt_ends_it_by("SIGKILL", &stubborn),
    );
}

#[tokio::test]
async fn a_child_that_ends_its_turn_on_the_signal_is_kept() {
    let answering = r#"exec perl -e '
        $| = 1;
        $SIG{INT} = sub { print qq({"method":"signalled"}\n) };
        print while <STDIN>'"#;
    let relay = RELAY.replace("exec cat", answering);
    let mut pair = Pair::relayed_by(&relay, ClientConfig::new()).await;
    let stream = pair.client.send("Hi").await.unwrap();
    let (interrupted, ()) = join!(soon(pair.client.interrupt()), async {
        let prompt = pair.agent.expect("session/prompt").await;
        pair.agent.expect("session/cancel").await;
        pair.agent.expect("signalled").await;
        pair.agent.end_turn(&prompt, "cancelled").await;
    });
    interrupted.unwrap();
    assert_eq!(rest(stream).await.last().map(outline).unwrap(), "cancelled");
    pair.assert_next_turn_works().await;
}

async fn assert_interrupt_ends_it_by(signal: &str, relay: &str) {
    let mut pair = Pair::relayed_by(relay, ClientConfig::new()).await;
    pair.client.interrupt().await.unwrap();
    pair.agent.sync().await;

    let (stream, start) = (pair.client.send("Hi").await.unwrap(), Instant::now());
    soon(pair.client.interrupt()).await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(5));

    let items: Vec<_> = soon(stream.collect()).await;
    let [Ok(_), Err(error @ Error::ProcessExited { .. })] = &items[..] else { panic!("{items:?}") };
    let message = error.to_string();
    assert!(message.contains("session a can be resumed") && message.contains(signal), "{message}");
    assert!(!pair.client.is_connected());
}

#[tokio::test]
async fn silence_times_out_and_cancels_the_turn() {
    let mut pair = Pair::new(ClientConfig::new().read_timeout(LIMIT)).await;
    let stream = pair.client.send("Hi").await.unwrap();
    let prompt = pair.agent.expect("session/prompt").await;
    // The paused clock jumps to the timeout, since the child sends nothing.
    tokio::time::pause();
    let items: Vec<_> = soon(stream.collect()).await;
    tokio::time::resume();
    assert!(matches!(items[..], [Ok(_), Err(Error::Timeout(_))]), "{items:?}");
    pair.agent.expect("session/cancel").await;
    pair.agent.end_turn(&prompt, "cancelled").await;
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_bad_image_is_not_sent() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    for image in [
        UserContent::image_base64("text/plain", "AA=="),
        UserContent::image_base64("image/png", "data:image/png;base64,AA=="),
        UserContent::image_base64("image/png", ""),
        UserContent::image_url("cat.png"),
    ] {
        assert!(matches!(
            pair.client.send_content(vec![image]).await,
            Err(Error::ImageValidation(_))
        ));
    }
    assert!(matches!(pair.client.send(" ").await, Err(Error::Config(_))));

    let (url, wrapped) = ("file:///cat.png", UserContent::image_base64("image/PNG", "AA\r\n==\n"));
    let _turn = pair.client.send_content(vec![UserContent::image_url(url), wrapped]).await.unwrap();
    let link = json!({"type": "resource_link", "uri": url, "name": url});
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AA=="});
    assert_eq!(pair.agent.expect("session/prompt").await["params"]["prompt"], json!([link, image]));
}

#[tokio::test]
async fn a_prompt_hook_blocks_by_refusing_or_by_taking_too_long() {
    let hooks = Hooks::new().user_prompt_submit(|text| async move {
        Ok(match text.as_str() {
            "Hi" => Verdict::Allow,
            "Wait" => future::pending().await,
            _ => Verdict::refuse(text),
        })
    });
    let config = ClientConfig::new().hooks(hooks).hook_timeout(Duration::from_millis(20));
    let mut pair = Pair::new(config).await;
    let blocks = vec![UserContent::text("One"), UserContent::text("Two")];
    let refused = pair.client.send_content(blocks).await.err();
    assert_eq!(refused, Some(Error::Config("a hook blocked the prompt: One\n\nTwo".into())));
    assert!(
        matches!(pair.client.send("Wait").await, Err(Error::Config(why)) if why.contains("20 ms"))
    );
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn query_withdraws_the_text_of_a_broken_stream_and_closes() {
    let script = Script::new(RELAY);
    let (config, mut agent) = (ClientConfig::new().cli_path(script.path()), script.agent());
    let (messages, ()) = join!(query(config.clone().prompt("Hi")), async {
        greet(&mut agent).await;
        let prompt = agent.expect("session/prompt").await;
        agent.say("a", "First. ").await;
        agent.update("a", json!({"sessionUpdate": "tool_call", "toolCallId": "c"})).await;
        agent.say("a", "Sec").await;
        let mut retried = chunk("Second.");
        retried["_meta"] = json!({"retry": true, "reset": true});
        agent.update("a", retried).await;
        agent.end_turn(&prompt, "end_turn").await;
    });
    let text: String = messages.unwrap().iter().filter_map(Message::assistant_text).collect();
    assert_eq!(text, "First. Second.");
    assert_eq!(members(script.pid()).await, [""; 0]);

    let (without_a_prompt, ()) = join!(query(config), greet(&mut agent));
    assert!(matches!(without_a_prompt, Err(Error::Config(_))));
    assert_eq!(members(script.pid()).await, [""; 0]);
}
