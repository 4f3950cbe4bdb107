//! Rules, people and hooks decide what runs, and a check that fails refuses.

use std::future::pending;

use crate::support::{ToolStatus::Refused, *};

fn calls(names: &[&str]) -> [Reply; 2] {
    [Reply::calls(names.iter().map(|name| (name, json!({})))), Reply::text("Done")]
}

#[scenario]
fn the_most_specific_rule_decides_and_ask_refuses_with_nobody_to_ask() {
    let log = Log::default();
    let names = ["plain", "fs_write", "fs_read_a", "fs_read_key", "fs_own", "asks"];
    let own = |name| match name {
        "fs_own" => log.tool(name).rule(Rule::Allow),
        _ => log.tool(name),
    };
    let config = (names.map(own).into_iter().fold(config(), Config::tool))
        .rule("fs_read*", Rule::Allow)
        .rule("fs_*", Rule::Deny)
        .rule("fs_read_key", Rule::Deny)
        .rule("asks", Rule::Ask);
    run_with(config, async move |chat| {
        let results = chat.say("Go", calls(&names)).await.results();
        assert_eq!(results[1], (Refused, json!("Not run: this tool is not allowed.")));
        assert_eq!(results[5].1, "Not run: this tool needs approval, and there is nobody to ask.");
    });
    assert_eq!(log.lines(), ["plain", "fs_read_a", "fs_own"]);
}

#[scenario]
fn a_call_with_the_rule_ask_runs_only_if_the_handler_allows_it() {
    let log = Log::default();
    let names = ["yes", "no", "fails", "panics"];
    let config = names.iter().fold(config(), |config, name| config.tool(log.tool(name)));
    let config = config.rule("*", Rule::Ask).on_permission(async |request| match &*request.name {
        "yes" => Ok(Verdict::Allow),
        "no" => Ok(Verdict::refuse("not today")),
        "fails" => Err("no dialog".into()),
        _ => panic!("boom"),
    });
    run_with(config, async move |chat| {
        let turn = chat.say("Go", calls(&names)).await;
        assert_eq!(turn.statuses(), [ToolStatus::Ok, Refused, Refused, Refused]);
        assert_eq!(turn.results()[1].1, "Not run: not today");
        assert_eq!(turn.json("permission").len(), 4);
    });
    assert_eq!(log.lines(), ["yes"]);
}

#[scenario]
fn a_new_message_or_a_cancel_closes_an_open_question() {
    let log = Log::default();
    let config = config().tool(log.tool("book").rule(Rule::Ask)).on_permission(|_| pending());
    run_with(config, async |chat| {
        let mut turn = chat.start("Go", calls(&["book"]));
        until(&mut turn, "permission").await;
        assert_eq!(error_of(chat.chat("No, wait")), ErrorKind::Busy);
        assert_eq!(play(turn).await.story(), ["result book refused", "text Done", "end done"]);

        let mut turn = chat.start("Go", [Reply::call("book", json!({}))]);
        until(&mut turn, "permission").await;
        chat.cancel_turn();
        assert_eq!(play(turn).await.story(), ["result book cancelled", "end cancelled"]);
    });
    assert_eq!(log.lines(), [""; 0]);
}

#[scenario]
fn a_handlers_yes_is_voided_by_a_later_message_and_not_by_an_earlier_one() {
    let log = Log::default();
    let config = config().tool(log.tool("book").rule(Rule::Ask));
    run_with(config.on_permission(async |_| Ok(Verdict::Allow)), async |chat| {
        chat.store.slow_down(secs(1));
        let mut turn = chat.start("Go", calls(&["book"]));
        until(&mut turn, "permission").await;
        // The handler has said yes, but the tool cannot run until this write lands.
        chat.store.wait_for_write("tool_start").await;
        assert_eq!(chat.pending(), []);
        assert_eq!(error_of(chat.chat("No, wait")), ErrorKind::Busy);
        assert_eq!(play(turn).await.statuses(), [Refused]);

        let turn = chat.start("Go", calls(&["book"]));
        assert_eq!(error_of(chat.chat("And be quick")), ErrorKind::Busy);
        assert_eq!(play(turn).await.statuses(), [ToolStatus::Ok]);
    });
    assert_eq!(log.lines(), ["book"]);
}

#[scenario]
fn hooks_run_in_the_order_they_were_added_and_after_the_rule() {
    let log = Log::default();
    let hooks = |n: u8| {
        let note = || {
            let log = log.clone();
            move |line: String| log.push(format!("{n} {line}"))
        };
        let (a, b, c, d) = (note(), note(), note(), note());
        Hooks::new()
            .before_turn(move |prompt| {
                a(format!("before {}", prompt.content.text()));
                async { Ok(Verdict::Allow) }
            })
            .before_tool(move |call| {
                b(format!("before {}", call.name));
                async { Ok(Verdict::Allow) }
            })
            .after_tool(move |result| {
                c(format!("after {}", result.name));
                async { Err("changes nothing".into()) }
            })
            .after_turn(move |end| {
                d(format!("after {}", end.text));
                async { Err("changes nothing".into()) }
            })
    };
    let config = config().tool(log.tool("book")).tool(log.tool("pay").rule(Rule::Deny));
    run_with(config.hooks(hooks(1)).hooks(hooks(2)), async move |chat| {
        chat.say("Go", calls(&["book", "pay"])).await.assert_done("Done");
        assert_eq!(
            log.lines().join(", "),
            "1 before Go, 2 before Go, 1 before book, 2 before book, book, 1 after book, \
             2 after book, 1 after pay, 2 after pay, 1 after Done, 2 after Done"
        );
    });
}

/// The subjects that [`check`] does not allow, each with the reason that is reported.
const BAD_CHECKS: [(&str, &str); 4] = [
    ("refuses", "not allowed"),
    ("fails", "broken"),
    ("panics", "panicked: boom"),
    ("hangs", "it did not answer in 30 s"),
];

async fn check(subject: String) -> Result<Verdict, BoxError> {
    match &*subject {
        "refuses" => Ok(Verdict::refuse("not allowed")),
        "fails" => Err("broken".into()),
        "panics" => panic!("boom"),
        "hangs" => pending().await,
        _ => Ok(Verdict::Allow),
    }
}

fn screened() -> Config {
    config().hooks(Hooks::new().before_turn(|prompt| check(prompt.content.text())))
}

#[scenario]
fn a_turn_that_a_hook_does_not_allow_is_blocked_and_leaves_no_prompt() {
    run_with(screened(), async |chat| {
        for (prompt, reason) in BAD_CHECKS {
            chat.say(prompt, []).await.assert_error(ErrorKind::Blocked, reason);
        }
        let steps = chat.subscribe_steps();
        chat.send_trigger("refuses".into()).await.unwrap();
        assert_eq!(play(steps).await.story(), ["start trigger", "end blocked"]);
        assert_eq!(chat.outline(), [""; 0]);
        assert_eq!(chat.next_context().await, [""; 0]);
    });
}

#[scenario]
fn a_trigger_that_a_hook_still_holds_at_shutdown_is_saved() {
    run_with(screened(), async |chat| {
        chat.send_trigger("hangs".into()).await.unwrap();
        chat.reopen().await;
        chat.exchange("Back", "Hello").await;
        assert_eq!(chat.outline(), ["user: Back", "trigger: hangs", "assistant: Hello [done]"]);
    });
}

#[scenario]
fn a_call_that_a_hook_does_not_allow_is_refused() {
    for (name, reason) in BAD_CHECKS {
        let log = Log::default();
        let hooks = Hooks::new().before_tool(|call| check(call.name));
        run_with(config().tool(log.tool(name)).hooks(hooks), async move |chat| {
            let results = chat.say("Go", calls(&[name])).await.results();
            assert_eq!(results, [(Refused, json!(format!("Not run: {reason}")))]);
        });
        assert_eq!(log.lines(), [""; 0]);
    }
}

#[scenario]
fn a_message_that_is_interrupted_while_a_hook_screens_it_stays_in_the_history() {
    let hooks = Hooks::new().before_turn(async |_| {
        tokio::time::sleep(secs(1)).await;
        Ok(Verdict::Allow)
    });
    run_with(config().hooks(hooks), async |chat| {
        let first = chat.start("First", [Reply::text("Hello")]);
        play(chat.chat_with("Second", IfBusy::Interrupt).unwrap()).await.assert_done("Hello");
        assert_eq!(first.result().await.status, TurnStatus::Cancelled);
        assert_eq!(chat.context(), ["user: First", "user: Second"]);
    });
}
