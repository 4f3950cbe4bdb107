//! Other providers than Gemini, from the command line.

use mock_gemini::{Protocol, Reply};

use crate::world::{KEY, Outcome, Process, World};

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
    let world = World::new().await;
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
    let world = World::new().await;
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
    let world = World::new().await;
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
