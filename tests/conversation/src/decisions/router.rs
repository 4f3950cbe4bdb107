//! A router picks each turn's model and thinking level from its prompt.

use std::sync::Arc;

use tokio::sync::Notify;

use super::support::*;

const SMALL: &str = "gemini-flash-lite-latest";

/// Routes to the small model, at the level that the prompt names.
fn routed() -> Config {
    config().tool(echo()).router(async |prompt| match &*prompt.content.text() {
        "panic" => panic!("oops"),
        "hang" => std::future::pending().await,
        "misname" => Ok(Overrides::new().model("a/b")),
        level => Ok(Overrides::new().model(SMALL).thinking(level.parse()?)),
    })
}

/// Sends `prompt`, and gives the model and the level of its last request.
async fn route(chat: &Chat, prompt: &str) -> String {
    chat.say(prompt, [Reply::call("echo", json!({})), Reply::text("OK")]).await.assert_done("OK");
    let request = chat.last_request();
    let level = &request.generate_content()["generationConfig"]["thinkingConfig"]["thinkingLevel"];
    format!("{} {}", request.model, level.as_str().unwrap())
}

#[scenario(gemini)]
fn the_router_never_goes_above_a_configured_thinking_level() {
    run_with(routed().thinking(ThinkingLevel::Medium), async |chat| {
        assert_eq!(route(chat, "low").await, format!("{SMALL} low"));
        assert_eq!(route(chat, "high").await, format!("{SMALL} medium"));
    });
    run_with(routed(), async |chat| assert_eq!(route(chat, "high").await, format!("{SMALL} high")));
}

#[scenario(gemini)]
fn each_override_set_by_hand_wins() {
    run_with(routed().thinking(ThinkingLevel::Medium), async |chat| {
        chat.connection.set_thinking_override(Some(ThinkingLevel::High));
        assert_eq!(route(chat, "low").await, format!("{SMALL} high"));
        chat.connection.set_model_override(Some("gemini-helium".into()));
        assert_eq!(route(chat, "low").await, "gemini-helium low");
    });
}

#[scenario(gemini)]
fn a_router_that_fails_leaves_the_configured_values_and_a_bad_id_fails_one_turn() {
    run_with(routed().thinking(ThinkingLevel::Medium), async |chat| {
        for prompt in ["no level", "panic", "hang"] {
            assert_eq!(route(chat, prompt).await, "gemini-flash-latest medium");
        }
        chat.say("misname", []).await.assert_error(ErrorKind::Model, "a/b");
    });
}

#[scenario(gemini)]
fn a_cancel_does_not_wait_for_the_router() {
    let is_routing = Arc::new(Notify::new());
    let signal = is_routing.clone();
    let config = config().router(move |_| {
        signal.notify_one();
        std::future::pending()
    });
    run_with(config, async move |chat| {
        let (turn, start) = (chat.start("Hi", []), Instant::now());
        is_routing.notified().await;
        turn.cancel();
        assert_eq!((turn.result().await.status, start.elapsed()), (TurnStatus::Cancelled, secs(0)));
    });
}
