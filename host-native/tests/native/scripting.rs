//! The flags and commands that scripts use.

use mock_gemini::Reply;
use serde_json::json;

use crate::world::{KEY, World, encodings};

#[tokio::test]
async fn a_timeout_cancels_and_saves_the_turn() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::stream().hang());

    let outcome = world.run(&["run", "--session", "s", "--timeout", "0.05", "Hi"]).await;

    outcome.exits(124).says("--timeout allows 50ms");
    assert!(world.run(&["sessions", "show", "s"]).await.stdout.contains("[cancelled]"));
    world.run(&["run", "--timeout", "soon", "Hi"]).await.exits(2).says("a number of seconds");
}

#[tokio::test]
async fn with_a_schema_stdout_holds_the_checked_json_or_nothing() {
    let world = World::new().await;
    let schema = r#"{"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}"#;
    let args = ["run", "--schema", "s.json", "Count"];
    for saved in encodings(schema) {
        world.write("s.json", saved);
        world.mock.push(Reply::text("```json\n{ \"n\": 3 }\n```"));
        world.run(&args).await.exits(0).prints("{\"n\":3}\n");
    }

    world.mock.respond_with(|_| Reply::text(r#"{"n": 30}"#));
    world.run(&args).await.exits(1).prints("");
    world.write("s.json", "{,");
    world.run(&args).await.exits(2).says("s.json: it is not JSON");
}

#[tokio::test]
async fn verbose_shows_requests_calls_and_tokens_but_no_key() {
    let world = World::new().await;
    world.will_call(json!({}));

    let outcome = world.run(&["run", "--verbose", "Hi"]).await.exits(0).prints("Done\n");

    let outcome = outcome.says("[request] gemini-flash-latest").says("[tool] book").says("[usage]");
    assert!(!outcome.stderr.contains(KEY));
}

#[tokio::test]
async fn paths_from_a_pattern_never_become_the_prompt() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    ["a.rs", "b.rs", ".c.rs"].iter().for_each(|name| world.write(name, "fn main() {}"));

    for args in [["--attach", "a.rs", "b.rs", "Review"], ["Review", "--attach", "a.rs", "b.rs"]] {
        let outcome = world.run(&[&["run"], &args[..]].concat()).await;
        outcome.exits(2).says("`b.rs` is a path").says("--attach '*.rs'");
    }
    world.run(&["run", "--attach", "a.rs", "--", "b.rs", "or this?"]).await.exits(0);
    world.run(&["run", "--attach", "*.py", "Review"]).await.exits(2).says("*.py");

    world.write("empty.rs", "");
    world.run(&["run", "--attach", "*.rs", "Review"]).await.exits(0);
    let sent = world.last_request().json.to_string();
    assert!(sent.contains("a.rs") && sent.contains("b.rs") && !sent.contains("c.rs"), "{sent}");
}

#[tokio::test]
async fn sessions_are_listed_and_searched_as_json() {
    let world = World::new().await;
    world.say("food", "Soup?", "Miso").await;
    world.say("trip", "Where to?", "You could spend some days in İzmir or\nÅRHUS.").await;
    world.write("home/sessions/bad.jsonl", "nonsense\n");

    let listed = world.run(&["sessions", "list", "--json"]).await.json_lines();
    assert_eq!([&listed[0]["name"], &listed[0]["text"]], ["trip", "Where to?"]);
    assert!(listed[0]["at"].is_u64() && listed[2]["error"].is_string());

    let found = world.run(&["sessions", "search", "or", "århus", "--json"]).await;
    let found = found.exits(0).says("`bad` cannot be read").json_lines();
    assert_eq!(found.len(), 1);
    assert_eq!([&found[0]["name"], &found[0]["text"]], ["trip", "…ys in İzmir or ÅRHUS."]);
}

#[tokio::test]
async fn a_markdown_export_closes_a_code_block_that_was_left_open() {
    let world = World::new().await;
    world.say("s", "Code?", "```sh\nls").await;
    world.say("s", "Thanks", "**Sure**").await;
    let expected = "# s\n\n## User\n\nCode?\n\n## Assistant\n\n```sh\nls\n```\n\n\
                    ## User\n\nThanks\n\n## Assistant\n\n**Sure**\n";

    world.run(&["sessions", "export", "s", "--markdown"]).await.prints(expected);
    world.run(&["sessions", "export", "s", "s.md"]).await.exits(0);
    assert_eq!(world.read("s.md"), expected.as_bytes());
}
