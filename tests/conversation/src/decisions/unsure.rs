//! A judge that is slow, down, wrong or unsure admits nothing.

use super::support::*;

fn bad_answers() -> [Reply; 8] {
    let each = |answer: Value| Reply::answers(json!({"confirmed_book": answer, "team": answer}));
    [
        Reply::answers(json!({"*": 0.99, "team": "support"})).delay_headers(millis(10_001)),
        Reply::api_error(503, "Down"),
        Reply::status(200, "text/html", "<p>Sign in"),
        Reply::answers(json!({})),
        each(json!({"type": "refusal"})),
        each(json!("never_offered")),
        each(json!(1.5)),
        each(json!({"type": "choice", "choice": "support", "confidence": 0.3})),
    ]
}

#[scenario]
fn no_guard_holds_on_a_bad_answer_even_when_negated() {
    for guard in [
        confirmed().into(),
        decided("team"),
        not(decided("team")),
        not(decided_option("team", "billing")),
        not(is_set("picked")),
        not(eq("picked", "billing")),
        not(arg_eq("time", "picked")),
    ] {
        let log = Log::default();
        let decisions = Decisions::default().question("team", choice().writes("picked"));
        let config = config().decisions(decisions).tool(book(&log).when(guard.clone()));
        run_with(config, async move |chat| {
            for (index, answer) in bad_answers().into_iter().enumerate() {
                chat.mock.decide_with(move |_| answer.clone());
                let statuses = chat.try_booking("Yes").await.statuses();
                assert_eq!(statuses, [Refused], "{guard:?} on answer {index}");
            }
            assert_eq!(log.lines(), [""; 0]);
        });
    }
}

#[scenario]
fn an_unavailable_judge_is_reported_as_that_and_is_asked_again() {
    run_booking(config(), async |chat, log| {
        (0..4).for_each(|_| chat.mock.push_decision(Reply::api_error(503, "Down")));
        chat.mock.push_decision(yes());
        let turn = play(chat.start_booking("Yes", vec![at("19:00"); 5])).await;
        assert_has(turn.results()[0].1.as_str().unwrap(), "the judge is unavailable");
        let report = &turn.json("decisions")[0];
        assert_eq!(report["error"]["kind"], "server");
        assert_eq!(report["answers"][0]["outcome"], "unsure");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn a_cancel_does_not_wait_for_the_judge() {
    run_booking(config(), async |chat, log| {
        chat.mock.push_decision(yes().hang_headers());
        let (turn, start) = (chat.start("Yes", [Reply::call("book", at("19:00"))]), Instant::now());
        chat.mock.wait_for_decisions(1).await;
        turn.cancel();
        assert_eq!(play(turn).await.statuses(), [ToolStatus::Cancelled]);
        assert_eq!((start.elapsed(), chat.mock.disconnects(), log.lines().len()), (secs(0), 1, 0));
    });
}

#[scenario]
fn an_unsure_guard_goes_to_a_person_if_the_rule_says_so_but_a_no_does_not() {
    let log = Log::default();
    let config = config().tool(book(&log).rule(Rule::WhenOrAsk(confirmed().into()))).on_permission(
        async |request| {
            Ok(if request.args == at("19:00") {
                Verdict::Allow
            } else {
                Verdict::refuse("Too late")
            })
        },
    );
    run_with(config, async move |chat| {
        chat.mock.push_decision(no());
        assert_eq!(
            chat.try_booking("No").await.story()[3..5],
            ["ruling refused", "result book refused"]
        );

        chat.mock.decide_with(|_| Reply::noul(0.6));
        let turn = play(chat.start_booking("Hm", [at("19:00"), at("19:00"), at("23:00")])).await;
        assert_eq!(turn.story()[3..6], ["ruling asked", "permission", "ruling admitted"]);
        assert_eq!(turn.json("permission").len(), 2, "nobody is asked about the duplicate");
        turn.assert_refused("Too late");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn with_the_judge_down_a_person_is_asked_if_the_rule_says_so() {
    let log = Log::default();
    let config = config().tool(book(&log).rule(Rule::WhenOrAsk(confirmed().into())));
    run_with(config.on_permission(async |_| Ok(Verdict::Allow)), async move |chat| {
        chat.mock.decide_with(|_| Reply::api_error(503, "Down"));
        let turn = chat.try_booking("Yes").await;
        assert_eq!(turn.story()[3..6], ["ruling asked", "permission", "ruling admitted"]);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn after_an_unsettled_call_even_a_guard_that_holds_needs_a_person() {
    let slow = tool("book", |_, _| std::future::pending()).timeout(secs(1));
    run_with(config().tool(slow.when(not(is_set("closed")))), async |chat| {
        assert_eq!(chat.try_booking("Book").await.statuses(), [ToolStatus::Unknown]);
        chat.try_booking("Again").await.assert_refused("nobody to ask");
    });
}
