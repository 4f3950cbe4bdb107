//! Tools, hooks and subscribers may call back into their conversation.

use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, TryFutureExt, future::OptionFuture};

use crate::support::*;

/// Everything that is safe to do in the middle of a turn, and that a held lock would hang.
async fn meddle(conversation: &dyn Connection) -> Result<()> {
    assert!(!conversation.is_idle());
    read_transcript(&conversation.history_bytes()?)?;
    conversation.state().set("entries", conversation.transcript().len())?;
    conversation.set_model_override(None)?;
    drop((conversation.subscribe_steps(), conversation.usage(), conversation.unsettled()));
    assert_eq!(error_of(conversation.send("More".into()).await), ErrorKind::Busy);
    assert_eq!(error_of(conversation.rewind(1).await), ErrorKind::Busy);
    assert_eq!(error_of(conversation.fork().await), ErrorKind::Busy);
    assert_eq!(conversation.compact().await, Ok(false));
    Ok(())
}

/// A conversation for hooks to use, once the scenario has put it there.
type Slot = Arc<Mutex<Option<Agent>>>;

/// All four hooks. Each hands its own name and what is in `slot` to `act`.
fn hooks<F>(
    slot: &Slot,
    act: impl Fn(&'static str, Agent) -> F + Clone + Send + Sync + 'static,
) -> Hooks
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let slot = slot.clone();
    let hook = move |name| {
        let agent = slot.lock().unwrap().clone();
        OptionFuture::from(agent.map(|agent| act(name, agent)))
            .map(|done| Ok(done.unwrap_or(Ok(()))?))
    };
    let (a, b, c, d) = (hook.clone(), hook.clone(), hook.clone(), hook);
    Hooks::new()
        .before_turn(move |_| a("before_turn").map_ok(|()| Verdict::Allow))
        .before_tool(move |_| b("before_tool").map_ok(|()| Verdict::Allow))
        .after_tool(move |_| c("after_tool"))
        .after_turn(move |_| d("after_turn"))
}

#[scenario]
fn a_tool_can_use_its_conversation() {
    let meddler =
        tool("meddler", async |_, context| Ok(json!(meddle(&context.conversation()).await?)));
    run_with(config().tool(meddler), async |chat| {
        let turn = chat.say("Go", [Reply::call("meddler", json!({})), Reply::text("Done")]).await;
        assert_eq!(turn.results(), [(ToolStatus::Ok, json!(null))]);
        assert_eq!(chat.state().get("entries"), Some(2));
    });
}

#[scenario]
fn every_hook_can_use_its_conversation() {
    let (slot, log) = (Arc::default(), Log::default());
    let seen = log.clone();
    let hooks = hooks(&slot, move |name, agent| {
        let seen = seen.clone();
        async move {
            meddle(&*agent).await?;
            seen.push(name);
            Ok(())
        }
    });
    run_with(config().tool(echo()).hooks(hooks), async move |chat| {
        *slot.lock().unwrap() = Some(Agent::clone(chat));
        chat.say("Go", [Reply::call("echo", json!({})), Reply::text("Done")])
            .await
            .assert_done("Done");
        assert_eq!(log.lines(), ["before_turn", "before_tool", "after_tool", "after_turn"]);
        slot.lock().unwrap().take();
    });
}

#[scenario]
fn a_hook_can_shut_its_conversation_down() {
    let call = || Reply::call("echo", json!({}));
    for (closer, replies) in [
        ("before_turn", vec![]),
        ("before_tool", vec![call()]),
        ("after_tool", vec![call()]),
        ("after_turn", vec![Reply::text("Bye")]),
    ] {
        let slot = Arc::default();
        let hooks = hooks(&slot, move |name, agent| async move {
            if name == closer { agent.shutdown().await } else { Ok(()) }
        });
        run_with(config().tool(echo()).hooks(hooks), async move |chat| {
            *slot.lock().unwrap() = Some(Agent::clone(chat));
            let mut steps = chat.subscribe_steps();
            chat.start("Go", replies);
            play(&mut steps).await;
            assert_eq!(steps.next().await, None, "{closer}");
            slot.lock().unwrap().take();
            chat.reopen().await;
        });
    }
}

#[scenario]
fn a_tool_can_cancel_or_shut_down_its_own_turn() {
    let stop = tool("stop", async |args, context| {
        context.conversation().cancel_turn();
        if args["close"] == true {
            context.conversation().shutdown().await?;
        }
        Ok(json!("stopped"))
    });
    run_with(config().tool(stop), async |chat| {
        let story = chat.say("A", [Reply::call("stop", json!({}))]).await.story();
        assert_eq!(story[2..], ["result stop ok", "end cancelled"]);
        let story = chat.say("B", [Reply::call("stop", json!({"close": true}))]).await.story();
        assert_eq!(story[2..], ["result stop unknown", "end cancelled"]);
        chat.reopen().await;
    });
}

#[scenario]
fn a_subscriber_can_call_back_and_can_send_as_soon_as_it_sees_the_end() {
    run_over_socket(config().tool(echo()), async |chat| {
        let mut steps = chat.subscribe_steps();
        chat.mock.respond_with(|_| Reply::text("Hello"));
        for turn in 1..=50 {
            chat.send("Hi".into()).await.unwrap();
            assert_eq!(until(&mut steps, "text").await.turn, turn);
            chat.state().set("entries", chat.transcript().len()).unwrap();
            play(&mut steps).await.assert_done("Hello");
            assert!(chat.is_idle());
        }
    });
}
