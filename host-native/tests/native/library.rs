//! The library, and its example.

#[path = "../../examples/booking.rs"]
mod booking;

use mock_gemini::Reply;
use serde_json::json;

use crate::world::{Outcome, Process, World, soon};

const AS_EXAMPLE: &str = "TURNKEEP_TEST_AS_EXAMPLE";

/// The example is compiled into this binary, so it can be neither stale nor missing.
async fn run_example(world: &World, input: &str) -> Outcome {
    let mut command = world.test_command("library::the_example_books_a_table_and_remembers");
    let mut example = Process::start(command.env(AS_EXAMPLE, "1"));
    example.send(input).await;
    example.finish().await.exits(0)
}

#[test]
fn the_example_books_a_table_and_remembers() {
    if std::env::var_os(AS_EXAMPLE).is_some() {
        return booking::main().unwrap();
    }
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let world = World::new().await;
        world.mock.push(Reply::call("book", json!({"time": "19:00", "guests": 2})));
        world.mock.push(Reply::text("See you at seven."));
        assert!(run_example(&world, "Two at 7pm\n").await.stdout.contains("See you at seven.\n"));
        assert!(world.last_request().json.to_string().contains("Booked for 2 at 19:00"));

        world.mock.push(Reply::text("At seven."));
        assert!(run_example(&world, "When?\n").await.stdout.contains("3 earlier messages"));
        assert_eq!(world.context(), ["Two at 7pm", "See you at seven.", "When?"]);
    });
}

#[tokio::test]
async fn the_file_holds_the_history_bytes_and_the_program_continues_it() {
    let world = World::new().await;
    world.mock.push(Reply::text("Kyoto"));
    let agent = turnkeep::open(world.config("trip")).await.unwrap();
    soon(agent.chat("Where?").unwrap().result()).await.into_result().unwrap();
    assert_eq!(world.read("home/sessions/trip.jsonl"), agent.history_bytes().unwrap());
    agent.shutdown().await.unwrap();

    world.say("trip", "When?", "May").await;
    assert_eq!(world.context(), ["Where?", "Kyoto", "When?"]);
}
