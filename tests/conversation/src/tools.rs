//! Every call gets a result, in call order, whatever its tool does.

use crate::support::*;

/// Has the model make `calls` and then answer.
async fn call(chat: &Chat, calls: impl IntoIterator<Item = (&str, Value)>) -> Played {
    let turn = chat.say("Go", [Reply::calls(calls), Reply::text("Done")]).await;
    turn.assert_done("Done");
    turn
}

#[scenario]
fn a_round_trip_is_numbered_step_by_step_and_sums_its_usage() {
    run_with(config().tool(sleeper(secs(1))), async |chat| {
        let counts = json!({"usageMetadata": {
            "promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 2,
            "thoughtsTokenCount": 3, "totalTokenCount": 15,
        }});
        let first = Reply::stream().thought("Hm").usage(99, 99).call("sleeper", json!({})).stop();
        let turn =
            chat.say("Go", [first.event(counts).end(), Reply::text("Done").usage(20, 1)]).await;

        let (id, name) = (&chat.transcript()[1].tool_calls[0].id, "sleeper");
        let usage = json!({
            "promptTokens": 30, "cachedTokens": 4, "outputTokens": 3, "thoughtTokens": 3,
            "totalTokens": 36, "contextTokens": 20,
        });
        let calls = &turn.end.calls;
        let listed = calls.iter().map(|it| (it.purpose, &*it.model, it.usage.prompt_tokens));
        let request = chat.last_request();
        let reply = |tokens| (turnkeep_core::Purpose::Reply, &*request.model, tokens);
        assert_eq!(Vec::from_iter(listed), [reply(10), reply(20)]);
        assert_eq!(
            json!(turn.steps),
            json!([
                {"turn": 1, "index": 0, "type": "turn_start", "origin": "user"},
                {"turn": 1, "index": 1, "type": "thought", "text": "Hm"},
                {"turn": 1, "index": 2, "type": "tool_call", "id": id, "name": name, "args": {}},
                {"turn": 1, "index": 3, "type": "tool_update", "id": id, "progress": "asleep", "diffs": []},
                {"turn": 1, "index": 4, "type": "tool_result", "id": id, "name": name, "status": "ok", "output": "woke"},
                {"turn": 1, "index": 5, "type": "text", "text": "Done"},
                {"turn": 1, "index": 6, "type": "turn_end", "status": "done", "text": "Done", "usage": usage, "calls": calls},
            ])
        );
        assert_eq!(
            chat.outline(),
            ["user: Go", "assistant: sleeper(ok)", "assistant: Done [done]"]
        );

        chat.say("More", [Reply::text("Sure").usage(30, 4)]).await;
        assert_eq!(chat.usage().total_tokens, 70);
    });
}

#[scenario]
fn read_only_calls_run_side_by_side_and_the_others_one_by_one() {
    let log = Log::default();
    let timed = |name: &'static str| {
        let log = log.clone();
        tool(name, move |args, _| {
            let (log, n) = (log.clone(), args["n"].as_u64().unwrap());
            async move {
                log.push(format!("+{n}"));
                tokio::time::sleep(secs(n)).await;
                log.push(format!("-{n}"));
                Ok(json!(n))
            }
        })
    };
    run_with(config().tool(timed("read").read_only()).tool(timed("write")), async |chat| {
        let calls = [("read", 5), ("read", 4), ("write", 3), ("write", 2), ("read", 1)];
        let turn = call(chat, calls.map(|(name, n)| (name, json!({"n": n})))).await;
        assert_eq!(turn.results(), [5, 4, 3, 2, 1].map(|n| (ToolStatus::Ok, json!(n))));
    });
    assert_eq!(log.lines().join(" "), "+5 +4 -4 -5 +3 -3 +2 -2 +1 -1");
}

#[scenario]
fn a_failure_a_panic_or_an_unknown_name_is_an_error_for_the_model() {
    let fails = tool("fails", async |_, _| Err("no table".into()));
    let panics = tool("panics", async |_, _| panic!("boom"));
    run_with(config().tool(fails).tool(panics), async |chat| {
        let turn = call(chat, ["fails", "panics", "ghost"].map(|name| (name, json!({})))).await;
        let reasons =
            ["no table", "panicked: boom", "There is no tool `ghost`. Tools: fails, panics"];
        assert_eq!(turn.results(), reasons.map(|reason| (ToolStatus::Error, json!(reason))));
        assert!(
            chat.context()[2].starts_with(r#"user: fails={"error":"no table"} panics={"error""#)
        );
    });
}

#[scenario]
fn arguments_are_checked_by_the_schema_or_the_type_before_a_tool_runs() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Party {
        guests: u8,
    }
    let typed = Tool::typed("typed", "Seat", async |party: Party, _| Ok(party.guests));
    let schema = json!({"type": "object", "required": ["guests"]});
    let bare = Tool::new("bare", "Seat", schema, async |_, _| Ok("ran"));
    run_with(config().tool(typed).tool(bare), async |chat| {
        let calls = [
            ("typed", json!({"guests": 4})),
            ("typed", json!({"guests": 400})),
            ("bare", json!({})),
        ];
        let invalid = |why| {
            (ToolStatus::Error, json!(format!("Invalid arguments, so the tool did not run: {why}")))
        };
        assert_eq!(
            call(chat, calls).await.results(),
            [
                (ToolStatus::Ok, json!(4)),
                invalid("arguments.guests: value is greater than the maximum of 255"),
                invalid("arguments: \"guests\" is a required property"),
            ]
        );
    });
}

#[scenario]
fn a_timeout_does_not_wait_for_a_slower_call_beside_it() {
    let signalled = Log::default();
    let log = signalled.clone();
    let hangs = tool("hangs", move |_, context| {
        let (log, start) = (log.clone(), Instant::now());
        async move {
            context.signal().cancelled().await;
            log.push(format!("{:?}", start.elapsed()));
            Err("gave up".into())
        }
    });
    let config = config().tool(sleeper(secs(100)).read_only());
    run_with(config.tool(hangs.read_only().timeout(secs(5))), async move |chat| {
        let turn = call(chat, [("sleeper", json!({})), ("hangs", json!({}))]).await;
        assert_eq!(turn.statuses(), [ToolStatus::Ok, ToolStatus::Unknown]);
        assert_eq!(signalled.lines(), ["5s"]);
    });
}

#[scenario]
fn a_timeout_is_unknown_until_the_application_settles_it() {
    let keys = Log::default();
    let log = keys.clone();
    let hangs = tool("hangs", move |_, context| {
        log.push(context.idempotency_key());
        async move {
            context.signal().cancelled().await;
            Err("gave up".into())
        }
    });
    run_with(config().tool(hangs.timeout(secs(5))), async move |chat| {
        let start = Instant::now();
        let turn = call(chat, [1, 2].map(|n| ("hangs", json!({"n": n})))).await;
        assert_eq!((turn.statuses(), start.elapsed()), (vec![ToolStatus::Unknown; 2], secs(10)));

        chat.reopen().await;
        let [first, second] = &chat.unsettled()[..] else { panic!("two calls") };
        assert_eq!(keys.lines(), [&*first.idempotency_key, &*second.idempotency_key]);
        assert_ne!(first.idempotency_key, second.idempotency_key);
        chat.settle(&first.id, Ok(json!("booked"))).await.unwrap();
        chat.settle(&second.id, Err("declined".into())).await.unwrap();
        assert_eq!(error_of(chat.settle(&first.id, Ok(json!(1))).await), ErrorKind::InvalidInput);

        assert_eq!(chat.unsettled(), []);
        assert_eq!(chat.outline()[1], "assistant: hangs(ok) hangs(error)");
        let context = chat.next_context().await;
        assert!(context[4].ends_with(r#"hangs({"n":1}) succeeded: "booked""#), "{context:?}");
        assert!(context[5].ends_with(r#"hangs({"n":2}) failed: "declined""#), "{context:?}");
    });
}

#[scenario]
fn a_result_reaches_the_model_after_the_follow_up_request_failed() {
    run_with(config().tool(echo()), async |chat| {
        let replies =
            [Reply::call("echo", json!({"value": 7})), Reply::api_error(402, "No credit")];
        chat.say("Go", replies).await.assert_error(ErrorKind::Quota, "No credit");
        let context = ["user: Go", "model: echo()", r#"user: echo={"output":7}"#];
        assert_eq!(chat.next_context().await, context);
    });
}

#[scenario]
fn a_turn_is_truncated_after_32_rounds() {
    run_with(config().tool(echo()), async |chat| {
        let turn = chat.say("Go", vec![Reply::call("echo", json!({})); 32]).await;
        turn.assert_error(ErrorKind::Truncated, "after 32 rounds");
        assert_eq!(turn.statuses(), [ToolStatus::Ok; 32]);
    });
}

#[scenario]
fn a_diff_reaches_subscribers_and_not_the_model() {
    let edit = tool("edit", async |_, context| {
        context.diff(Diff::new("menu.txt", Some("soup".into()), "salad".into()));
        Ok(json!("edited"))
    });
    run_with(config().tool(edit), async |chat| {
        let turn = call(chat, [("edit", json!({}))]).await;
        let id = &turn.json("tool_call")[0]["id"];
        let diff = json!({"path": "menu.txt", "oldText": "soup", "newText": "salad"});
        assert_eq!(
            turn.json("tool_update"),
            [json!({"type": "tool_update", "id": id, "diffs": [diff]})]
        );
        assert_eq!(chat.context()[2], r#"user: edit={"output":"edited"}"#);
    });
}

#[scenario]
fn the_text_of_a_turn_has_one_blank_line_between_its_replies() {
    run_with(config().tool(echo()), async |chat| {
        for (before, after, whole) in [
            ("Let me check.", "It is sunny.", "Let me check.\n\nIt is sunny."),
            ("Wait.\n", "Sunny.", "Wait.\n\nSunny."),
            ("Wait.\n", "\nSunny.", "Wait.\n\nSunny."),
            ("", "Sunny.", "Sunny."),
        ] {
            let first = Reply::stream().text(before).call("echo", json!({})).stop().end();
            let pieces = chat.start("Weather?", [first, Reply::text(after)]).text();
            let text: Result<String> = futures_util::TryStreamExt::try_collect(pieces).await;
            assert_eq!(text.unwrap(), whole);
        }
    });
}
