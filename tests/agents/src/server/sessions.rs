//! Initializing, and loading, listing and closing sessions.

use turnkeep::{ErrorKind, ProviderKind, TurnStatus, acp::Server, read_transcript, store::Store};

use super::*;

#[tokio::test]
async fn it_speaks_version_1_and_offers_what_it_has() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, world.server(|config| config)).await;

    let result = editor.call("initialize", json!({"protocolVersion": 7})).await["result"].clone();

    assert_eq!(result["protocolVersion"], 1);
    let method = json!({"methodId": result["authMethods"][0]["id"]});
    assert_eq!(editor.call("authenticate", method).await["result"], json!({}));
    let offered = &result["agentCapabilities"];
    assert_eq!(offered["loadSession"], true);
    assert_eq!(offered["sessionCapabilities"], json!({"list": {}, "close": {}}));
    assert_eq!(offered["mcpCapabilities"], json!({"http": true, "sse": false}));
    editor.quit().await;
}

#[tokio::test]
async fn a_missing_key_asks_for_authentication() {
    let world = World::new().await;
    let server = Server::new(world.store.clone(), |_| Ok(Config::new()));
    let mut editor = Editor::start(&world, server).await;

    let response =
        editor.call("session/new", json!({"cwd": world.folder.path(), "mcpServers": []})).await;

    assert_eq!(response["error"]["code"], -32000);
    // This server does not take its key from the environment.
    let message = response["error"]["message"].as_str().unwrap();
    assert!(message.contains("no API key") && !message.contains("GEMINI_API_KEY"), "{message}");
    let login = editor.call("authenticate", json!({"methodId": "gemini-api-key"})).await;
    assert_eq!(login["error"]["code"], -32000);
    editor.quit().await;
}

#[tokio::test]
async fn a_new_agent_replays_a_session_before_it_answers_and_the_model_remembers() {
    let world = World::new().await;
    let allowed = |config| booking(config).rule("book", Rule::Allow);
    let (mut editor, session) = world.editor(allowed).await;
    world.mock.push(Reply::stream().thought("Hm").call("book", json!({})).stop());
    world.mock.push(Reply::text("Done."));
    world.mock.push(Reply::text("You did."));
    editor.say(&session, "Book it").await;
    editor.quit().await;

    let mut editor = Editor::start(&world, world.server(allowed)).await;
    assert_eq!(editor.load(&session).await["result"], json!({}));

    assert_eq!(
        editor.outline(),
        [
            "user_message_chunk Book it",
            "agent_thought_chunk Hm",
            "tool_call book",
            "tool_call_update completed",
            "agent_message_chunk Done.",
            "usage_update"
        ]
    );
    editor.say(&session, "Did I book?").await;
    assert_eq!(world.mock.requests()[2].json["contents"].as_array().unwrap().len(), 5);
    assert_eq!(editor.load(&json!("nope")).await["error"]["code"], -32002);
    editor.quit().await;
}

#[tokio::test]
async fn a_coding_agents_session_is_not_loaded() {
    let history = include_bytes!("../../../conversation/fixtures/history-v1-agent.jsonl");
    let world = World::new().await;
    world.store.replace("typos", None, history).await.unwrap();
    let mut editor = Editor::start(&world, world.server(|config| config)).await;

    let error = editor.load(&json!("typos")).await["error"].clone();

    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().contains("was last with a coding agent"));
    assert_eq!(world.store.load("typos").await.unwrap().unwrap().bytes, history);
    editor.quit().await;
}

#[tokio::test]
async fn a_local_models_session_is_not_loaded_for_gemini() {
    let world = World::new().await;
    let local = |config: Config| config.provider(ProviderKind::Ollama).model("local");
    let (mut editor, session) = world.editor(local).await;
    world.mock.push(Reply::text("Hi."));
    editor.say(&session, "A private matter").await;
    assert_eq!(editor.load(&session).await["error"], json!(null));
    editor.quit().await;

    let mut editor = Editor::start(&world, world.server(|config| config)).await;
    let error = editor.load(&session).await["error"].clone();
    assert!(error["message"].as_str().unwrap().contains("would be sent to Google"), "{error}");
    editor.quit().await;
}

#[tokio::test]
async fn the_list_has_open_and_saved_sessions_by_folder_and_skips_a_damaged_one() {
    let world = World::new().await;
    let (mut editor, saved) = world.editor(|config| config).await;
    world.mock.push(Reply::text("Hi."));
    editor.say(&saved, "Plan a trip\nto Kyoto").await;
    editor.call("session/close", json!({"sessionId": saved})).await;
    let elsewhere = world.folder.path().join("sessions");
    let open = editor.call("session/new", json!({"cwd": elsewhere, "mcpServers": []})).await;
    world.store.replace("damaged", None, b"not a history\n").await.unwrap();

    let all = editor.call("session/list", json!({})).await["result"]["sessions"].clone();
    let here = editor.call("session/list", json!({"cwd": world.folder.path()})).await;

    assert_eq!(all.as_array().unwrap().len(), 2);
    assert_eq!((&all[0]["sessionId"], &all[0]["title"]), (&saved, &json!("Plan a trip")));
    assert!(all[0]["updatedAt"].as_str().unwrap().ends_with('Z'));
    assert_eq!(all[1], json!({"sessionId": open["result"]["sessionId"], "cwd": elsewhere}));
    assert_eq!(here["result"]["sessions"], json!([all[0]]));
    editor.quit().await;
}

#[tokio::test]
async fn closing_cancels_the_turn_and_frees_the_session_for_another_agent() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    let mut second = Editor::start(&world, world.server(|config| config)).await;
    world.mock.push(Reply::stream().text("Slow").hang());
    let prompt = editor.prompt(&session, "Hi").await;
    editor.wait_for_text("Slow").await;
    assert_eq!(second.load(&session).await["error"]["data"]["kind"], "in_use");

    assert_eq!(
        editor.call("session/close", json!({"sessionId": session})).await["result"],
        json!({})
    );

    assert_eq!(editor.stop_reason(prompt).await, "cancelled");
    let late = editor.prompt(&session, "Hi").await;
    assert_eq!(editor.response(late).await["error"]["code"], -32002);
    assert_eq!(second.load(&session).await["result"], json!({}));
    editor.quit().await;
    second.quit().await;
}

#[tokio::test]
async fn however_serving_ends_the_running_turn_is_saved() {
    for ending in ["end of input", "signal", "broken pipe"] {
        let world = World::new().await;
        let (mut editor, session) = world.editor(|config| config).await;
        world.mock.push(Reply::stream().text("So far").hang());
        editor.prompt(&session, "Hi").await;
        editor.wait_for_text("So far").await;

        match ending {
            "end of input" => editor.quit().await,
            "signal" => editor.interrupt().await,
            _ => assert_eq!(editor.break_output().await.unwrap_err().kind(), ErrorKind::Network),
        }

        let id = session.as_str().unwrap();
        world.store.lease(id).await.unwrap();
        let saved = world.store.load(id).await.unwrap().unwrap();
        let last = read_transcript(&saved.bytes).unwrap().pop().unwrap();
        assert_eq!((&*last.text, last.status), ("So far", Some(TurnStatus::Cancelled)), "{ending}");
    }
}
