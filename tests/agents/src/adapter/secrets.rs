//! Secrets that an agent quotes are hidden in errors, steps and the log.

use turnkeep::mcp;

use super::*;

#[tokio::test]
async fn credentials_stay_out_of_the_agents_errors() {
    let script = script();
    let mut agent = script.agent();
    let options = AgentOptions::from(AgentCommand::new(script.path()).env("MY_KEY", "sesame-key"))
        .mcp_server("a", mcp::Server::command("fs", ["/"]).env("DATABASE", "sesame-env"))
        .mcp_server("b", mcp::Server::url("http://127.0.0.1/").header("Auth", "Bearer sesame-web"));
    let (chat, _) = join!(soon(acp::open(options, Config::new())), async {
        agent.initialize(json!({"mcpCapabilities": {"http": true}})).await;
        agent.serve("session/new", json!({"sessionId": "a"})).await
    });
    let chat = chat.unwrap();
    let turn = chat.chat("Hi").unwrap();
    let prompt = agent.expect("session/prompt").await;
    let data = json!({"details": "sesame-env sesame-web"});
    agent.fail(&prompt, json!({"code": 403, "message": "bad sesame-key", "data": data})).await;
    let error = end(&turn).await.error.unwrap();
    assert!(error.message().ends_with("bad [hidden]: [hidden] [hidden] (code 403)"), "{error}");
}

#[tokio::test]
async fn a_secret_stays_out_of_the_log_even_when_split_across_chunks() {
    let script = script();
    let mut agent = script.agent();
    let command = AgentCommand::new(script.path()).env("MY_KEY", "sesame-opens");
    let (chat, _) =
        join!(soon(acp::open(command, Config::new())), agent.greet(json!({"sessionId": "a"})));
    let chat = chat.unwrap();
    let saved = || String::from_utf8(chat.history_bytes().unwrap()).unwrap();
    let turn = chat.chat("Hi").unwrap();
    let prompt = agent.expect("session/prompt").await;
    let call = json!({
        "toolCallId": "1", "status": "completed",
        "rawInput": {"command": "login sesame-opens"}, "rawOutput": "MY_KEY=sesame-opens",
    });
    update(&mut agent, "tool_call", call).await;
    agent.say("a", "It is sesame").await;
    soon(async {
        while !saved().contains("It is") {
            tokio::task::yield_now().await;
        }
    })
    .await;
    agent.say("a", "-opens.").await;
    agent.reply(&prompt, json!({"stopReason": "end_turn"})).await;

    assert_eq!(end(&turn).await.text, "It is [hidden].");
    assert!(outline(turn).await.ends_with(&["It is ", "[hidden].", "Done"].map(String::from)));
    assert!(saved().contains("MY_KEY=[hidden]") && !saved().contains("sesame"), "{}", saved());
}
