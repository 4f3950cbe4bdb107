//! What a session keeps of the options that it was run with.

use mock_gemini::Reply;

use crate::world::World;

async fn world() -> World {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    world
}

/// The model, the system instruction and the thinking level with which `flags` send a message.
async fn sent(world: &World, flags: &str) -> String {
    let args = format!("run {flags} Hi");
    world.run(&Vec::from_iter(args.split(' '))).await.exits(0);
    let request = world.last_request();
    let model = request.path.split(['/', ':']).find(|part| part.starts_with("gemini")).unwrap();
    let system = request.json["systemInstruction"]["parts"][0]["text"].as_str().unwrap_or("-");
    let level = request.json["generationConfig"]["thinkingConfig"]["thinkingLevel"].as_str();
    format!("{model} {system} {}", level.unwrap_or("-").to_lowercase())
}

#[tokio::test]
async fn flags_and_slash_commands_are_remembered_and_later_flags_win() {
    let world = world().await;
    sent(&world, "--session s --model gemini-pro-latest --system Terse --thinking low").await;

    assert_eq!(sent(&world, "--session s").await, "gemini-pro-latest Terse low");
    assert_eq!(sent(&world, "--session s --system Kind").await, "gemini-pro-latest Kind low");
    world.pipe(&["chat", "--session", "s"], "/thinking high\n").await.exits(0);
    assert_eq!(sent(&world, "--session s").await, "gemini-pro-latest Kind high");
    assert_eq!(sent(&world, "--session s --system=").await, "gemini-pro-latest - high");
    assert_eq!(sent(&world, "--session other").await, "gemini-flash-latest - -");
}

#[tokio::test]
async fn an_agent_file_is_followed_as_it_changes_and_remembered_when_it_is_left_out() {
    let world = world().await;
    let with_file = "--session s --config a.toml";
    world.write("a.toml", "system = 'Terse'\nthinking = 'low'");
    sent(&world, &format!("{with_file} --thinking high")).await;

    assert_eq!(sent(&world, "--session s").await, "gemini-flash-latest Terse high");
    assert_eq!(sent(&world, with_file).await, "gemini-flash-latest Terse high");
    world.write("a.toml", "thinking = 'medium'");
    assert_eq!(sent(&world, with_file).await, "gemini-flash-latest - medium");
}

#[tokio::test]
async fn options_never_come_with_an_import_or_outlast_their_session() {
    let world = world().await;
    sent(&world, "--session s --model gemini-pro-latest --system Terse").await;
    world.run(&["sessions", "export", "s", "s.jsonl"]).await.exits(0);
    std::fs::remove_file(world.path("home/sessions/s.jsonl")).unwrap();

    world.run(&["sessions", "import", "s", "s.jsonl"]).await.exits(0);
    assert_eq!(sent(&world, "--session s").await, "gemini-flash-latest - -");

    world.run(&["sessions", "delete", "s"]).await.exits(0);
    assert_eq!(world.files("home/options"), [""; 0]);
}

#[tokio::test]
async fn continue_takes_the_session_that_was_written_last() {
    let world = world().await;
    world.run(&["run", "-c", "Hi"]).await.exits(2).says("there is no session to continue");
    sent(&world, "--session z").await;
    sent(&world, "--session a --system Terse").await;

    world.run(&["run", "-c", "More"]).await.exits(0).says("Continuing session a.");

    assert_eq!(world.context(), ["Hi", "Ok", "More"]);
    assert_eq!(sent(&world, "--continue").await, "gemini-flash-latest Terse -");
}
