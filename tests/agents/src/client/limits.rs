//! The limits on one line and on unread updates.

use serde_json::json;
use turnkeep::acp::Error;

use super::Pair;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_line_over_128_mib_closes_the_connection() {
    let mut pair = Pair::ready().await;
    let (turn, _) = pair.prompt("a").await;
    let noise = "x".repeat(128 * MIB);
    pair.agent.write(&noise).await;
    pair.agent.write("\n").await;
    pair.agent.sync().await;

    pair.agent.write(&noise).await;
    pair.agent.write("x").await;
    assert!(matches!(turn.await.unwrap(), Err(Error::Limit(why)) if why.contains("128 MiB")));
}

#[tokio::test]
async fn only_unread_updates_count_towards_the_backlog() {
    let mut pair = Pair::ready().await;
    let (turn, _) = pair.prompt("a").await;
    let params = json!({"sessionId": "a", "update": {"sessionUpdate": "usage_update", "used": 1, "size": 2, "_meta": "@"}});
    let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string();
    let line = line.replace('@', &"x".repeat(16 * MIB)) + "\n";

    for _ in 0..31 {
        pair.agent.write(&line).await;
    }
    pair.agent.sync().await;
    drop(pair.updates.recv().await);
    pair.agent.write(&line).await;
    pair.agent.sync().await;

    pair.agent.write(&line).await;
    assert!(matches!(turn.await.unwrap(), Err(Error::Limit(why)) if why.contains("512 MiB")));
}

#[tokio::test]
async fn a_turn_still_ends_after_the_receiver_of_updates_is_dropped() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    drop(pair.updates);
    pair.agent.say("a", "Unheard").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    turn.await.unwrap().unwrap();
}
