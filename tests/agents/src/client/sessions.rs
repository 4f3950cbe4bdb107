//! Initializing, and opening, listing and configuring sessions.

use std::time::Duration;

use serde_json::json;
use tokio::{join, time::Instant};
use turnkeep::{
    ErrorKind,
    acp::{Capability, Error, SessionSetup},
    mcp,
};

use super::{CWD, Pair, id};

#[tokio::test]
async fn initialize_offers_nothing_and_keeps_what_the_agent_offers() {
    let pair =
        Pair::offering(json!({"loadSession": true, "sessionCapabilities": {"list": {}}})).await;
    let params = &pair.agent.received[0]["params"];
    assert_eq!(
        (&params["protocolVersion"], &params["clientCapabilities"]),
        (&json!(1), &json!({}))
    );
    let agent = pair.client.agent().unwrap();
    assert_eq!(agent.auth_methods, ["key"]);
    assert!(agent.offers(Capability::LoadSession) && agent.offers(Capability::ListSessions));
    assert!(!agent.offers(Capability::ResumeSession));
    assert_eq!(pair.client.initialize().await.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn another_protocol_version_is_refused() {
    for result in [json!({"protocolVersion": 2}), json!({"protocolVersion": 0}), json!({})] {
        let mut pair = Pair::new();
        let agent = pair.agent.serve("initialize", result);
        let error = join!(pair.client.initialize(), agent).0.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Protocol);
        assert!(error.to_string().to_lowercase().contains("version"), "{error}");
        assert_eq!(pair.client.agent(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn requests_time_out_after_30_s() {
    let (pair, start) = (Pair::new(), Instant::now());
    assert!(matches!(
        pair.client.initialize().await,
        Err(Error::Timeout { method: "initialize", .. })
    ));
    assert_eq!(start.elapsed(), Duration::from_secs(30));

    let mut pair = Pair::ready().await;
    assert_eq!(pair.client.new_session(CWD).await.unwrap_err().kind(), ErrorKind::Timeout);
    pair.agent.expect("session/new").await;
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_session_needs_initialize_an_absolute_directory_and_a_login() {
    let early = Pair::new().client.new_session(CWD).await.unwrap_err();
    assert_eq!(early.to_string(), "call `initialize` first");

    let mut pair = Pair::offering(json!({})).await;
    assert_eq!(pair.client.new_session("here").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    let (opened, ()) = join!(pair.client.new_session(CWD), async {
        let request = pair.agent.expect("session/new").await;
        pair.agent.fail(&request, json!({"code": -32000, "message": "No key"})).await;
    });
    assert!(matches!(opened, Err(Error::AuthRequired(error)) if error.message == "No key"));
}

#[tokio::test]
async fn a_server_setting_that_the_protocol_cannot_pass_on_is_refused() {
    let pair = Pair::ready().await;
    let server = || mcp::Server::command("fs", ["."]);
    let second = std::time::Duration::from_secs(1);
    for server in [server().cwd("/"), server().connect_timeout(second), server().header("a", "b")] {
        let setup = SessionSetup::new(CWD).mcp_server("m", server);
        let opened = pair.client.new_session_with(&setup).await;
        assert!(matches!(opened, Err(Error::InvalidInput(why)) if why.contains("`m`")));
    }
}

#[tokio::test]
async fn what_the_agent_does_not_offer_is_not_asked_for() {
    let mut pair = Pair::ready().await;
    let (client, a, setup) = (&pair.client, &id("a"), &SessionSetup::new(CWD));
    let remote = setup.clone().mcp_server("m", mcp::Server::url("http://127.0.0.1/"));
    let errors = [
        client.authenticate("other").await.err(),
        client.load_session(a, setup).await.err(),
        client.resume_session(a, setup).await.err(),
        client.reopen_session(a, setup).await.err(),
        client.list_sessions(None).await.err(),
        client.close_session(a).await.err(),
        client.set_mode(a, "plan").await.err(),
        client.set_model(a, "big").await.err(),
        client.set_config_option(a, "fast", true).await.err(),
        client.new_session_with(&remote).await.err(),
    ];
    assert_eq!(errors.map(|error| error.unwrap().kind()), [ErrorKind::Unsupported; 10]);
    pair.agent.sync().await;
}

#[tokio::test]
async fn a_load_delivers_the_history() {
    let (mut pair, a) = (Pair::offering(json!({"loadSession": true})).await, id("a"));
    let setup = SessionSetup::new(CWD);
    let (loaded, ()) = join!(pair.client.load_session(&a, &setup), async {
        let load = pair.agent.expect("session/load").await;
        pair.agent.say("a", "Old").await;
        pair.agent.reply(&load, json!(null)).await;
    });
    assert_eq!(loaded.unwrap().id, a);
    assert_eq!(pair.seen(), ["a: Old"]);
    pair.assert_next_turn_works().await;
}

#[tokio::test(start_paused = true)]
async fn reopening_drops_history_from_before_and_after_the_response() {
    let (mut pair, a) = (Pair::offering(json!({"loadSession": true})).await, id("a"));
    let (setup, start) = (SessionSetup::new(CWD), Instant::now());
    let (reopened, ()) = join!(pair.client.reopen_session(&a, &setup), async {
        let load = pair.agent.expect("session/load").await;
        let output = "x".repeat(30 << 20);
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": "c", "rawOutput": output});
        pair.agent.update("a", call).await;
        pair.agent.reply(&load, json!({})).await;
        pair.agent.update("a", json!({"sessionUpdate": "available_commands_update"})).await;
        for _ in 0..2 {
            // The clock is virtual.
            tokio::time::sleep(Duration::from_millis(150)).await;
            pair.agent.say("a", "Old").await;
        }
    });
    reopened.unwrap();
    assert_eq!(start.elapsed(), Duration::from_millis(500));
    pair.agent.say("a", "Older").await;
    pair.agent.sync().await;
    assert_eq!(pair.seen(), ["a: available_commands_update"]);
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn reopening_prefers_to_resume() {
    let offered = json!({"loadSession": true, "sessionCapabilities": {"resume": {}}});
    let (mut pair, a, setup) = (Pair::offering(offered).await, id("a"), SessionSetup::new(CWD));
    let agent = pair.agent.serve("session/resume", json!({}));
    join!(pair.client.reopen_session(&a, &setup), agent).0.unwrap();
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_list_follows_its_pages_but_not_in_circles() {
    let mut pair = Pair::offering(json!({"sessionCapabilities": {"list": {}}})).await;
    let page = |id, next| json!({"sessions": [{"sessionId": id, "cwd": CWD}], "nextCursor": next});
    for (last_cursor, expected) in [(None, Some(vec![id("a"), id("b")])), (Some("2"), None)] {
        let (listed, params) = join!(pair.client.list_sessions(None), async {
            pair.agent.serve("session/list", page("a", Some("2"))).await;
            pair.agent.serve("session/list", page("b", last_cursor)).await
        });
        assert_eq!(params, json!({"cursor": "2"}));
        assert_eq!(listed.ok().map(|all| all.into_iter().map(|it| it.id).collect()), expected);
    }
}

#[tokio::test]
async fn the_model_is_set_in_whichever_way_the_agent_offers() {
    let mut pair = Pair::offering(json!({})).await;
    let models = json!({"currentModelId": "small", "availableModels": [{"modelId": "small"}]});
    let a = pair.open(json!({"sessionId": "a", "models": models})).await;
    assert_eq!(pair.client.session(&a).unwrap().models.unwrap().available, ["small"]);
    let (set, params) =
        join!(pair.client.set_model(&a, "big"), pair.agent.serve("session/set_model", json!({})));
    assert_eq!((set, params), (Ok(()), json!({"sessionId": "a", "modelId": "big"})));
    assert_eq!(pair.client.session(&a).unwrap().model(), Some("big"));

    let groups = json!([{"group": "all", "options": [{"value": "small"}, {"value": "big"}]}]);
    let options = |current| json!([{"id": "m", "category": "model", "currentValue": current, "options": groups}]);
    let b = pair.open(json!({"sessionId": "b", "configOptions": options("small")})).await;
    let agent =
        pair.agent.serve("session/set_config_option", json!({"configOptions": options("big")}));
    let (set, params) = join!(pair.client.set_model(&b, "big"), agent);
    assert_eq!((set, params), (Ok(()), json!({"sessionId": "b", "configId": "m", "value": "big"})));
    let session = pair.client.session(&b).unwrap();
    assert_eq!(session.model(), Some("big"));
    assert_eq!(session.config_options[0].setting.available, ["small", "big"]);
}

#[tokio::test]
async fn a_mode_that_the_agent_changes_is_noted() {
    let mut pair = Pair::offering(json!({})).await;
    let a = pair.open(json!({"sessionId": "a", "modes": {"currentModeId": "ask"}})).await;
    let change = json!({"sessionUpdate": "current_mode_update", "currentModeId": "auto"});
    pair.agent.update("a", change).await;
    pair.agent.sync().await;
    assert_eq!(pair.client.session(&a).unwrap().mode(), Some("auto"));
}
