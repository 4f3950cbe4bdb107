//! A conversation changes provider between two turns, and loses nothing when it changes back.

use super::*;

fn pairs() -> impl Iterator<Item = (Protocol, Protocol)> {
    let all = Protocol::ALL.into_iter().flat_map(|a| Protocol::ALL.map(|b| (a, b)));
    all.filter(|(a, b)| a != b && !(a.is_gemini() && b.is_gemini()))
}

fn with_own_key(protocol: Protocol) -> Config {
    config_for(protocol).api_key(format!("secret-of-{protocol:?}")).tool(echo())
}

/// What the mock's signatures and call ids start with. Gemini's signatures are in base64.
fn marks(protocol: Protocol) -> [&'static str; 2] {
    match protocol {
        Protocol::ChatCompletions => ["sealed_0", "call_0"],
        Protocol::Messages => ["signed_0", "toolu_0"],
        _ => [GEMINI_SIGNATURE, "fc0000"],
    }
}

#[test]
fn nothing_of_one_provider_reaches_another_and_all_of_it_is_there_on_return() {
    for (first, second) in pairs() {
        run_with(with_own_key(first), async move |chat| {
            let message = Content::from("Look").with(Media::inline("image/png", b"in"));
            chat.say(message, [thoughtful_call("a"), Reply::text("One")]).await.assert_done("One");
            let before = chat.last_request();
            assert_eq!(marks(first).map(|mark| body(chat).contains(mark)), [true; 2]);

            chat.reopen_with(with_own_key(second)).await;
            chat.say("Again", [thoughtful_call("b"), Reply::text("Two")]).await.assert_done("Two");
            assert_eq!(marks(first).map(|mark| body(chat).contains(mark)), [false; 2]);
            let expected = [
                "user: Look <image/png>",
                "model: echo()",
                r#"user: echo={"output":"a"}"#,
                "model: One",
                "user: Again",
                "model: echo()",
                r#"user: echo={"output":"b"}"#,
                "model: Two",
            ];
            assert_eq!(chat.context(), expected[..7]);

            chat.reopen_with(with_own_key(first)).await;
            assert_eq!(chat.next_context().await, expected);
            assert_eq!(marks(second).map(|mark| body(chat).contains(mark)), [false; 2]);
            assert!(chat.last_request().body.starts_with(before.body.strip_suffix(b"]}").unwrap()));
            for request in chat.mock.requests() {
                assert_eq!(request.key(), Some(&*format!("secret-of-{:?}", request.protocol)));
            }
        });
    }
}

#[test]
fn results_that_one_provider_never_saw_reach_the_next() {
    for (first, second) in pairs() {
        run_with(with_own_key(first), async move |chat| {
            let turn = chat.say("Go", [thoughtful_call("a"), Reply::api_error(402, "No credit")]);
            turn.await.assert_error(ErrorKind::Quota, "No credit");
            chat.reopen_with(with_own_key(second)).await;
            assert_eq!(chat.next_context().await[2], r#"user: echo={"output":"a"}"#);
        });
    }
}

#[scenario(others)]
fn two_servers_of_one_protocol_are_two_providers() {
    let at = |server| config().base_url(format!("http://{server}.invalid/v1")).tool(echo());
    run_anywhere(at("one"), async move |chat, _| {
        chat.say("Go", [thoughtful_call("a"), Reply::text("One")]).await;
        for (server, is_first) in [("two", false), ("one", true)] {
            chat.reopen_with(at(server)).await;
            chat.exchange("More", "Sure").await;
            let marks = marks(protocol());
            assert_eq!(marks.map(|mark| body(chat).contains(mark)), [is_first; 2]);
        }
        assert!(!chat.store.text().await.contains(".invalid"));
    });
}

#[scenario(others)]
fn a_file_that_the_next_provider_cannot_take_is_named_once_and_is_back_later() {
    run_with(generate_content(), async |chat| {
        chat.exchange(Media::inline("video/mp4", [7]).named("clip.mp4"), "Seen").await;
        chat.reopen_with(config()).await;
        chat.exchange("More", "Sure").await;
        assert!(chat.next_context().await[0].contains("is left out"));
        let [notice] = &chat.notices()[..] else { panic!("{:?}", chat.notices()) };
        assert!(notice.contains("clip.mp4"), "{notice}");

        chat.reopen_with(generate_content()).await;
        assert!(chat.next_context().await[0].ends_with("<video/mp4>"));
    });
}

#[scenario(others)]
fn a_repair_for_one_provider_leaves_the_signatures_of_another_alone() {
    run_with(generate_content().tool(echo()), async |chat| {
        chat.say("Go", [thoughtful_call("a"), Reply::text("One")]).await;
        let before = chat.last_request();
        chat.reopen_with(config().tool(echo())).await;
        chat.say("Again", [thoughtful_call("b"), Reply::text("Two")]).await;
        let refusal = Reply::api_error(400, "messages.5: Invalid `signature` in `thinking` block");
        chat.say("More", [refusal, Reply::text("Three")]).await.assert_done("Three");
        assert!(!body(chat).contains(marks(protocol())[0]));

        chat.reopen_with(generate_content().tool(echo())).await;
        chat.exchange("Back", "Hello").await;
        assert!(chat.last_request().body.starts_with(before.body.strip_suffix(b"]}").unwrap()));
    });
}
