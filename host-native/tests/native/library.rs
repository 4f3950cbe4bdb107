//! The library and the program on one session.

use mock_gemini::Reply;

use crate::world::{World, soon};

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
