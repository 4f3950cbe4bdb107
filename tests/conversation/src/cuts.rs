//! An answer that is cut off is continued, and the pieces read as one answer.

use crate::support::*;

const HALF: &str = "Kyoto has many temples. The best time to see them is ea";
const WHOLE: &str = "Kyoto has many temples. The best time to see them is early in the day.";

fn cut(text: &str) -> Reply {
    Reply::stream().text(text).reset()
}

/// Streams `text` three characters at a time.
fn slowly(text: &str) -> Reply {
    let characters = Vec::from_iter(text.chars());
    let pieces = characters.chunks(3).map(String::from_iter);
    pieces.fold(Reply::stream(), |reply, piece| reply.text(piece)).stop().end()
}

#[scenario]
fn every_kind_of_cut_is_continued_into_one_reply() {
    let half = || Reply::stream().text("Half an ");
    let error = json!({"error": {"code": 503, "message": "Overloaded"}});
    let malformed = half().finish("MALFORMED_FUNCTION_CALL").end();
    for first in [half().end(), half().reset(), half().hang(), half().event(error).end(), malformed]
    {
        run(async |chat| {
            let replies = [first, Reply::api_error(503, "Busy"), Reply::text("answer.")];
            let turn = chat.say("Hi", replies).await;
            assert_eq!(
                turn.story()[1..],
                ["text Half an ", "retry", "retry", "text answer.", "end done"]
            );
            assert!(turn.json("retry").iter().all(|retry| retry["withdrawn"] == false));
            assert_eq!(chat.context()[..2], ["user: Hi", "model: Half an "]);
            assert!(chat.context()[2].contains("cut off"));
            assert_eq!(chat.outline(), ["user: Hi", "assistant: Half an answer. [done]"]);
            assert_eq!(chat.next_context().await, ["user: Hi", "model: Half an answer."]);
        });
    }
}

#[scenario]
fn what_the_model_repeats_is_not_shown_twice() {
    for (half, rest, whole) in [
        (HALF, WHOLE, WHOLE),
        (HALF, "best time to see them is early in the day.", WHOLE),
        (HALF, "\nThe best time to see them is early in the day.", WHOLE),
        (HALF, "early in the day.", WHOLE),
        (WHOLE, "to see them is early in the day.", WHOLE),
        ("One.\n\n", "One.\n\nTwo.", "One.\n\nTwo."),
        (
            "京都には寺が多く、見頃は",
            "寺が多く、見頃は朝です。",
            "京都には寺が多く、見頃は朝です。",
        ),
        (HALF, "...to see them is early in the day.", WHOLE),
        (HALF, "… The best time to see them is early in the day.", WHOLE),
        ("```js\nlet a;\nlet b", "```js\nlet b = 2;\n```", "```js\nlet a;\nlet b = 2;\n```"),
        // None of these is a repeat.
        ("Row: 0, 0, 0, 0, 0, ", "0, 0, 0, 0, 0, 1", "Row: 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1"),
        ("```js\nlet a;\n", "```\nDone.", "```js\nlet a;\n```\nDone."),
        ("Take an ", "another", "Take an another"),
        ("見頃は", "朝です。", "見頃は朝です。"),
        ("It is early", " in the day.", "It is early in the day."),
        ("Day trip 1: Nara\n", "Day trip 2: Uji", "Day trip 1: Nara\nDay trip 2: Uji"),
    ] {
        for second in [Reply::text(rest), slowly(rest)] {
            run(async move |chat| {
                let turn = chat.say("Hi", [cut(half), second]).await;
                turn.assert_done(whole);
                assert_eq!(turn.text(), whole);
            });
        }
    }
}

#[scenario]
fn an_attempt_that_says_nothing_or_starts_over_in_other_words_is_made_again() {
    let other = "Kyoto has many shrines.";
    for bad in [slowly(other), Reply::text("Kyoto has many temples."), Reply::text(" "), cut("Kyo")]
    {
        run(async |chat| {
            let turn = chat.say("Hi", [cut(HALF), bad, Reply::text(WHOLE)]).await;
            turn.assert_done(WHOLE);
            assert_eq!(turn.text(), WHOLE);
        });
    }
}

#[scenario]
fn the_request_to_continue_quotes_enough_last_words_to_be_unique() {
    run(async |chat| {
        let row = format!("Row:{}", " 0,".repeat(20));
        let half = format!("{} {row}", "Here is the table that you asked for.".repeat(2));
        let turn = chat.say("Hi", [cut(&half), slowly(&format!("asked for. {row} 0, 1"))]).await;
        turn.assert_done(&format!("{half} 0, 1"));
        assert!(chat.context()[2].contains(&format!("asked for. {row}\"")));
    });
}

#[scenario]
fn a_continuation_that_could_join_in_two_ways_is_asked_for_again() {
    for (half, unclear, rest) in [
        ("The code is 12", "12 34.", " 34."),
        ("It was in 20", "20.", "20."),
        ("The capital of France is", "Paris.", " Paris."),
        ("It is one of", "ten.", " ten."),
        (HALF, "rly in the day.", "rly in the day."),
        ("It costs 100", "0 yen.", "0 yen."),
        ("In 2020,", "500 came.", " 500 came."),
        ("Это один из", "лучших.", " лучших."),
        ("The capital of France", "... is Paris.", " is Paris."),
        ("The capital of France is ", "Sorry. The capital of France is Paris.", "Paris."),
        ("```js\nlet a;\n", "```js\nvar a;\n```", "```"),
    ] {
        let continued = Reply::stream().text(unclear).finish("CONTINUATION").end();
        for second in [Reply::text(unclear), slowly(unclear), continued] {
            run(async move |chat| {
                let whole = format!("{half}{rest}");
                let turn = chat.say("Hi", [cut(half), second, Reply::text(&whole)]).await;
                turn.assert_done(&whole);
                assert_eq!(turn.text(), whole);
            });
        }
    }
}

#[scenario]
fn an_answer_that_the_model_will_not_continue_is_withdrawn_for_a_new_one() {
    let structured = || config().response_schema(json!({"type": "object"}));
    for (config, half, other) in [
        (config(), "The capital of France is", "The capital city of France is Paris."),
        (config().retry(Retry::new().attempts(3)), HALF, "Kyoto has many shrines."),
        (structured(), r#"{"a":"x"#, r#"{"b":2,"a":"xy"}"#),
        (structured(), r#"{"a":"x"#, "```json\n{\"a\":\"other\"}\n```"),
    ] {
        run_with(config, async move |chat| {
            chat.mock.respond_with(move |_| Reply::text(other));
            let turn = chat.say("Hi", [cut(half)]).await;
            turn.assert_done(other);
            assert_eq!(turn.json("retry").last().unwrap()["withdrawn"], true);
            assert_eq!(chat.context(), ["user: Hi"]);
            assert_eq!(chat.outline(), ["user: Hi", &format!("assistant: {other} [done]")]);

            let mut text = chat.start("Again", [cut(half)]).text();
            assert_eq!(text.next().await.unwrap().unwrap(), half);
            assert_eq!(text.next().await.unwrap().unwrap_err().kind(), ErrorKind::BadReply);
            chat.wait_for_idle().await.unwrap();
        });
    }
}

#[scenario]
fn when_every_attempt_is_cut_the_turn_fails_and_keeps_the_text() {
    run(async |chat| {
        let turn =
            chat.say("Count", ["One, ", "two, ", "three, ", "four, ", "five"].map(cut)).await;
        turn.assert_error(ErrorKind::Network, "tried 5 times");
        let context = ["user: Count", "model: One, two, three, four, five"];
        assert_eq!(chat.next_context().await, context);
    });
}

#[scenario]
fn an_empty_continuation_is_accepted_if_the_connection_broke_after_the_answers_end() {
    run(async |chat| {
        let replies = [Reply::stream().text("Whole").stop().reset(), Reply::stream().stop().end()];
        chat.say("Hi", replies).await.assert_done("Whole");
    });
}

#[scenario]
fn a_structured_answer_is_whole_json_however_the_model_goes_on() {
    let whole = r#"{"days": [{"city": "Kyoto"}, {"city": "Nara"}]}"#;
    for rests in [
        vec![whole],
        vec![r#"{"days":[{"city":"Kyoto"},{"city":"Nara"}]}"#],
        vec![r#"{"city": "Nara"}]}"#],
        vec![r#"{"days": []}"#, whole],
    ] {
        run_with(config().response_schema(json!({"type": "object"})), async move |chat| {
            let first = cut(r#"{"days": [{"city": "Kyoto"}, "#);
            let turn =
                chat.say("Plan", [first].into_iter().chain(rests.into_iter().map(slowly))).await;
            assert_eq!(turn.end.output, whole.parse().ok());
            assert_eq!(turn.text(), turn.end.text);
        });
    }
}

#[scenario]
fn only_the_calls_after_the_cut_run() {
    run_with(config().tool(echo()), async |chat| {
        let said =
            |value| Reply::stream().text("One moment.").call("echo", json!({"value": value}));
        let replies = [said(1).reset(), said(2).stop().end(), Reply::text("Done")];
        assert_eq!(chat.say("Go", replies).await.results(), [(ToolStatus::Ok, json!(2))]);
        assert_eq!(chat.context()[..2], ["user: Go", "model: One moment. echo()"]);
    });
}

#[scenario(gemini)]
fn citations_after_the_cut_cover_the_right_words() {
    for rest in [WHOLE, "them is early in the day.", "early in the day."] {
        run_with(config().builtin_tool(BuiltinTool::Search), async move |chat| {
            let segment = json!({"startIndex": rest.len() - 8, "endIndex": rest.len() - 1});
            let grounding = json!({"candidates": [{"groundingMetadata": {
                "groundingChunks": [{"web": {"uri": "https://example.com"}}],
                "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
            }}]});
            let second = Reply::stream().text(rest).event(grounding).stop().end();
            chat.say("When?", [cut(HALF), second]).await.assert_done(WHOLE);
            let citations = chat.transcript().remove(1).citations.unwrap();
            let range = &citations.sources[0].ranges[0];
            assert_eq!(&WHOLE[range.start..range.end], "the day");
        });
    }
}

#[scenario]
fn a_long_reply_can_be_cut_between_its_continuations() {
    run(async |chat| {
        let hop = |text| Reply::stream().text(text).finish("CONTINUATION").end();
        let replies = [hop("One, "), cut("two, "), hop("two, three, "), Reply::text("four")];
        chat.say("Count", replies).await.assert_done("One, two, three, four");
    });
}

#[scenario]
fn a_400_for_the_request_to_continue_excludes_no_message() {
    run(async |chat| {
        chat.refuse("cut off", Reply::api_error(400, "Invalid argument"));
        chat.say("Hi", [cut("Half")]).await.assert_error(ErrorKind::Rejected, "Invalid argument");
        assert_eq!(chat.next_context().await, ["user: Hi", "model: Half"]);
    });
}
