//! When the judge is asked, and what waits for it.

use super::support::*;

fn guarded() -> Config {
    let log = Log::default();
    config()
        .decisions(questions())
        .tool(echo())
        .tool(book(&log).when(all([confirmed().into(), decided("so")])))
        .tool(log.tool("pay").when(confirmed()))
        .tool(log.tool("route").when(decided("team")))
}

fn answers() -> Reply {
    Reply::answers(json!({"*": 0.99, "team": "billing", "anger": 2}))
}

fn calls<const N: usize>(names: [&str; N]) -> [Reply; 2] {
    [Reply::calls(names.map(|name| (name, json!({})))), Reply::text("Done")]
}

#[scenario(gemini)]
fn the_judge_is_not_asked_unless_a_call_a_transition_or_a_standing_question_needs_it() {
    let flow = Flow::new().stage(Stage::new("a").next("b", is_set("key"))).stage(Stage::new("b"));
    for config in [guarded(), guarded().flow(flow)] {
        run_with(config, async |chat| {
            chat.exchange("Hi", "Hello").await;
            assert_eq!(chat.say("Go", calls(["echo"])).await.statuses(), [Ran]);
            assert_eq!(chat.asked(), [""; 0]);
        });
    }
}

#[scenario(gemini)]
fn all_the_questions_of_a_reply_go_in_one_request() {
    run_with(guarded(), async |chat| {
        chat.mock.push_decision(answers());
        let turn = chat.say("Yes", calls(["book", "echo", "pay", "route"])).await;
        assert_eq!(turn.statuses(), [Ran; 4]);
        assert_eq!(chat.asked(), ["confirmed_book confirmed_pay so team"]);
    });
}

#[scenario(gemini)]
fn a_denied_invalid_or_out_of_stage_call_is_not_judged() {
    let strict = tool("strict", async |_, _| Ok(json!(1))).validator(async |_| Err("no".into()));
    let flow = Flow::new().stage(Stage::new("only").tools(["pay", "strict"]));
    run_with(
        guarded().tool(strict.when(confirmed())).rule("pay", Rule::Deny).flow(flow),
        async |chat| {
            let turn = chat.say("Yes", calls(["book", "pay", "strict"])).await;
            assert_eq!(turn.statuses(), [Refused, Refused, ToolStatus::Error]);
            assert_eq!(chat.asked(), [""; 0]);
        },
    );
}

#[scenario(gemini)]
fn standing_questions_run_beside_the_model_call_and_a_later_guard_adds_no_wait() {
    run_with(guarded().decisions(questions().standing(["anger"])), async |chat| {
        for (judge, model) in [(300, 1_000), (1_000, 300)] {
            let start = Instant::now();
            chat.mock.push_decision(answers().delay_headers(millis(judge)));
            let call = Reply::call("route", json!({})).delay_headers(millis(model));
            assert_eq!(chat.say("Go", [call, Reply::text("Done")]).await.statuses(), [Ran]);
            assert_eq!(start.elapsed(), secs(1));
        }
        assert_eq!(chat.asked(), ["anger so team"; 2]);
    });
}

#[scenario(gemini)]
fn the_text_does_not_wait_for_standing_answers_but_they_belong_to_its_turn() {
    run_with(config().decisions(questions().standing(["anger"])), async |chat| {
        chat.mock.push_decision(answers().hold_headers("judge"));
        let mut turn = chat.start("Grr", [Reply::text("Sorry")]);
        until(&mut turn, "text").await;
        chat.mock.release("judge");
        assert_eq!(play(turn).await.story(), ["answers anger=scored", "end done"]);
        assert_eq!(chat.transcript()[0].decisions[0].value, 2.0);

        chat.mock.push(Reply::text("Noted"));
        chat.send_trigger("Tick".into()).await.unwrap();
        chat.wait_for_idle().await.unwrap();
        assert_eq!(chat.asked(), ["anger"], "a trigger is not a message");
    });
}

#[scenario(gemini)]
fn the_model_call_waits_for_a_transition_but_no_longer_than_the_timeout() {
    let flow = Flow::new().stage(Stage::new("a").next("b", decided("so"))).stage(Stage::new("b"));
    run_with(config().decisions(questions().standing(["anger"])).flow(flow), async |chat| {
        for (reply, wait, stage) in [
            (answers().hang_headers(), secs(2), "a"),
            (answers().delay_headers(secs(1)), secs(1), "b"),
        ] {
            chat.mock.push_decision(reply);
            let (mut turn, start) = (chat.start("Go", [Reply::text("OK")]), Instant::now());
            until(&mut turn, "text").await;
            assert_eq!((start.elapsed(), chat.stage()), (wait, Some(stage)));
            turn.result().await;
        }
        assert_eq!(chat.asked(), ["anger so"; 2]);
    });
}

#[scenario(gemini)]
fn options_that_a_tool_found_are_offered_before_the_next_call() {
    let search = tool("search", async |_, context| {
        Ok(json!(context.state().set("slots", ["18:00", "19:00"])?))
    });
    let slot = Decision::new(Question::choice("Which?", [("", ""); 0])).options_from("slots");
    let config = config()
        .decisions(Decisions::default().question("slot", slot.writes("slot")).standing(["slot"]))
        .tool(search)
        .tool(book(&Log::default()).when(arg_eq("time", "slot")));
    run_with(config, async |chat| {
        chat.mock.push_decision(Reply::answers(json!({"slot": "19:00"})));
        let book = Reply::calls([("book", at("18:00")), ("book", at("19:00"))]);
        let turn = chat
            .say("The later one", [Reply::call("search", json!({})), book, Reply::text("Done")])
            .await;
        assert_eq!(turn.statuses(), [Ran, Refused, Ran]);
        assert_eq!(chat.asked(), ["slot"]);
    });
}
