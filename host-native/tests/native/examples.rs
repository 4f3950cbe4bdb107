//! The examples. The Rust ones are compiled into this binary, so they cannot be stale or missing.

#[path = "../../examples/booking.rs"]
mod booking;
#[path = "../../examples/router.rs"]
mod router;
#[path = "../../examples/structured.rs"]
mod structured;

use mock_gemini::Reply;
use serde_json::json;
use turnkeep::BoxError;

use crate::world::{Outcome, Process, World};

pub const AS_EXAMPLE: &str = "TURNKEEP_TEST_AS_EXAMPLE";

/// Runs `test` or, in the child that it starts, the example's `main`.
pub fn example(main: fn() -> Result<(), BoxError>, test: impl Future<Output = ()>) {
    match std::env::var_os(AS_EXAMPLE) {
        Some(_) => main().unwrap(),
        None => tokio::runtime::Runtime::new().unwrap().block_on(test),
    }
}

async fn run_example(world: &World, test: &str, input: &str) -> Outcome {
    let mut command = world.test_command(&format!("examples::{test}"));
    let mut example = Process::start(command.env(AS_EXAMPLE, "1"));
    example.send(input).await;
    example.finish().await.exits(0)
}

#[test]
fn booking_waits_for_a_yes_and_remembers() {
    example(booking::main, async {
        let world = World::new().await;
        let run = |input| run_example(&world, "booking_waits_for_a_yes_and_remembers", input);
        let bookings = || world.last_request().json.to_string().matches("Booked for 2").count();

        world.will_call(json!({"time": "19:00", "guests": 2}));
        world.mock.push_decision(Reply::noul(0.05));
        assert!(run("Is 7pm free?\n").await.stdout.contains("Done\n"));
        assert_eq!(bookings(), 0);

        world.will_call(json!({"time": "19:00", "guests": 2}));
        world.mock.push_decision(Reply::noul(0.99));
        assert!(run("Book it\n").await.stdout.contains("3 earlier messages"));
        assert_eq!(bookings(), 1);
        assert_eq!(world.context(), ["Is 7pm free?", "Done", "Book it"]);
    });
}

#[test]
fn the_router_follows_the_score() {
    example(router::main, async {
        let world = World::new().await;
        world.mock.respond_with(|_| Reply::text("Ok"));
        for score in [0.0, 1.0, 2.0] {
            world.mock.push_decision(Reply::answers(json!({"difficulty": score})));
        }
        world.mock.push_decision(Reply::api_error(400, "No"));
        run_example(&world, "the_router_follows_the_score", "Hi\nA letter\nA proof\nHm\n").await;

        let routes = Vec::from_iter(world.mock.requests().into_iter().map(|request| {
            let level = &request.json["generationConfig"]["thinkingConfig"]["thinkingLevel"];
            format!("{} {}", request.model, level.as_str().unwrap().to_lowercase())
        }));
        let expected = [
            "gemini-flash-lite-latest low",
            "gemini-flash-latest medium",
            "gemini-pro-latest high",
            "gemini-flash-latest high",
        ];
        assert_eq!(routes, expected);
    });
}

#[test]
fn a_structured_answer_becomes_a_rust_value() {
    example(structured::main, async {
        let world = World::new().await;
        world.mock.push(Reply::text(r#"{"time": "19:00", "guests": 4}"#));
        let test = "a_structured_answer_becomes_a_rust_value";
        let run = run_example(&world, test, "Four of us at 7 pm").await;
        assert!(run.stdout.contains("4 guests at 19:00, notes: []\n"), "{}", run.stdout);
        assert!(world.last_request().json.to_string().contains("How many people are coming."));
    });
}

#[cfg(unix)]
#[tokio::test]
async fn the_agent_file_books_once_and_hands_off() {
    let world = World::new().await;
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/booking/agent.toml");
    let table = json!({"time": "19:00", "guests": 2});
    world.mock.push(Reply::call("book", table.clone()));
    world.will_call(table.clone());
    world.will_call(json!({"time": "20:00", "guests": 2}));
    for probability in [0.02, 0.97, 0.99] {
        world.mock.push_decision(Reply::noul(probability));
    }
    let lines = "Book two for 19:00\nGet me a person\n";
    let chat = world.pipe(&["chat", "--session", "s", "--config", file], lines).await.exits(0);
    let chat = chat.says("[stage] handoff\n").says("--session s --config ");

    let booked: serde_json::Value = serde_json::from_slice(&world.read("bookings.jsonl")).unwrap();
    assert_eq!(booked["booking"], table);
    let shown = world.run(&["sessions", "show", "s"]).await.stdout;
    for line in [
        "[judge] wants_person = no (certainty 0.98)\n",
        "[judge] confirmed:book = yes (certainty 0.97)\n",
        "[gate] admitted: ",
        "[gate] refused: this very call was already made",
        "[gate] refused: this tool cannot be used in stage `handoff`",
    ] {
        assert!(chat.stderr.contains(line), "no {line:?} in {}", chat.stderr);
        assert!(shown.contains(line), "no {line:?} in {shown}");
    }
}
