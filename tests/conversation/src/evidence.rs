//! Where an error does not say what it is about, nothing is blamed or repaired without evidence.
//!
//! One kind of evidence is a control request, which has the same settings and only a greeting. If
//! that fails too, no message is at fault.

use crate::support::*;

fn vague() -> Reply {
    Reply::api_error(400, "Request contains an invalid argument.")
}

fn crash() -> Reply {
    Reply::api_error(500, "An internal error has occurred.")
}

fn photo(name: &str) -> Media {
    Media::inline("image/png", [0; 9]).named(name)
}

#[scenario]
fn a_400_that_the_control_request_also_gets_is_not_the_messages_fault() {
    let budget = json!({"error": {"message": "Budget has been exceeded!", "code": "400"}});
    let page = Reply::status(400, "text/html", "<title>Budget spent</title>");
    for refusal in [Reply::error(400, budget), page] {
        run_with(config().tool(echo()), async move |chat| {
            chat.exchange(photo("a.png"), "Nice").await;
            chat.refuse("", refusal);
            let turn = chat.say("Translate", []).await;
            turn.assert_error(ErrorKind::Config, "no message is at fault");
            let context = chat.next_context().await;
            assert!(context[0].ends_with("<image/png>"));
            assert_eq!(context[2], "user: Translate");
        });
    }
}

#[scenario]
fn transient_400s_after_a_tool_call_exclude_nothing_however_many_they_are() {
    for count in 1..=6 {
        run_with(config().tool(echo()), async move |chat| {
            chat.mock.respond_with(|_| Reply::text("Booked"));
            let call = Reply::call("echo", json!({"value": "Table 7"}));
            let turn = chat.say("Book", [call].into_iter().chain(vec![vague(); count])).await;
            assert_eq!(turn.end.status == TurnStatus::Done, count <= 2);
            while chat.mock.unused_replies() > 0 {
                chat.say("Well?", []).await;
            }
            assert_eq!(chat.next_context().await[2], r#"user: echo={"output":"Table 7"}"#);
            assert!(chat.transcript().iter().all(|it| !it.excluded && it.role != Role::Notice));
        });
    }
}

#[scenario]
fn a_message_that_always_gets_a_400_is_left_out_whatever_the_error_says() {
    for said in ["Invalid argument", "That is not enabled for this model", "Bad contents"] {
        run(async move |chat| {
            chat.refuse("Odd", Reply::api_error(400, said));
            for _ in 0..2 {
                chat.say("Odd", []).await.assert_error(ErrorKind::Rejected, "change the message");
                chat.exchange("Hi", "Hello").await;
            }
            assert_eq!(chat.context(), ["user: Hi", "model: Hello", "user: Hi"]);
        });
    }
}

#[scenario]
fn a_result_that_always_gets_a_400_is_replaced_and_the_user_is_told() {
    run_with(config().tool(tool("read", async |_, _| Ok(json!("Odd")))), async |chat| {
        chat.refuse("Odd", vague());
        let turn = chat.say("Go", [Reply::call("read", json!({}))]).await;
        turn.assert_done("OK");
        assert!(chat.context()[2].contains("its result was removed"));
        assert_eq!(turn.json("notice")[0]["text"], chat.notices()[0]);
    });
}

#[scenario]
fn earlier_text_that_the_api_now_rejects_is_summarised_and_the_new_message_stays() {
    run(async |chat| {
        chat.exchange("Hi", "Odd").await;
        // The summariser's prompt escapes the quotes, so its request does not match.
        chat.refuse(r#":"Odd""#, vague());
        chat.say("More", []).await.assert_done("OK");
        assert_eq!(chat.context()[1..], ["user: More"]);
    });
}

#[scenario]
fn a_refused_tool_is_named_whether_or_not_the_api_says_where_it_is() {
    let place = match protocol() {
        Protocol::Interactions => "Invalid schema at 'tools[3].parameters'",
        Protocol::ChatCompletions => "Invalid schema for 'tools[3].function.parameters'",
        Protocol::Messages => "tools.3.custom.input_schema: JSON schema is invalid",
        Protocol::GenerateContent => {
            "* GenerateContentRequest.tools[0].function_declarations[3].parameters: bad"
        }
    };
    for refusal in [vague(), Reply::api_error(400, place)] {
        let log = Log::default();
        let tools = ["a", "b", "c", "odd_one", "e"].map(|name| log.tool(name));
        run_with(tools.into_iter().fold(config(), Config::tool), async move |chat| {
            chat.refuse("odd_one", refusal);
            chat.say("Hi", []).await.assert_error(ErrorKind::Config, "the tool `odd_one`");
            assert_eq!(chat.next_context().await, ["user: Hi"]);
        });
    }
}

#[scenario]
fn an_attachment_that_always_gets_a_500_fails_only_its_own_turn() {
    run(async |chat| {
        chat.refuse("bad.png", crash());
        for _ in 0..2 {
            chat.say(photo("bad.png"), []).await.assert_error(ErrorKind::Rejected, "left out");
            chat.say(photo("good.png"), []).await.assert_done("OK");
        }
        assert_eq!(chat.context().concat().matches("<image/png>").count(), 2);
    });
}

#[scenario]
fn an_earlier_attachment_that_starts_to_get_500s_is_replaced_and_the_others_stay() {
    run(async |chat| {
        for name in ["first.png", "bad.png", "last.png"] {
            chat.exchange(photo(name), "Nice").await;
        }
        chat.refuse("bad.png", crash());
        chat.say(photo("new.png"), []).await.assert_done("OK");
        assert_eq!(chat.context().concat().matches("<image/png>").count(), 3);
        assert!(chat.notices()[0].contains("(bad.png)"));
    });
}

#[scenario]
fn an_attachment_that_the_api_took_before_is_back_when_the_fault_ends() {
    for fault in [Reply::api_error(400, "Budget has been exceeded"), crash()] {
        run_with(config().tool(echo()), async move |chat| {
            chat.exchange(photo("old.png"), "Nice").await;
            chat.refuse("old.png", fault);
            for _ in 0..2 {
                chat.say("Well?", []).await.assert_done("OK");
            }
            assert!(chat.notices().iter().all(|it| it.ends_with("for this turn only.")));
            assert_eq!(chat.notices().len(), 2);
            chat.reopen().await;
            assert!(chat.next_context().await[0].ends_with("<image/png>"));
        });
    }
}

#[scenario]
fn a_503_is_never_blamed_on_an_attachment_that_was_answered() {
    run(async |chat| {
        chat.exchange(photo("old.png"), "Nice").await;
        chat.refuse("old.png", Reply::api_error(503, "Busy"));
        assert_eq!(chat.say("Well?", []).await.end.status, TurnStatus::Failed);
        assert!(chat.notices().is_empty());
    });
}

#[scenario]
fn an_attachment_that_always_gets_a_503_or_a_reset_fails_only_its_own_turn() {
    for fault in [Reply::api_error(503, "Busy"), Reply::stream().reset()] {
        run_with(config().tool(echo()), async move |chat| {
            chat.mock.respond_with(move |request| match context(request).concat() {
                all if all.contains("bad.png") => fault.clone(),
                all if all.ends_with("Go") => Reply::call("echo", json!({})),
                _ => Reply::text("OK"),
            });
            assert_eq!(chat.say(photo("bad.png"), []).await.end.status, TurnStatus::Failed);
            let turn = chat.say("Go", []).await;
            turn.assert_done("OK");
            assert_eq!(turn.json("notice").len(), 1, "the second round goes without it at once");
            chat.say("More", []).await.assert_done("OK");
            assert!(chat.next_context().await[0].ends_with("<image/png>"));
        });
    }
}

#[scenario]
fn an_outage_of_any_length_removes_no_attachment() {
    for count in 4..=13 {
        run(async move |chat| {
            chat.exchange(photo("old.png"), "Nice").await;
            chat.mock.respond_with(|_| Reply::text("OK"));
            chat.say(photo("new.png"), vec![crash(); count]).await;
            while chat.mock.unused_replies() > 0 {
                chat.say("Well?", []).await;
            }
            assert_eq!(chat.next_context().await.concat().matches("<image/png>").count(), 2);
        });
    }
}

#[scenario]
fn a_cancel_during_a_control_request_aborts_it_and_blames_nothing() {
    run(async |chat| {
        let turn = chat.start("Hi", [vague(), vague(), Reply::stream().hang()]);
        chat.mock.wait_for_requests(3).await;
        turn.cancel();
        assert_eq!(turn.result().await.status, TurnStatus::Cancelled);
        assert_eq!(chat.mock.disconnects(), 1);
        assert_eq!(chat.next_context().await, ["user: Hi"]);
    });
}

#[scenario]
fn leaving_out_a_bad_cancelled_message_keeps_the_tool_result_before_it() {
    run_with(no_retries().tool(echo()), async |chat| {
        let call = Reply::call("echo", json!({"value": "Table 7"}));
        chat.say("Book", [call, Reply::api_error(503, "Busy")]).await;
        chat.send_and_cancel("Odd").await;
        chat.refuse("Odd", vague());
        chat.say("Well?", []).await.assert_done("OK");
        assert_eq!(chat.context()[2..], [r#"user: echo={"output":"Table 7"}"#, "user: Well?"]);
    });
}
