//! Our messages against the official ACP schema.

use serde_json::json;
use test_support::{Peers, Schema, Side};
use tokio::join;
use turnkeep::{
    Media,
    acp::{Block, Resource, SessionSetup},
    mcp,
};

use super::{CWD, Pair, call};

/// `session/set_model` is left out: it is the Gemini CLI's extension, and not in the schema.
#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn every_kind_of_message_that_we_send_is_valid() {
    let peers = Peers::find();
    let Pair { client, mut agent, mut requests, .. } = Pair::offering(json!({
        "loadSession": true,
        "promptCapabilities": {"image": true, "audio": true, "embeddedContext": true},
        "mcpCapabilities": {"http": true},
        "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
    }))
    .await;
    let setup = SessionSetup::new(CWD)
        .mcp_server("stdio", mcp::Server::command("server", ["."]).env("A", "1"))
        .mcp_server("http", mcp::Server::url("http://127.0.0.1/").header("B", "2"));
    let session = json!({
        "sessionId": "a",
        "modes": {"currentModeId": "ask", "availableModes": [{"id": "ask"}]},
        "configOptions": [{"id": "fast", "currentValue": false}, {"id": "tone", "currentValue": "dry"}],
    });
    let media = ["image/png", "audio/wav", "text/plain", "application/pdf"];
    let mut content = Vec::from(media.map(|kind| Media::inline(kind, "x").named("é 1").into()));
    content.push("Look".into());
    content.push(Media::file("image/png", "file:///a.png").into());
    content.push(Block::resource(Resource::text("file:///a.txt", "text")));

    let using = async {
        client.authenticate("key").await?;
        let a = client.new_session_with(&setup).await?.id;
        client.load_session(&a, &setup).await?;
        client.resume_session(&a, &setup).await?;
        client.list_sessions(Some(CWD)).await?;
        client.set_mode(&a, "ask").await?;
        client.set_config_option(&a, "fast", true).await?;
        client.set_config_option(&a, "tone", "warm").await?;
        client.prompt_with(&a, content).await?;
        client.cancel(&a).await?;
        client.close_session(&a).await?;
        assert_eq!(client.session(&a), None);
        turnkeep::acp::Result::<()>::Ok(())
    };
    let serving = async {
        let methods = "new load resume list set_mode set_config_option set_config_option";
        agent.serve("authenticate", json!({})).await;
        for method in methods.split(' ') {
            agent.serve(&format!("session/{method}"), session.clone()).await;
        }
        let prompt = agent.expect("session/prompt").await;
        agent.ask("a", 0, call()).await;
        requests.recv().await.unwrap().allow();
        agent.answer(0).await;
        agent.ask("a", 1, call()).await;
        drop(requests.recv().await);
        agent.answer(1).await;
        agent.sync().await;
        agent.end_turn(&prompt, "end_turn").await;
        agent.expect("session/cancel").await;
        agent.serve("session/close", json!({})).await;
    };
    join!(using, serving).0.unwrap();
    Schema::load(&peers).assert_valid(Side::Client, &agent.received, &agent.sent);
}

#[test]
#[ignore = "needs TURNKEEP_PEERS"]
fn the_checker_finds_what_is_wrong() {
    let peers = Peers::find();
    let asked = [json!({"id": 0, "method": "session/request_permission"})];
    let wrong = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": "/"}}),
        json!({"jsonrpc": "2.0", "method": "session/update", "params": {}}),
        json!({"jsonrpc": "2.0", "id": 0, "result": {"outcome": "cancelled"}}),
        json!({"jsonrpc": "2.0", "id": 0, "error": {"code": 1}}),
        json!({"jsonrpc": "2.0", "id": 9, "result": {}}),
        json!({"method": "session/cancel", "params": {"sessionId": "a"}}),
    ];
    assert_eq!(Schema::load(&peers).violations(Side::Client, &wrong, &asked).len(), wrong.len());
}
