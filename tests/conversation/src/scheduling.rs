//! One turn runs at a time, whoever sends what.

use futures_util::future::join_all;

use crate::support::*;

fn slow(text: &str) -> Reply {
    Reply::stream().text(text).delay(secs(1)).stop().end()
}

fn event(text: &str) -> String {
    format!("user: [Event from the application, not from the user]\n{text}")
}

#[scenario]
fn send_returns_at_once_a_second_is_busy_and_the_end_wakes_every_waiter() {
    run(async |chat| {
        chat.wait_for_idle().await.unwrap();
        chat.mock.push(slow("Hello"));
        chat.send("Hi".into()).await.unwrap();
        assert!(!chat.is_idle());
        assert_eq!(error_of(chat.send("Again".into()).await), ErrorKind::Busy);
        assert_eq!(join_all((0..10).map(|_| chat.wait_for_idle())).await, vec![Ok(()); 10]);
        assert_eq!(chat.send_tool_results(Vec::new()).await, Ok(()));
        assert_eq!(chat.outline(), ["user: Hi", "assistant: Hello [done]"]);
    });
}

#[scenario]
fn content_that_cannot_be_sent_starts_no_turn() {
    run(async |chat| {
        let media = [Media::inline("image/png", b""), Media::inline("png", b"\0")];
        for content in
            [Content::default(), " \n".into()].into_iter().chain(media.map(Content::from))
        {
            assert_eq!(error_of(chat.send(content).await), ErrorKind::InvalidInput);
        }
        assert_eq!(error_of(chat.send_trigger(String::new()).await), ErrorKind::InvalidInput);
        assert_eq!(chat.outline(), [""; 0]);
    });
}

#[scenario]
fn messages_from_many_threads_never_interleave() {
    run_over_socket(config(), async |chat| {
        chat.mock.respond_with(|request| Reply::text(request.last_user_text()));
        let sends = (0..20).map(|n| {
            let agent = Agent::clone(chat);
            tokio::spawn(async move {
                let turn = agent.chat_with(n.to_string(), IfBusy::Queue).unwrap();
                assert_eq!(
                    play(turn).await.story(),
                    ["start user", &format!("text {n}"), "end done"]
                );
            })
        });
        join_all(sends).await.into_iter().for_each(Result::unwrap);
        let transcript = chat.transcript();
        assert_eq!(transcript.len(), 40);
        assert!(transcript.chunks(2).all(|pair| pair[0].text == pair[1].text));
    });
}

#[scenario]
fn queued_messages_run_in_order_up_to_a_cap_and_can_be_withdrawn() {
    run(async |chat| {
        chat.start("A", [slow("1"), slow("2"), slow("3")]);
        let queue = |text| chat.chat_with(text, IfBusy::Queue);
        let (_second, third) = (queue("B").unwrap(), queue("C").unwrap());
        let extras: Vec<_> = (0..30).map(|_| queue("Extra").unwrap()).collect();
        assert_eq!(error_of(queue("Too many")), ErrorKind::Limit);
        for extra in extras {
            extra.cancel();
            assert_eq!(play(extra).await.story(), ["end cancelled"]);
        }
        play(third).await.assert_done("3");
        assert_eq!(chat.context(), ["user: A", "model: 1", "user: B", "model: 2", "user: C"]);
    });
}

#[scenario]
fn an_interrupt_cancels_the_earlier_turns_and_keeps_their_text() {
    run(async |chat| {
        let mut first = chat.start("A", [Reply::stream().text("Half").hang(), slow("3")]);
        until(&mut first, "text").await;
        let second = chat.chat_with("B", IfBusy::Queue).unwrap();
        let third = chat.chat_with("C", IfBusy::Interrupt).unwrap();
        assert_eq!(first.result().await.status, TurnStatus::Cancelled);
        assert_eq!(second.result().await.status, TurnStatus::Cancelled);
        first.cancel();
        play(third).await.assert_done("3");
        assert_eq!(chat.context(), ["user: A", "model: Half", "user: B", "user: C"]);
    });
}

#[scenario]
fn a_text_stream_ends_with_an_error_unless_the_answer_is_whole() {
    run_with(no_retries(), async |chat| {
        let mut whole =
            chat.start("A", [Reply::stream().thought("Hm").text("All").stop().end()]).text();
        assert_eq!((whole.next().await, whole.next().await), (Some(Ok("All".into())), None));
        let mut cut = chat.start("B", [Reply::stream().text("Half").end()]).text();
        assert_eq!(cut.next().await, Some(Ok("Half".into())));
        assert_eq!(error_of(cut.next().await.unwrap()), ErrorKind::Network);
    });
}

#[scenario]
fn a_running_turn_takes_a_trigger_in_before_its_next_model_call() {
    run_with(config().tool(sleeper(secs(1))), async |chat| {
        let mut turn = chat.start("Go", [Reply::call("sleeper", json!({})), Reply::text("Done")]);
        until(&mut turn, "tool_update").await;
        chat.send_trigger("Ring".into()).await.unwrap();
        play(turn).await.assert_done("Done");
        assert_eq!(chat.context()[2..], [r#"user: sleeper={"output":"woke"}"#, &event("Ring")]);
        assert!(chat.transcript().iter().all(|entry| entry.turn == 1));
    });
}

#[scenario]
fn up_to_32_triggers_that_come_too_late_for_a_turn_share_a_new_one() {
    run(async |chat| {
        let mut steps = chat.subscribe_steps();
        chat.start("Hi", [slow("Hello"), Reply::text("Seen")]);
        until(&mut steps, "text").await;
        for n in 0..32 {
            chat.send_trigger(n.to_string()).await.unwrap();
        }
        assert_eq!(error_of(chat.send_trigger("32".into()).await), ErrorKind::Limit);
        play(&mut steps).await.assert_done("Hello");
        assert_eq!(play(&mut steps).await.story(), ["start trigger", "text Seen", "end done"]);
        assert_eq!(chat.context()[2..], (0..32).map(|n| event(&n.to_string())).collect::<Vec<_>>());
        assert_eq!(chat.outline()[2], "trigger: 0");
    });
}
