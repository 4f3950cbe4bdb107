//! Older turns are summarised for the model, and stay in the transcript.

use mock_gemini::Request;

use crate::support::*;

const SUMMARY: &str = "user: [Summary of the conversation so far]\nGist";

fn is_for_summary(request: &Request) -> bool {
    request.last_user_text().starts_with("Summary so far:")
}

/// The prompts that the summariser was given.
fn summarised(chat: &Chat) -> Vec<String> {
    let requests = chat.mock.requests().into_iter().filter(|request| is_for_summary(request));
    let before_reminder = |text: &str| text.rsplit_once("\nNow write").unwrap().0.to_owned();
    requests.map(|request| before_reminder(request.last_user_text())).collect()
}

/// A text file of about `tokens` tokens.
fn report(name: &str, tokens: usize) -> Media {
    Media::inline("", format!("The secret of {name}.{}", " And".repeat(tokens))).named(name)
}

/// Whether the last request holds the text file `name`, with its name.
fn has_file(chat: &Chat, name: &str) -> bool {
    chat.context().iter().any(|line| line.contains(&format!("[Attached file: \"{name}\"] ")))
}

/// The error with which the API under test says that the context is too large.
fn overflow() -> Reply {
    let words = match protocol() {
        Protocol::ChatCompletions => "Your input exceeds the context window",
        Protocol::Messages => "prompt is too long",
        _ => "The input token count exceeds the maximum",
    };
    Reply::api_error(400, words)
}

fn answer_everything(chat: &Chat) {
    chat.mock.respond_with(|it| Reply::text(if is_for_summary(it) { "Gist" } else { "OK" }));
}

async fn two_turns(chat: &Chat) {
    chat.exchange("Q1", "A1").await;
    chat.exchange("Q2", "A2").await;
}

#[scenario]
fn compact_merges_older_turns_with_the_previous_summary() {
    run(async |chat| {
        two_turns(chat).await;
        chat.mock.push(Reply::text("First gist"));
        assert!(chat.connection.compact().await);
        chat.exchange("Q3", "A3").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));

        assert_eq!(
            summarised(chat),
            [
                "Summary so far:\n\n\nConversation since:\nuser: \"Q1\"\nassistant: \"A1\"\n",
                "Summary so far:\nFirst gist\n\nConversation since:\nuser: \"Q2\"\nassistant: \"A2\"\n",
            ]
        );
        let texts: Vec<_> = chat.transcript().into_iter().map(|entry| entry.text).collect();
        assert_eq!(texts, ["Q1", "A1", "Q2", "A2", "First gist", "Q3", "A3", "Gist"]);
        assert_eq!(chat.transcript()[7].role, Role::Summary);
        assert_eq!(chat.next_context().await, [SUMMARY, "user: Q3", "model: A3"]);
    });
}

#[scenario]
fn too_little_history_or_a_bad_summary_changes_nothing() {
    run(async |chat| {
        assert_eq!(chat.compact().await, Ok(false));
        chat.exchange("Q1", "A1").await;
        assert_eq!(chat.compact().await, Ok(false));
        chat.exchange("Q2", "A2").await;

        let before = chat.history_bytes();
        for replies in [
            vec![Reply::api_error(402, "No credit")],
            vec![Reply::text(" "); 5],
            vec![Reply::stream().text("Half a gi").finish("MAX_TOKENS").end()],
        ] {
            replies.into_iter().for_each(|reply| chat.mock.push(reply));
            assert_eq!(chat.compact().await, Ok(false));
            assert_eq!(chat.history_bytes(), before);
        }
    });
}

#[scenario]
fn compaction_runs_once_the_context_passes_128_000_tokens() {
    run(async |chat| {
        chat.say("Q1", [Reply::text("A1").usage(127_990, 1)]).await;
        chat.say("Q2", [Reply::text("A2").usage(128_001, 1)]).await.assert_done("A2");
        let story = chat.say("Q3", [Reply::text("Gist"), Reply::text("A3")]).await.story();
        assert_eq!(story, ["start user", "compaction", "text A3", "end done"]);
        assert_eq!(chat.context(), [SUMMARY, "user: Q3"]);
    });
}

#[scenario]
fn compaction_does_not_run_when_off_or_after_a_clear() {
    run_with(config().compaction(Compaction::off()), async |chat| {
        chat.say("Q1", [Reply::text("A1").usage(500_000, 1)]).await;
        assert_eq!(chat.next_context().await, ["user: Q1", "model: A1"]);
    });
    run(async |chat| {
        chat.say("Q0", [Reply::text("A0").usage(500_000, 1)]).await;
        chat.clear_history().unwrap();
        assert_eq!(chat.usage().context_tokens, 0);
        two_turns(chat).await;
    });
}

#[scenario]
fn a_failed_summary_does_not_fail_the_turn() {
    run(async |chat| {
        chat.say("Q1", [Reply::text("A1").usage(200_000, 1)]).await;
        chat.say("Q2", [Reply::api_error(400, "No"), Reply::text("A2")]).await.assert_done("A2");
        assert_eq!(chat.context(), ["user: Q1", "model: A1", "user: Q2"]);
    });
}

#[scenario]
fn a_context_that_the_api_finds_too_large_is_compacted_and_sent_again() {
    run(async |chat| {
        let answer = "word ".repeat(800);
        for question in ["Q1", "Q2", "Q3"] {
            chat.exchange(question, &answer).await;
        }
        chat.mock.configure(|world| world.context_limit = Some(2_800));
        chat.mock.respond_with(|request| {
            Reply::text(if is_for_summary(request) { "Gist" } else { "A4" })
        });
        let story = chat.say("Q4", []).await.story();
        assert_eq!(story, ["start user", "compaction", "retry", "text A4", "end done"]);
        assert_eq!(chat.context(), [SUMMARY, "user: Q4"]);
    });
}

#[scenario]
fn an_outage_while_summarising_an_overflow_removes_no_attachment() {
    for (status, kind) in [(402, ErrorKind::Quota), (503, ErrorKind::Server)] {
        run(async move |chat| {
            let photo = |text| Content::from(text).with(Media::inline("image/png", [7; 9]));
            for question in ["Q1", "Q2", "Q3"] {
                chat.exchange(photo(question), &"word ".repeat(800)).await;
            }
            chat.mock.configure(|world| world.context_limit = Some(2_800));
            chat.mock.respond_with(move |request| match is_for_summary(request) {
                true => Reply::api_error(status, "Not now"),
                false => Reply::text("OK"),
            });
            chat.say(photo("Q4"), []).await.assert_error(kind, "Not now");

            chat.mock.configure(|world| world.context_limit = None);
            let context = chat.next_context().await;
            assert_eq!(context.iter().filter(|line| line.ends_with("<image/png>")).count(), 4);
        });
    }
}

#[scenario]
fn a_history_too_large_for_one_request_is_summarised_in_pieces() {
    run(async |chat| {
        for n in 0..9 {
            chat.exchange(format!("Q{n}"), &"日本語 ".repeat(400)).await;
        }
        chat.mock.configure(|world| world.context_limit = Some(2_500));
        let accepted = Log::default();
        let log = accepted.clone();
        chat.mock.respond_with(move |request| {
            log.push(request.last_user_text());
            Reply::text(format!("Gist {}", log.lines().len()))
        });
        assert_eq!(chat.compact().await, Ok(true));
        chat.mock.configure(|world| world.context_limit = None);

        let pieces = accepted.lines();
        assert!(pieces.len() > 2);
        for (n, piece) in pieces.iter().enumerate().skip(1) {
            assert!(piece.starts_with(&format!("Summary so far:\nGist {n}\n")));
        }
        let counts = (0..9).map(|n| pieces.concat().matches(&format!("Q{n}")).count());
        assert_eq!(counts.collect::<Vec<_>>(), [1, 1, 1, 1, 1, 0, 0, 0, 0]);
    });
}

#[scenario]
fn a_compaction_between_rounds_keeps_calls_with_their_results() {
    run_with(config().tool(echo()), async |chat| {
        chat.say("Q1", [Reply::call("echo", json!({"value": 1})), Reply::text("A1")]).await;
        let call = Reply::call("echo", json!({"value": 2})).usage(200_000, 1);
        chat.say("Q2", [call, Reply::text("Gist"), Reply::text("A2")]).await.assert_done("A2");
        assert_eq!(
            chat.context(),
            [SUMMARY, "user: Q2", "model: echo()", r#"user: echo={"output":2}"#]
        );
        assert!(summarised(chat)[0].contains(r#"echo({\"value\":1}) -> Ok: 1"#));
    });
}

#[scenario]
fn a_compaction_inside_one_long_turn_keeps_the_prompt_and_whole_rounds() {
    run_with(config().tool(echo()), async |chat| {
        let call = |n| Reply::call("echo", json!({"value": n}));
        let replies =
            [call(1), call(2), call(3).usage(200_000, 1), Reply::text("Gist"), Reply::text("A")];
        chat.say("Q", replies).await.assert_done("A");
        assert_eq!(
            chat.context(),
            [SUMMARY, "user: Q", "model: echo()", r#"user: echo={"output":3}"#]
        );
    });
}

#[scenario]
fn a_tool_can_compact_its_own_conversation() {
    run_with(config().tool(Tool::compact_context()), async |chat| {
        chat.exchange("Q1", "A1").await;
        let call = Reply::call("compact_context", json!({}));
        chat.say("Q2", [call, Reply::text("Gist"), Reply::text("A2")]).await.assert_done("A2");
        let result = r#"user: compact_context={"output":"Older turns were summarised."}"#;
        assert_eq!(chat.context(), [SUMMARY, "user: Q2", "model: compact_context()", result]);
    });
}

#[scenario]
fn compact_during_a_model_call_runs_before_the_next_call_or_at_the_turns_end() {
    let slow = || Reply::stream().text("A2").delay(secs(1));
    let cases = [
        (vec![slow().stop().end(), Reply::text("Gist")], vec!["compaction", "end done"]),
        (
            vec![
                slow().call("echo", json!({})).stop().end(),
                Reply::text("Gist"),
                Reply::text("More"),
            ],
            vec!["call echo", "compaction", "text More", "end done"],
        ),
    ];
    for (replies, story) in cases {
        run_with(config().tool(echo()), async move |chat| {
            chat.exchange("Q1", "A1").await;
            let mut turn = chat.start("Q2", replies);
            until(&mut turn, "text A2").await;
            assert_eq!(chat.compact().await, Ok(true));
            let mut seen = play(turn).await.story();
            // The tool and the summary run side by side.
            seen.retain(|line| line != "result echo ok");
            assert_eq!(seen, story);
        });
    }
}

#[scenario]
fn a_summary_of_a_history_that_was_cleared_or_rewound_meanwhile_is_dropped() {
    for is_clear in [true, false] {
        run(async move |chat| {
            two_turns(chat).await;
            chat.mock.push(Reply::text("Gist").hold_headers("summary"));
            let meanwhile = async {
                chat.mock.wait_for_requests(3).await;
                if is_clear { chat.clear_history() } else { chat.rewind(1).await }.unwrap();
                chat.mock.release("summary");
            };
            assert_eq!(tokio::join!(chat.compact(), meanwhile).0, Ok(false));
            assert_eq!(chat.next_context().await, [""; 0]);
        });
    }
}

#[scenario]
fn a_cancel_during_a_summary_aborts_it() {
    run(async |chat| {
        chat.say("Q1", [Reply::text("A1").usage(200_000, 1)]).await;
        let turn = chat.start("Q2", [Reply::stream().text("Gi").hang()]);
        chat.mock.wait_for_requests(2).await;
        turn.cancel();
        assert_eq!(play(turn).await.story(), ["start user", "end cancelled"]);
        assert_eq!(chat.mock.disconnects(), 1);
    });
}

#[scenario]
fn keep_turns_says_how_many_stay_verbatim_up_to_half_of_them() {
    let keeping = |turns| Compaction::new().keep_turns(turns);
    for (compaction, kept) in [(keeping(1), 1), (Compaction::new(), 4), (keeping(9), 5)] {
        run_with(config().compaction(compaction), async move |chat| {
            for _ in 0..5 {
                two_turns(chat).await;
            }
            chat.mock.push(Reply::text("Gist"));
            assert_eq!(chat.compact().await, Ok(true));
            assert_eq!(chat.next_context().await.len(), 1 + 2 * kept);
        });
    }
}

#[test]
fn instructions_over_the_threshold_do_not_cause_a_summary_every_turn() {
    let safety =
        json!({"safetySettings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "OFF"}]});
    let config = generate_content()
        .system("word ".repeat(2_000))
        .compaction(Compaction::new().threshold(2_000));
    run_with(config.extra_body(safety.as_object().unwrap().clone()), async move |chat| {
        chat.mock.respond_with(|_| Reply::text("Yes"));
        for _ in 0..10 {
            chat.say("Hi", []).await.assert_done("Yes");
        }
        let requests = chat.mock.requests();
        assert_eq!(requests.len(), 11);
        assert!(
            requests
                .iter()
                .all(|request| request.json["safetySettings"] == safety["safetySettings"])
        );
    });
}

#[scenario]
fn a_text_file_counts_by_its_size_but_does_not_cause_a_summary() {
    run(async |chat| {
        let turn = chat.start(report("a.txt", 150_000), []);
        assert!(chat.usage().context_tokens > 150_000);
        answer_everything(chat);
        turn.result().await;
        for question in ["Q2", "Q3"] {
            assert_eq!(chat.say(question, []).await.story(), ["start user", "text OK", "end done"]);
            assert!(has_file(chat, "a.txt"));
        }
    });
}

#[scenario]
fn files_stay_through_any_number_of_summaries() {
    let camera = tool("camera", async |_, context| {
        context.attach(Media::inline("image/png", [7; 9]).named("shot.png"));
        Ok(Value::Null)
    });
    run_with(config().tool(camera), async |chat| {
        answer_everything(chat);
        chat.say(report("a.txt", 9), [Reply::call("camera", json!({}))]).await;
        for name in ["b.txt", "c.txt"] {
            chat.exchange(report(name, 9), "OK").await;
            assert_eq!(chat.compact().await, Ok(true));
        }
        chat.reopen().await;
        let context = chat.next_context().await;
        assert_eq!((&*context[0], context.len()), (SUMMARY, 4));
        assert!(["a.txt", "shot.png", "b.txt", "c.txt"].iter().all(|name| has_file(chat, name)));
        assert_eq!(context.concat().matches("[Attached file").count(), 4);
        assert_eq!(chat.notices(), [""; 0]);
    });
}

#[scenario]
fn when_the_context_is_full_the_oldest_file_is_summarised_and_a_notice_names_it() {
    run(async |chat| {
        chat.mock.configure(|world| world.context_limit = Some(25_000));
        answer_everything(chat);
        chat.say(report("a.txt", 10_000), []).await;
        chat.say(report("b.txt", 10_000), []).await;
        assert_eq!(chat.compact().await, Ok(true));
        let turn = chat.say(report("c.txt", 10_000), []).await;

        turn.assert_done("OK");
        let notice = "To make room, the model now has only a summary of a.txt.";
        assert_eq!(turn.json("notice")[0]["text"], notice);
        assert_eq!(chat.notices(), [notice]);
        assert_eq!(["a.txt", "b.txt", "c.txt"].map(|it| has_file(chat, it)), [false, true, true]);
        assert!(summarised(chat).concat().contains("The secret of a.txt"));
    });
}

#[scenario]
fn the_summariser_is_sent_a_pdf_whole_and_a_notice_says_whether_it_could_read_it() {
    for (is_readable, words) in [(true, "only a summary of"), (false, "could not read")] {
        run(async move |chat| {
            answer_everything(chat);
            chat.say(Media::inline("application/pdf", [0; 9]).named("a.pdf"), []).await;
            chat.mock.push(overflow());
            chat.mock.push(Reply::text("Gist"));
            if !is_readable {
                chat.mock.push(Reply::api_error(400, "The document has no pages."));
            }
            chat.say("More", []).await.assert_done("OK");

            let requests = chat.mock.requests();
            assert!(context(&requests[3])[0].starts_with("user: <application/pdf> Summary so"));
            assert_eq!(chat.context(), [SUMMARY, "user: More"]);
            let notice = &chat.notices()[0];
            assert!(notice.contains(words) && notice.contains("a.pdf"), "{notice}");
        });
    }
}

#[scenario]
fn a_large_result_stays_while_it_fits_and_then_the_summariser_reads_all_of_it() {
    let dump = tool("dump", async |_, _| Ok(("row ".repeat(50_000) + "The end").into()));
    run_with(config().tool(dump).tool(echo()), async |chat| {
        answer_everything(chat);
        chat.say("Q1", [Reply::calls([("dump", json!({})), ("echo", json!({}))])]).await;
        chat.exchange("Q2", "A2").await;
        assert_eq!(chat.compact().await, Ok(true));
        chat.reopen().await;
        chat.say("Q3", []).await.assert_done("OK");
        assert!(chat.last_request().json.to_string().len() > 200_000);
        assert!(chat.notices().is_empty());

        let turn = chat.say("Q4", [overflow()]).await;
        turn.assert_done("OK");
        assert!(chat.last_request().json.to_string().len() < 20_000);
        assert!(summarised(chat)[1].contains("The end"));
        let notice = "To make room, the model now has only a summary of the result of dump.";
        assert_eq!(chat.notices(), [notice]);
        let seen = turn.steps.last().unwrap().index;
        chat.reopen().await;
        assert_eq!(chat.say("Q5", []).await.steps[0].index, seen + 1);
    });
}

#[scenario]
fn a_new_file_that_is_too_large_by_itself_pushes_no_other_out() {
    run(async |chat| {
        chat.exchange(report("a.txt", 9), "Read").await;
        chat.refuse("image/webp", overflow());
        let turn = chat.say(Media::inline("image/webp", [0; 9]), []).await;
        turn.assert_error(ErrorKind::ContextTooLarge, "send less");
        assert_eq!(chat.next_context().await[1..], ["model: Read"]);
        assert!(has_file(chat, "a.txt"));
    });
}
