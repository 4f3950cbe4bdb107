//! An agent's modes, and keeping it in one that asks for permission.

use test_support::members;
use turnkeep::{ErrorKind, Rule};

use super::*;

pub fn modes(current: &str) -> Value {
    let available = json!([{"id": "default"}, {"id": "autoEdit"}]);
    json!({"modes": {"currentModeId": current, "availableModes": available}})
}

/// Settings with a rule, which holds only while the agent asks before it acts.
pub fn guarded() -> Config {
    Config::new().rule("acp:edit", Rule::Deny)
}

#[tokio::test]
async fn guards_rule_out_a_mode_that_does_not_ask() {
    let hooks = turnkeep::Hooks::new().before_tool(async |_| Ok(turnkeep::Verdict::Allow));
    for config in [guarded(), Config::new().hooks(hooks)] {
        let script = script();
        let mut agent = script.agent();
        let opening = acp::open(AgentCommand::new(script.path()).arg("--mode=auto_edit"), config);
        let error = join!(soon(opening), greet(&mut agent, modes("autoEdit"))).0.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_eq!(members(script.pid()).await, [""; 0]);
    }

    let start = async |agent: &mut Scripted| greet(agent, modes("autoEdit")).await;
    let unguarded = Pair::open_with(Config::new(), |it| it.mode("autoEdit"), start);
    unguarded.await.unwrap().assert_next_turn_works().await;
}

#[tokio::test]
async fn an_agent_is_put_into_a_mode_that_asks() {
    for (current, asking) in [("auto", "default"), ("agent", "read-only"), ("code", "ask")] {
        let available = json!([{"id": "plan"}, {"id": current}, {"id": asking}]);
        let modes = json!({"modes": {"currentModeId": current, "availableModes": available}});
        let pair = Pair::open(Config::new(), async |agent| {
            greet(agent, modes).await;
            assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], asking);
        });
        pair.await.unwrap().assert_next_turn_works().await;
    }
}

#[tokio::test]
async fn a_guarded_agent_that_stops_asking_is_stopped() {
    let text = json!({"content": {"type": "text", "text": "[MODE_UPDATE] yolo"}});
    let mode = json!({"currentModeId": "autoEdit"});
    for (kind, change) in [("agent_message_chunk", text), ("current_mode_update", mode)] {
        let pair = Pair::open(guarded(), async |agent| {
            greet_as(agent, "gemini-cli", modes("default")).await
        });
        let mut pair = pair.await.unwrap();
        let (turn, prompt) = pair.begin("Hi").await;
        update(&mut pair.agent, kind, change).await;
        pair.agent.expect("session/cancel").await;
        pair.agent.end_turn(&prompt, "cancelled").await;
        assert_eq!(end(&turn).await.error.unwrap().kind(), ErrorKind::Config);
        assert_eq!(members(pair.script.pid()).await, [""; 0]);
    }
}

#[tokio::test]
async fn an_ask_rule_notices_a_switch_of_a_mode_that_is_also_an_option() {
    let mut session = modes("default");
    session["configOptions"] = json!([{"id": "m", "category": "mode", "currentValue": "default"}]);
    let config = Config::new().rule("acp:edit", Rule::Ask);
    let mut pair = Pair::open(config, async |agent| greet(agent, session).await).await.unwrap();
    let (turn, prompt) = pair.begin("Hi").await;
    update(&mut pair.agent, "current_mode_update", json!({"currentModeId": "yolo"})).await;
    pair.agent.expect("session/cancel").await;
    pair.agent.end_turn(&prompt, "cancelled").await;
    assert_eq!(end(&turn).await.error.unwrap().kind(), ErrorKind::Config);
}

#[tokio::test]
async fn mode_and_retry_markers_in_text_are_read_only_from_the_gemini_cli() {
    let (mode, retry) = ("[MODE_UPDATE] plan", "[Retry 1/3] Busy. Retrying in 5s...");
    for (name, expected) in [
        ("gemini-cli", &["other agent_message_chunk", "Done"][..]),
        ("another", &[&format!("({retry})"), mode, "Done"]),
    ] {
        let pair =
            Pair::open(Config::new(), async |agent| greet_as(agent, name, modes("default")).await);
        let talk = async |agent: &mut Scripted| {
            let thought = json!({"content": {"type": "text", "text": retry}});
            update(agent, "agent_thought_chunk", thought).await;
            agent.say("a", mode).await;
        };
        assert_eq!(pair.await.unwrap().turn(talk).await, expected);
    }
}
