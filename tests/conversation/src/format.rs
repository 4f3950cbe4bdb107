//! A history that an earlier release saved keeps opening. The files in `fixtures` hold what
//! turnkeep writes when it talks to the mock or a scripted agent. They stand for users' data, so
//! once released they never change.

use turnkeep::flow::{Flow, Stage, decided};

use crate::support::*;

const HISTORY: &str = include_str!("../fixtures/history-v1.jsonl");
const EXPECTED: &str = include_str!("../fixtures/history-v1.expected.json");
const DECIDED: &str = include_str!("../fixtures/history-v1-decisions.jsonl");
const DECIDED_EXPECTED: &str = include_str!("../fixtures/history-v1-decisions.expected.json");
/// From an ACP agent, and cut off in its second turn.
const AGENT: &str = include_str!("../fixtures/history-v1-agent.jsonl");
const AGENT_EXPECTED: &str = include_str!("../fixtures/history-v1-agent.expected.json");
/// Begun on generateContent, and continued on Interactions.
const SWITCHED: &str = include_str!("../fixtures/history-v1-interactions.jsonl");
const SWITCHED_EXPECTED: &str = include_str!("../fixtures/history-v1-interactions.expected.json");

/// Version 2, as a store holds it and as an export.
const STORED: &str = include_str!("../fixtures/history-v2.jsonl");
const EXPORTED: &str = include_str!("../fixtures/history-v2-export.jsonl");
const STORED_EXPECTED: &str = include_str!("../fixtures/history-v2.expected.json");
/// With a regenerate that succeeded and one that failed, as a store holds it and as an export.
const VERSIONS: &str = include_str!("../fixtures/history-v2-versions.jsonl");
const VERSIONS_EXPORTED: &str = include_str!("../fixtures/history-v2-versions-export.jsonl");
const VERSIONS_EXPECTED: &str = include_str!("../fixtures/history-v2-versions.expected.json");
/// With message ids, answers and a resumed turn. Its last question is open.
const ASKED: &str = include_str!("../fixtures/history-v2-questions.jsonl");
const ASKED_EXPECTED: &str = include_str!("../fixtures/history-v2-questions.expected.json");

/// The settings that [`DECIDED`] was saved with.
fn booking_desk() -> Config {
    let log = Log::default();
    let flow = Flow::new()
        .stage(Stage::new("greeting").next("booking", decided("table")))
        .stage(Stage::new("booking").instructions("Book it.").next("paying", decided("bill")))
        .stage(Stage::new("paying"));
    let decisions = Decisions::default()
        .question("table", Decision::new(Question::boolean("A table?")).writes("wants_table"))
        .question("bill", Question::boolean("The bill?").into());
    config()
        .tool(log.tool("book").when(confirmed()))
        .tool(log.tool("voucher").once())
        .decisions(decisions)
        .flow(flow)
}

/// The variants of enum `name` of the saved format, as they are written. They are read from the
/// source, so that a new one cannot be forgotten here.
fn variants(name: &str) -> Vec<String> {
    let source = include_str!("../../../core/src/history/entry.rs");
    let (_, rest) = source.split_once(&format!("enum {name} {{")).unwrap();
    let lines = rest.lines().take_while(|line| *line != "}");
    let variants =
        lines.filter_map(|line| line.strip_prefix("    ")?.split([' ', '(', ',']).next());
    let snake_case = |variant: &str| {
        let word_start = |c: char| c.is_uppercase().then_some('_').into_iter().chain([c]);
        String::from_iter(variant.chars().flat_map(word_start).skip(1)).to_lowercase()
    };
    variants.filter(|variant| variant.starts_with(char::is_uppercase)).map(snake_case).collect()
}

/// Drops the fields that `old` lacks: later releases may add fields, but not change any.
fn without_additions(new: &mut Value, old: &Value) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            new.retain(|key, _| old.contains_key(key));
            new.iter_mut().for_each(|(key, new)| without_additions(new, &old[key]));
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter_mut().zip(old).for_each(|(new, old)| without_additions(new, old));
        }
        _ => {}
    }
}

fn restore(chat: &Chat, history: &str) {
    chat.mock.configure(|world| world.trust_foreign = true);
    chat.mock.decide_with(|_| Reply::answers(json!({"*": 0.01, "confirmed_book": 0.99})));
    chat.set_history_bytes(history.as_bytes()).unwrap();
}

async fn assert_opens_as(chat: &Chat, expected: &str) {
    let expected: Value = serde_json::from_str(expected).unwrap();
    let mut opened = json!({
        "transcript": chat.transcript(),
        "unsettled": chat.unsettled(),
        "usage": chat.usage(),
    });
    without_additions(&mut opened, &expected);
    // These are the user's data and the API's, so nothing may be added to them.
    opened["state"] = chat.state().snapshot().into();
    let contents = chat.next_contents().await;
    opened["contents"] = match chat.last_request().json["input"].as_array() {
        Some(steps) => steps[..steps.len() - 1].into(),
        None => contents.into(),
    };
    assert_eq!(opened, expected);
}

#[test]
fn the_histories_hold_every_kind_of_entry() {
    let all =
        [HISTORY, DECIDED, AGENT, SWITCHED, STORED, EXPORTED, ASKED, VERSIONS, VERSIONS_EXPORTED]
            .concat();
    for (name, place) in [("Entry", "\n"), ("Piece", r#""piece":"#), ("Change", r#""change":"#)] {
        let variants = variants(name);
        assert!(variants.len() > 1, "the variants of {name} were not found");
        for kind in variants {
            let is_held =
                ["{", ""].iter().any(|open| all.contains(&format!("{place}{open}\"{kind}\"")));
            assert!(is_held, "no fixture holds a `{kind}`; add a new file that does");
        }
    }
    for detail in [r#""seen":"#, r#""api":"generateContent""#, r#""api":"interactions""#] {
        assert!(all.contains(detail), "no fixture holds {detail}");
    }
}

#[test]
fn a_saved_history_opens_with_the_same_transcript_and_next_request() {
    for (config, history, expected) in [
        (generate_content(), HISTORY, EXPECTED),
        (booking_desk().api(Api::GenerateContent), DECIDED, DECIDED_EXPECTED),
        (generate_content(), AGENT, AGENT_EXPECTED),
        (config().api(Api::Interactions), SWITCHED, SWITCHED_EXPECTED),
        (generate_content(), STORED, STORED_EXPECTED),
        (generate_content(), EXPORTED, STORED_EXPECTED),
        (generate_content(), VERSIONS, VERSIONS_EXPECTED),
        (generate_content(), VERSIONS_EXPORTED, VERSIONS_EXPECTED),
    ] {
        run_with(config, async |chat| {
            restore(chat, history);
            assert_opens_as(chat, expected).await;
        });
    }
}

#[scenario(gemini)]
fn a_version_1_history_keeps_its_stage_and_the_consent_that_was_used() {
    use ToolStatus::{Ok, Refused};

    // 18:00 was booked before the clear, and 19:00 in turn 3.
    for (turn, statuses) in [(3, [Refused, Ok, Refused]), (2, [Refused; 3])] {
        run_with(booking_desk(), async move |chat| {
            restore(chat, DECIDED);
            assert_eq!(chat.stage(), Some("paying"));
            chat.rewind(turn).await.unwrap();
            assert_eq!(chat.stage(), Some("booking"));

            let book = |time| ("book", json!({"time": time}));
            let calls = Reply::calls([book("19:00"), book("18:00"), ("voucher", json!({}))]);
            assert_eq!(chat.say("Yes", [calls, Reply::text("Done")]).await.statuses(), statuses);
        });
    }
}

#[test]
fn a_saved_question_can_be_answered_and_saved_ids_still_count() {
    let log = Log::default();
    run_with(generate_content().tool(log.tool("book")), async move |chat| {
        // The file was saved on the virtual clock, so on the real one its question has expired.
        chat.host = virtual_host(&chat.mock);
        chat.mock.configure(|world| world.trust_foreign = true);
        chat.restart_from(ASKED).await;
        assert_opens_as(chat, ASKED_EXPECTED).await;

        chat.sends("Yes", SendOptions::new().id("m2")).await.assert_done("Booked");
        let staff = AnswerOptions::new().r#as("staff");
        chat.script([Reply::text("Done")]).answers(&chat.pending()[0].id, true, staff).await;
        assert_eq!(log.lines(), ["book"]);
    });
}

#[test]
fn a_version_1_history_is_left_alone_until_it_is_written_to() {
    use turnkeep::store::Store;

    run_with(generate_content(), async |chat| {
        chat.mock.configure(|world| world.trust_foreign = true);
        let (header, entries) = SWITCHED.split_once('\n').unwrap();
        chat.store.replace("old", None, SWITCHED.as_bytes()).await.unwrap();
        let stored = async || chat.store.load("old").await.unwrap().unwrap().bytes;

        let old = chat.open(chat.config.clone().id("old")).await.unwrap();
        old.shutdown().await.unwrap();
        assert_eq!(stored().await, SWITCHED.as_bytes());

        let old = chat.open(chat.config.clone().id("old")).await.unwrap();
        chat.mock.push(Reply::text("Hello"));
        play(old.chat("Hi").unwrap()).await.assert_done("Hello");
        let upgraded = format!("{}\n{entries}", header.replace('1', "2"));
        assert!(stored().await.starts_with(upgraded.as_bytes()));
    });
}

#[scenario(gemini)]
fn an_error_kind_or_a_status_from_a_later_release_reads_as_a_fallback() {
    run_with(config().tool(echo().once()), async |chat| {
        chat.say("Go", [Reply::call("echo", json!({})), Reply::api_error(403, "No")]).await;
        let mut later = chat.store.text().await;
        for (known, new) in [("ok", "parked"), ("failed", "paused"), ("auth", "lapsed")] {
            assert!(later.contains(&format!(":\"{known}\"")));
            later = later.replace(&format!(":\"{known}\""), &format!(":\"{new}\""));
        }
        let copy = chat.open_copy(later.as_bytes()).await.unwrap();
        let reply = copy.transcript().remove(1);
        assert_eq!(reply.tool_calls[0].status, Some(ToolStatus::Unknown));
        assert_eq!(reply.status, Some(TurnStatus::Failed));
        assert_eq!(reply.error.unwrap().kind(), ErrorKind::Other);
    });
}
