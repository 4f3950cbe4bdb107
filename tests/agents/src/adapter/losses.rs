//! Text, context, usage and files that could be lost on the way to or from an agent.

use test_support::chunk;
use turnkeep::ErrorKind;

use super::*;

#[tokio::test]
async fn text_just_after_the_prompts_answer_belongs_to_its_turn() {
    let mut pair = Pair::new(Config::new()).await;
    let (turn, prompt) = pair.begin("Hi").await;
    pair.agent.say("a", "12").await;
    let end_turn =
        json!({"jsonrpc": "2.0", "id": prompt["id"], "result": {"stopReason": "end_turn"}});
    let params = json!({"sessionId": "a", "update": chunk("50")});
    let late = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
    pair.agent.write(format!("{end_turn}\n{late}\n")).await;
    assert_eq!(end(&turn).await.text, "1250");
}

#[tokio::test]
async fn a_text_stream_fails_when_the_agent_restarts_its_reply() {
    let mut pair = Pair::new(Config::new()).await;
    let (turn, prompt) = pair.begin("Hi").await;
    let (handle, mut text) = (turn.handle(), turn.text());
    pair.agent.say("a", "Hal").await;
    assert_eq!(soon(text.next()).await.unwrap().unwrap(), "Hal");
    let mut again = chunk("Whole");
    again["_meta"] = json!({"reset": true});
    pair.agent.update("a", again).await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    assert_eq!(soon(text.next()).await.unwrap().unwrap_err().kind(), ErrorKind::BadReply);
    assert_eq!(soon(handle.result()).await.text, "Whole");
}

#[tokio::test]
async fn an_agent_that_forgets_cancelled_turns_is_told_of_them_until_one_ends() {
    let pair = Pair::open(Config::new(), async |it| greet_as(it, "gemini-cli", json!({})).await);
    let mut pair = pair.await.unwrap();
    for file in ["a.txt", "b.txt"] {
        let (mut turn, prompt) = pair.begin("Edit").await;
        let edit =
            json!({"toolCallId": file, "kind": "edit", "status": "completed", "title": file});
        update(&mut pair.agent, "tool_call", edit).await;
        until(&mut turn, "result Ok").await;
        turn.cancel();
        pair.agent.expect("session/cancel").await;
        pair.agent.end_turn(&prompt, "cancelled").await;
        end(&turn).await;
    }
    for is_told in [true, false] {
        let (turn, prompt) = pair.begin("Well?").await;
        let sent = prompt["params"]["prompt"].to_string();
        assert_eq!([sent.contains("a.txt"), sent.contains("b.txt")], [is_told; 2], "{sent}");
        pair.agent.end_turn(&prompt, "end_turn").await;
        end(&turn).await;
    }
}

#[tokio::test]
async fn an_agent_that_has_lost_its_session_starts_afresh_within_the_turn() {
    let mut pair = Pair::new(Config::new()).await;
    pair.assert_next_turn_works().await;
    let (turn, prompt) = pair.begin("Hi").await;
    pair.agent.fail(&prompt, json!({"code": -32603, "message": "Session not found"})).await;
    let agent = &mut pair.agent;
    agent.greet(json!({"sessionId": "b"})).await;
    let prompt = agent.expect("session/prompt").await;
    agent.end_turn(&prompt, "end_turn").await;
    let steps = outline(turn).await;
    assert!(steps[0].starts_with("The agent starts afresh") && steps[1] == "Done", "{steps:?}");
}

#[tokio::test]
async fn input_tokens_include_the_cache_however_the_agent_counts() {
    let mut pair = Pair::new(Config::new()).await;
    for input in [100, 40] {
        let (turn, prompt) = pair.begin("Hi").await;
        let usage = json!({"inputTokens": input, "cachedReadTokens": 60, "outputTokens": 5, "totalTokens": 105});
        pair.agent.reply(&prompt, json!({"stopReason": "end_turn", "usage": usage})).await;
        assert_eq!(end(&turn).await.usage.prompt_tokens, 100);
    }
}

#[tokio::test]
async fn a_text_file_reaches_an_agent_that_takes_no_documents() {
    let mut pair = Pair::new(Config::new()).await;
    let mail = turnkeep::Media::inline("text/plain", "Dear Sir").named("mail.txt");
    let _turn = pair.chat.chat(turnkeep::Content::from(mail).with("Summarise")).unwrap();
    let prompt = pair.agent.expect("session/prompt").await;
    let first = prompt["params"]["prompt"][0]["text"].as_str().unwrap();
    assert!(first.contains("mail.txt") && first.contains("Dear Sir"), "{first}");
}
