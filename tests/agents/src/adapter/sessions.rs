//! Reopening an agent's session, or starting afresh where that fails.

use mock_gemini::{Mock, Reply};
use turnkeep::{
    ErrorKind, Role, Rule,
    flow::{Flow, Stage},
    store::MemoryStore,
};

use super::*;

/// The settings of a stored conversation that has had one turn in session `a`.
async fn stored(config: Config) -> Config {
    let config = config.id("chat").store(MemoryStore::new());
    let mut pair = Pair::new(config.clone()).await;
    pair.answer(async |_| {}, "Hello").await;
    pair.chat.shutdown().await.unwrap();
    config
}

async fn new_session(agent: &mut Scripted) {
    agent.serve("session/new", json!({"sessionId": "b"})).await;
}

#[tokio::test]
async fn a_replay_before_or_after_the_load_is_not_doubled() {
    let pair = Pair::open(stored(Config::new()).await, async |agent| {
        agent.initialize(json!({"loadSession": true})).await;
        let load = agent.expect("session/load").await;
        assert_eq!(load["params"]["sessionId"], "a");
        let large = json!({"toolCallId": "1", "rawOutput": "x".repeat(30_000_000)});
        update(agent, "tool_call", large).await;
        agent.say("a", "Hel").await;
        agent.reply(&load, json!({})).await;
        agent.say("a", "lo").await;
    });
    let mut pair = pair.await.unwrap();
    pair.assert_next_turn_works().await;
    assert_eq!(texts(&pair.chat), ["Hi", "Hello", "Hi", "Again"]);
}

#[tokio::test]
async fn resuming_is_preferred_to_loading() {
    let pair = Pair::open(stored(Config::new()).await, async |agent| {
        agent.initialize(json!({"loadSession": true, "sessionCapabilities": {"resume": {}}})).await;
        assert_eq!(agent.serve("session/resume", json!({})).await["sessionId"], "a");
    });
    pair.await.unwrap().assert_next_turn_works().await;
}

async fn assert_starts_afresh(why: &str, start: impl AsyncFnOnce(&mut Scripted)) {
    let flow = Flow::new().stage(Stage::new("review").instructions("Only review."));
    let pair = Pair::open(stored(Config::new().flow(flow)).await, async |agent| {
        start(agent).await;
        new_session(agent).await;
    });
    let mut pair = pair.await.unwrap();
    let steps = pair.answer(async |_| {}, "Who?").await;
    assert!(steps[0].contains("starts afresh") && steps[0].contains(why), "{steps:?}");
    assert!(pair.agent.received.last().unwrap().to_string().contains("Only review."));
    pair.assert_next_turn_works().await;
    assert!(!pair.agent.received.last().unwrap().to_string().contains("Only review."));
    assert_eq!(pair.chat.transcript().iter().filter(|it| it.role == Role::Notice).count(), 1);
}

#[tokio::test]
async fn an_agent_that_cannot_reopen_starts_afresh() {
    assert_starts_afresh("cannot reopen", async |agent| agent.initialize(json!({})).await).await;
}

#[tokio::test]
async fn a_session_that_is_gone_starts_afresh() {
    assert_starts_afresh("(No such session).", async |agent| {
        agent.initialize(json!({"loadSession": true})).await;
        let load = agent.expect("session/load").await;
        agent
            .fail(&load, json!({"code": -32603, "message": "No such session.\n Use --resume"}))
            .await;
    })
    .await;
}

#[tokio::test]
async fn another_agent_starts_afresh() {
    assert_starts_afresh("another agent", async |agent| {
        let (info, offers) = (json!({"name": "other"}), json!({"loadSession": true}));
        let result = json!({"protocolVersion": 1, "agentInfo": info, "agentCapabilities": offers});
        agent.serve("initialize", result).await;
    })
    .await;
}

#[tokio::test]
async fn a_missing_login_does_not_give_the_session_up() {
    let pair = Pair::open(stored(Config::new()).await, async |agent| {
        agent.initialize(json!({"loadSession": true})).await;
        let load = agent.expect("session/load").await;
        agent.fail(&load, json!({"code": -32000, "message": "Log in"})).await;
    });
    assert_eq!(pair.await.err().unwrap().kind(), ErrorKind::Auth);
}

#[tokio::test]
async fn a_clear_starts_a_new_session() {
    let mut pair = Pair::new(Config::new()).await;
    pair.assert_next_turn_works().await;
    pair.chat.clear_history().unwrap();
    assert_eq!(pair.answer(new_session, "Hello").await, ["Hello", "Done"]);
    pair.assert_next_turn_works().await;
    assert_eq!(pair.agent.received.last().unwrap()["params"]["sessionId"], "b");
}

#[tokio::test]
async fn a_conversation_goes_on_with_the_gemini_api() {
    let config = Config::new().id("chat").store(MemoryStore::new());
    let mut pair = Pair::new(config.clone().rule("acp:edit", Rule::Allow)).await;
    pair.turn(async |agent| {
        let thought = json!({"content": {"type": "text", "text": "Hm"}});
        update(agent, "agent_thought_chunk", thought).await;
        ask(agent, json!({"toolCallId": "1", "kind": "edit", "title": "Edit a"})).await;
        verdict(agent).await;
        update(agent, "tool_call", json!({"toolCallId": "2", "rawInput": "ls"})).await;
        agent.say("a", "Working").await;
        report(agent, "2", "failed").await;
        report(agent, "1", "completed").await;
        agent.say("a", "Edited").await;
    })
    .await;
    pair.chat.shutdown().await.unwrap();

    let mock = Mock::new();
    let server = mock.serve().await;
    mock.push(Reply::text("I edited a."));
    let chat = turnkeep::open(config.clone().api_key("key").base_url(server.url())).await.unwrap();
    let steps = outline(chat.chat("What did you do?").unwrap()).await;
    assert_eq!(mock.violations(), [""; 0]);
    assert_eq!(steps, ["I edited a.", "Done"]);
    let request = mock.requests()[0].json.to_string();
    assert!(request.contains("Edit a") && request.contains("Edited"), "{request}");
    chat.shutdown().await.unwrap();

    // The agent's session has missed a turn, so it is not loaded.
    let steps = Pair::new(config).await.answer(async |_| {}, "Who?").await;
    assert!(steps[0].contains("starts afresh"), "{steps:?}");
}

#[tokio::test]
async fn a_version_1_history_reopens_its_session_and_is_then_tied_to_that_folder() {
    let history = include_str!("../../../conversation/fixtures/history-v1-agent.jsonl");
    let pair = Pair::open(Config::new().history(history), async |agent| {
        agent.initialize(json!({"loadSession": true})).await;
        assert_eq!(agent.serve("session/load", json!({})).await["sessionId"], "a");
    });
    let mut pair = pair.await.unwrap();
    pair.assert_next_turn_works().await;

    let (config, script) = (Config::new().history(pair.chat.history_bytes().unwrap()), script());
    let (mut agent, elsewhere) =
        (script.agent(), AgentCommand::new(script.path()).cwd(script.folder()));
    let (opened, ()) =
        join!(soon(acp::open(elsewhere, config)), agent.initialize(json!({"loadSession": true})));
    let error = opened.err().unwrap();
    assert!(error.message().contains("make that folder the working directory"), "{error}");
}
