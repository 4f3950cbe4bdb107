//! Other providers than Gemini, from the command line.

use mock_gemini::{Protocol, Reply};
use serde_json::json;

use crate::world::{KEY, Outcome, Process, World};

/// A world whose mock takes any key or none, since each provider has its own.
async fn keyless_world() -> World {
    let world = World::new().await;
    world.mock.configure(|settings| (settings.keyless, settings.required_key) = (true, None));
    world
}

/// Sends a message in session `s`, with a key for every provider. `URL` stands for the mock's.
async fn run(world: &World, flags: &str) -> Outcome {
    let flags = flags.replace("URL", world.server.url());
    let args =
        Vec::from_iter(["run", "--session", "s", "Hi"].into_iter().chain(flags.split_whitespace()));
    let mut command = world.command(&args);
    command.env("ANTHROPIC_API_KEY", "anthropic-key").env("OPENAI_API_KEY", "openai-key");
    Process::start(&mut command).finish().await
}

#[tokio::test]
async fn a_session_stays_with_its_provider_and_each_gets_only_its_own_key() {
    let world = keyless_world().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    for (flags, protocol, model, key) in [
        ("", Protocol::GenerateContent, "gemini-flash-latest", Some(KEY)),
        (
            "--provider ollama --base-url URL --model local:1b",
            Protocol::ChatCompletions,
            "local:1b",
            None,
        ),
        (
            "--provider anthropic --base-url URL --model claude",
            Protocol::Messages,
            "claude",
            Some("anthropic-key"),
        ),
        (
            "--provider openai-compatible --base-url URL/v1 --model gpt",
            Protocol::ChatCompletions,
            "gpt",
            Some("openai-key"),
        ),
        ("--provider gemini", Protocol::GenerateContent, "gemini-flash-latest", Some(KEY)),
    ] {
        for flags in [flags, ""] {
            run(&world, flags).await.exits(0).prints("Ok\n");
            let request = world.last_request();
            assert_eq!((request.protocol, &*request.model, request.key()), (protocol, model, key));
        }
    }
    assert_eq!(world.context().len(), 19);
}

#[tokio::test]
async fn naming_a_provider_drops_the_model_and_the_address_of_the_last() {
    let world = keyless_world().await;
    world.mock.push(Reply::text("Ok"));
    world.write(
        "a.toml",
        format!("provider = 'ollama'\nmodel = 'local'\nbase_url = '{}'", world.server.url()),
    );
    run(&world, "--config a.toml").await.exits(0);

    for config in ["", "--config a.toml"] {
        run(&world, &format!("{config} --provider anthropic"))
            .await
            .exits(2)
            .says("has no default model");
        let flags = format!("{config} --provider openai-compatible --model gpt");
        run(&world, &flags).await.exits(2).says("needs a base URL");
    }

    world.mock.push(Reply::text("Ok"));
    run(&world, "").await.exits(0);
    assert_eq!(world.last_request().model, "local");
}

#[tokio::test]
async fn what_a_provider_lacks_is_refused_by_name() {
    let world = keyless_world().await;
    world.script("book.sh", "true");
    world.write(
        "a.toml",
        "[tools.book]\ndescription = 'Book'\ncommand = ['./book.sh']\nwhen = 'confirmed'",
    );
    for (flags, words) in [
        ("--search", "built-in tools"),
        ("--api interactions", "`api`"),
        ("--config a.toml", "judge.model"),
    ] {
        run(&world, &format!("--provider ollama --base-url URL --model m {flags}"))
            .await
            .exits(2)
            .says(words);
    }
    run(&world, "--provider olama").await.exits(2).says("ollama");
}

#[tokio::test]
async fn naming_the_same_provider_again_keeps_its_address() {
    let world = keyless_world().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    run(&world, "--provider openai-compatible --base-url URL/v1 --model one").await.exits(0);
    run(&world, "--provider openai-compatible --model two").await.exits(0);
    assert_eq!(world.last_request().model, "two");
}

#[tokio::test]
async fn a_local_conversation_goes_to_google_only_when_that_is_named() {
    let world = keyless_world().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    world.write("a.toml", format!("provider = 'ollama'\nbase_url = '{}'", world.server.url()));
    run(&world, "--config a.toml --model local").await.exits(0);

    world.write("gemini.toml", "base_url = 'http://127.0.0.1:1'");
    run(&world, "--config gemini.toml").await.exits(2).says("choose one with --provider");
    run(&world, "--config gemini.toml --provider ollama").await.exits(0);
    assert_eq!(world.last_request().protocol, Protocol::ChatCompletions);

    std::fs::remove_file(world.path("home/options/s.jsonl")).unwrap();
    run(&world, "").await.exits(2).says("was last with another provider");

    run(&world, "--config a.toml --provider gemini").await.exits(0);
    run(&world, "--config a.toml").await.exits(2).says("choose one with --provider");
}

#[tokio::test]
async fn a_judge_follows_a_provider_that_a_flag_names_unless_it_has_its_own() {
    let world = keyless_world().await;
    let (flags, url) =
        ("--config agent.toml --provider ollama --base-url URL --model m", world.server.url());
    world.agent(&format!("when = 'confirmed'\n[judge]\nmodel = 'j'\nbase_url = '{url}'"), "true");
    let no = r#"{"confirmed:book": {"answer": "no", "probability": 0}}"#;
    world.mock.push(Reply::call("book", json!({})));
    world.mock.push(Reply::text(no));
    world.mock.push(Reply::text("Sorry"));
    run(&world, flags).await.exits(0);
    let judged = &world.mock.requests()[1];
    assert_eq!(
        (judged.protocol, &*judged.model, judged.key()),
        (Protocol::ChatCompletions, "j", None)
    );

    world.agent("when = 'confirmed'\n[judge]\nprovider = 'gemini'", "true");
    world.will_call(json!({}));
    world.mock.push_decision(Reply::noul(0.99));
    run(&world, flags).await.exits(0).says_nothing();
    assert_eq!(world.mock.decision_requests()[0].key(), Some(KEY));
}
