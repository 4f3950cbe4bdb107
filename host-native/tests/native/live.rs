//! The one test that may reach Google, and only when asked to:
//!
//! ```sh
//! GEMINI_API_KEY=… cargo test -p turnkeep --test native -- --ignored live::
//! ```

use mock_gemini::Reply;
use serde_json::json;
use turnkeep::{Tool, ToolStatus};

use crate::world::{Process, World};

/// The model cannot guess this, so an answer that contains it proves that the tool was used.
const CODE: &str = "zebra-4719";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Locker {
    /// The locker's number.
    number: u32,
}

#[tokio::test]
#[ignore = "calls the live API, and needs GEMINI_API_KEY"]
async fn tool_round_trip() {
    let tool = Tool::typed("locker_code", "Get a locker's code", |locker: Locker, _| async move {
        if locker.number == 12 { Ok(CODE) } else { Err("there is no such locker".into()) }
    });
    let agent = turnkeep::open(turnkeep::config_from_env().tool(tool)).await.unwrap();

    // The second turn sends the first one's signatures back.
    for prompt in ["What is the code of locker 12? Quote it exactly.", "Say that code again."] {
        let end = agent.chat(prompt).unwrap().result().await.into_result().unwrap();
        assert!(end.text.contains(CODE), "the answer lacks the code: {}", end.text);
    }
    let mut calls = agent.transcript().into_iter().flat_map(|entry| entry.tool_calls);
    assert!(calls.any(|call| call.status == Some(ToolStatus::Ok)));
    agent.shutdown().await.unwrap();
}

#[tokio::test]
async fn the_round_trip_passes_against_the_mock() {
    let world = World::new().await;
    world.mock.push(Reply::call("locker_code", json!({"number": 12})));
    world.mock.push(Reply::text(CODE));
    world.mock.push(Reply::text(CODE));
    Process::start(&mut world.test_command("live::tool_round_trip")).finish().await.exits(0);
    assert!(world.mock.requests()[1].json.to_string().contains(CODE));
}
