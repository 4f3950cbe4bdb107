//! The judge gets what it needs, and is not trusted on what it did not see.

use super::support::*;

#[scenario(gemini)]
fn the_judge_is_shown_the_date_the_meaning_of_the_arguments_and_the_applications_facts() {
    let schema = json!({"type": "object", "properties": {
        "price": {"$ref": "#/$defs/Price"},
        "unused": {"description": "Never given"},
    }, "$defs": {"Price": {"properties": {"cents": {"description": "In US cents"}}}}});
    let book = Tool::new("book", "Book", schema, async |_, _| Ok("Booked")).when(confirmed());
    let facts =
        async |call: ToolCall| Ok(format!("{} is the set menu", call.args["price"]["cents"]));
    run_with(config().tool(book).consent_facts(facts), async |chat| {
        chat.mock.push_decision(yes());
        play(chat.start_booking("Tomorrow, for $49.99", [json!({"price": {"cents": 4999}})])).await;
        let question = chat.consent_question();
        assert_has(&question, r#"What the arguments mean: {"price.cents":"In US cents"}"#);
        assert_has(&question, r#"Facts from the application: "4999 is the set menu""#);
        let sent = question.lines().find(|line| line.starts_with("The latest message was sent on"));
        assert_has(sent.unwrap(), "day 20");
        assert_has(sent.unwrap(), ", time zone ");
    });
}

#[scenario(gemini)]
fn arguments_that_share_a_name_each_get_their_own_description() {
    let amount = |unit| json!({"properties": {"amount": {"description": unit}}});
    let variant =
        |kind, unit| json!({"properties": {"kind": {"const": kind}, "sum": {"description": unit}}});
    let schema = json!({"type": "object", "properties": {
        "price": amount("Cents"),
        "tips": {"items": amount("Euros")},
        "fee": {"anyOf": [variant("usd", "Dollars"), variant("jpy", "Yen")]},
    }});
    let book = Tool::new("book", "Book", schema, async |_, _| Ok("Booked")).when(confirmed());
    run_with(config().tool(book), async |chat| {
        chat.mock.push_decision(yes());
        let args = json!({"price": {"amount": 1}, "tips": [{"amount": 2}], "fee": {"kind": "jpy", "sum": 3}});
        play(chat.start_booking("Yes", [args])).await;
        let meanings = r#"{"price.amount":"Cents","tips[].amount":"Euros","fee.sum":"Yen"}"#;
        assert_has(&chat.consent_question(), meanings);
    });
}

#[scenario(gemini)]
fn a_call_is_refused_if_the_applications_facts_are_unavailable() {
    let config = config().consent_facts(async |_| Err("no database".into()));
    run_booking(config, async |chat, _| {
        chat.try_booking("Yes").await.assert_refused("facts are unavailable: no database");
    });
}

#[scenario(gemini)]
fn the_judge_is_shown_the_part_of_a_long_or_old_result_that_an_argument_came_from() {
    let decisions = Decisions::default().history_turns(4);
    run_booking(config().tool(echo()).decisions(decisions), async |chat, _| {
        let order = |n| json!({"item": format!("Kettle {n}"), "note": "-".repeat(99), "id": format!("ord_{n}")});
        let orders = json!({"value": Vec::from_iter((0..300).map(order))});
        chat.say("My orders?", [Reply::call("echo", orders), Reply::text("Many")]).await;
        for _ in 0..2 {
            chat.mock.push_decision(no());
            play(chat.start_booking("Refund kettle 150", [json!({"id": "ord_150"})])).await;
            let heard =
                chat.heard().into_iter().find(|line| line.starts_with("tool: echo")).unwrap();
            assert_has(&heard, "Kettle 150");
            assert!(heard.len() < 4_000 && !heard.contains("Kettle 100"));
            for _ in 0..3 {
                chat.exchange("Hm", "Yes?").await;
            }
        }
    });
}

#[scenario(gemini)]
fn the_judge_is_told_that_the_same_call_was_made_on_an_earlier_message() {
    run_booking(config(), async |chat, _| {
        chat.mock.decide_with(|_| yes());
        let earlier = r#"{"time":"19:00"}, was already made on an earlier message, and succeeded"#;
        chat.try_booking("Yes").await;
        assert!(!chat.consent_question().contains("already made"));
        chat.reopen().await;
        chat.try_booking("Yes").await;
        assert_has(&chat.consent_question(), earlier);
        play(chat.start_booking("And at eight", [at("20:00")])).await;
        assert!(!chat.consent_question().contains("already made"));
    });
}

#[scenario(gemini)]
fn a_message_or_a_proposal_too_long_for_the_judge_gives_no_consent() {
    run_booking(config().tool(echo()), async |chat, log| {
        let half = "A line of a draft.\n".repeat(1_000);
        let message = format!("Book it. {half} On second thought, do not. {half}");
        chat.try_booking(&message).await.assert_refused("message is too long");

        let first = Reply::stream().text(&half).call("echo", json!({})).stop().end();
        chat.say("Suggest one", [first, Reply::text(&half)]).await;
        chat.try_booking("Yes").await.assert_refused("proposal is too long");
        assert_eq!((log.lines().len(), chat.asked().len()), (0, 0));

        chat.mock.push_decision(yes());
        assert_eq!(chat.try_booking("Yes, 19:00").await.statuses(), [Ran]);
    });
}

#[scenario(gemini)]
fn the_whole_proposal_is_shown_however_small_the_window() {
    let decisions = Decisions::default().history_turns(2);
    run_booking(config().tool(echo()).decisions(decisions), async |chat, _| {
        let first = Reply::stream().text("It costs 90.").call("echo", json!({})).stop().end();
        chat.say("A table?", [first, Reply::text("Shall I?")]).await;
        chat.mock.push_decision(yes());
        chat.try_booking("Yes").await;
        assert_eq!(chat.heard(), ["assistant: It costs 90.", "assistant: Shall I?", "user: Yes"]);
    });
}

#[scenario(gemini)]
fn a_yes_survives_a_slow_judge_or_a_temporary_fault_but_not_a_lasting_one() {
    run_booking(config(), async |chat, _| {
        chat.mock.push_decision(Reply::api_error(503, "Overloaded"));
        chat.mock.push_decision(yes().delay_headers(secs(9)));
        assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);

        let start = Instant::now();
        chat.mock.push_decision(Reply::api_error(429, "Please retry in 3s."));
        chat.mock.push_decision(yes());
        assert_eq!(chat.try_booking("And again").await.statuses(), [Ran]);
        assert!(start.elapsed() >= secs(3));

        chat.mock.push_decision(Reply::api_error(403, "Not allowed"));
        chat.try_booking("Another").await.assert_refused("Not allowed");
        assert_eq!(chat.asked().len(), 5);
    });
}
