//! The real program, stopped in the middle of a conversation that uses a tool: by `kill -9`, by a
//! full disk, or by another process that wants its session.

mod full_disk;
mod moments;
mod rivals;

use std::{collections::BTreeSet, fs};

use mock_gemini::{Reply, Request};
use serde_json::{Value, json};
use turnkeep::{Role, ToolStatus, TranscriptEntry, TurnStatus, read_transcript};

use crate::world::{Outcome, World};

const OPTIONS: [&str; 5] = ["--config", "agent.toml", "--session", "s", "--json"];
const HISTORY: &str = "home/sessions/s.jsonl";
/// The one message that the model answers without calling the tool.
const LAST_MESSAGE: &str = "Still there?";

/// A world whose model calls `book` twice for each message. The tool notes its start in `starts`,
/// and then runs `script`.
async fn booking_desk(script: &str) -> World {
    let world = World::new().await;
    world.write("starts", "");
    world.agent("", &format!("echo $TURNKEEP_CALL_ID >>starts\n{script}\necho Booked"));
    world.mock.respond_with(answer);
    world
}

fn answer(request: &Request) -> Reply {
    let last = request.json["contents"].as_array().unwrap().last().unwrap();
    match last["parts"][0]["text"].as_str() {
        None | Some(LAST_MESSAGE) => Reply::stream().text("All ").text("done").stop().end(),
        Some(_) => {
            let calls = Reply::stream().text("One moment").call("book", json!({"table": 1}));
            calls.call("book", json!({"table": 2})).stop().end()
        }
    }
}

fn run(message: &str) -> Vec<&str> {
    [&["run"], &OPTIONS[..], &[message]].concat()
}

fn starts(world: &World) -> Vec<String> {
    String::from_utf8(world.read("starts")).unwrap().lines().map(String::from).collect()
}

/// The steps that were printed whole.
fn steps(outcome: &Outcome) -> Vec<Value> {
    outcome.stdout.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
}

/// Runs one more turn, and checks that the history agrees with what was printed, what the model was
/// sent and which calls started. Gives the transcript of the earlier turns.
async fn assert_goes_on(world: &World, printed: &[Value]) -> Vec<TranscriptEntry> {
    let asked = world.mock.requests().pop();
    let next = steps(&world.run(&run(LAST_MESSAGE)).await.exits(0));
    let mut transcript = read_transcript(&world.read(HISTORY)).unwrap();
    let last = transcript.split_off(transcript.len() - 2);
    assert_eq!([&*last[0].text, &*last[1].text], [LAST_MESSAGE, "All done"]);
    assert_eq!(world.files("home/sessions"), ["s.jsonl"]);

    // The new request begins with everything that the last one held.
    if let Some(asked) = asked {
        let contents = |request: &Request| request.json["contents"].as_array().unwrap().clone();
        let (before, now) = (contents(&asked), contents(&world.last_request()));
        assert!(now.starts_with(&before), "{before:#?} is not the start of {now:#?}");
    }

    // Each turn has one end, and it is the one that was printed.
    let ends = Vec::from_iter(transcript.iter().filter(|entry| entry.status.is_some()));
    let messages = transcript.iter().filter(|entry| entry.role == Role::User);
    assert!(messages.map(|entry| entry.turn).eq(ends.iter().map(|entry| entry.turn)));
    for end in printed.iter().filter(|step| step["status"] == "done") {
        let stored = ends.iter().find(|entry| end["turn"] == entry.turn).expect("a turn is lost");
        assert_eq!((stored.status, &*stored.text), (Some(TurnStatus::Done), "All done"));
    }
    for step in printed.iter().filter(|step| step["turn"] != next[0]["turn"]) {
        assert!(
            step["index"].as_u64() < next[0]["index"].as_u64(),
            "{step} came before {}",
            next[0]
        );
    }

    // No call started twice, and the history records every call that started.
    let starts = starts(world);
    let mut unexplained = BTreeSet::from_iter(&starts);
    assert_eq!(unexplained.len(), starts.len(), "a call started twice: {starts:?}");
    for call in transcript.iter().flat_map(|entry| &entry.tool_calls) {
        let has_started = unexplained.remove(&call.id);
        let is_true = call.status == Some(ToolStatus::Unknown)
            || call.status
                == Some(if has_started { ToolStatus::Ok } else { ToolStatus::Cancelled });
        assert!(is_true, "{call:?} does not fit the starts {starts:?}");
    }
    assert!(unexplained.is_empty(), "the history knows nothing of {unexplained:?}");
    transcript
}

/// How many bytes of history there are.
fn stored(world: &World) -> usize {
    fs::metadata(world.path(HISTORY)).map_or(0, |file| file.len() as usize)
}
