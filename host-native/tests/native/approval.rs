//! `--approve`, and its question on a pseudo-terminal.

use mock_gemini::Reply;
use serde_json::json;

use crate::{
    terminal::{CTRL_C, CTRL_D, PROMPT, Terminal},
    world::{PROGRAM, World},
};

const QUESTION: &str = "Allow? [y/N] ";
const RUN: &[&str] = &["run", "--config", "agent.toml", "Book"];

async fn world_with(keys: &str) -> World {
    let world = World::new().await;
    world.agent(keys, "cat >ran");
    world
}

/// Whether the tool has run since this was last called.
fn ran(world: &World) -> bool {
    std::fs::remove_file(world.path("ran")).is_ok()
}

#[tokio::test]
async fn only_an_explicit_yes_allows() {
    let world = world_with("rule = 'ask'").await;
    let answers =
        [("y\r", true), (" YES\r", true), ("\r", false), ("yes, but\r", false), (CTRL_D, false)];
    for (keys, is_allowed) in answers {
        world.will_call(json!({}));
        let mut terminal = Terminal::start(&world, RUN, &[]);
        terminal.shows(QUESTION).await;
        terminal.press(keys);
        assert_eq!(terminal.exit_code().await, 0);
        assert_eq!(ran(&world), is_allowed, "after {keys:?}");
    }
}

#[tokio::test]
async fn the_question_shows_everything_even_with_every_stream_but_one_redirected() {
    let world = world_with("rule = 'ask'").await;
    let long = "x".repeat(300);
    let args = json!({"note": "\x1b[2K\u{9b}\u{202e}\r\né", "long": long});
    world.will_call(args.clone());
    let pipeline = r#"echo y | "$0" run --config agent.toml Book >answer"#;
    let mut terminal = Terminal::start_program(&world, "/bin/sh", &["-c", pipeline, PROGRAM], &[]);
    let expected = format!(
        r#"Tool: book
Arguments: {{
  "note": "\u001b[2K\u009b\u{{202e}}\r\né",
  "long": "{long}"
}}
Asked because this tool needs approval.
"#
    );
    assert_eq!(terminal.shows(QUESTION).await.replace("\r\n", "\n"), expected);
    terminal.press("y\r");
    assert_eq!(terminal.exit_code().await, 0);
    assert_eq!(world.read("ran"), format!("{args}\n").as_bytes());
    assert_eq!(world.read("answer"), b"Done\n");
}

#[tokio::test]
async fn what_was_typed_before_the_question_does_not_answer_it() {
    let world = world_with("rule = 'ask'").await;
    world.mock.push(Reply::stream().text("Wait").hold("typed").call("book", json!({})).stop());
    world.mock.push(Reply::text("Done"));
    let mut terminal = Terminal::start(&world, RUN, &[]);
    terminal.shows("Wait").await;
    terminal.press("yes\ryes");
    terminal.shows("yes\r\nyes").await;
    world.mock.release("typed");
    terminal.shows(QUESTION).await;
    terminal.press("\r");
    terminal.shows("the user did not approve it").await;
    assert_eq!(terminal.exit_code().await, 0);
    assert!(!ran(&world));
}

#[tokio::test]
async fn ctrl_c_at_the_question_cancels_the_turn_and_the_chat_goes_on() {
    let world = world_with("rule = 'ask'").await;
    world.mock.push(Reply::call("book", json!({})));
    let mut terminal = Terminal::start(&world, &["chat", "--config", "agent.toml"], &[]);
    terminal.shows(PROMPT).await;
    terminal.press("Book\r");
    terminal.shows(QUESTION).await;
    terminal.press(CTRL_C);
    terminal.shows("[cancelled]").await;
    assert!(!ran(&world));

    world.will_call(json!({}));
    terminal.shows(PROMPT).await;
    terminal.press("Again\r");
    terminal.shows(QUESTION).await;
    terminal.press("y\r");
    terminal.shows("Done").await;
    assert!(ran(&world));
}

#[tokio::test]
async fn approve_ask_refuses_without_a_terminal_and_approve_none_never_asks() {
    let world = world_with("rule = 'ask'").await;
    world.will_call(json!({}));
    world.pipe(RUN, "y\n").await.exits(0).says("no terminal to ask on; see --approve");
    world.will_call(json!({}));
    let mut terminal = Terminal::start(&world, &[RUN, &["--approve", "none"]].concat(), &[]);
    assert!(!terminal.shows("Done").await.contains(QUESTION));
    assert!(!ran(&world));
}

#[tokio::test]
async fn approve_all_allows_only_what_a_person_would_be_asked() {
    for (keys, certainty, runs) in [
        ("rule = 'ask'", None, true),
        ("rule = 'deny'", None, false),
        ("when = 'confirmed'", Some(0.5), false),
        ("when = 'confirmed'\nunsure = 'ask'", Some(0.5), true),
        ("when = 'confirmed'\nunsure = 'ask'", Some(0.01), false),
    ] {
        let world = world_with(keys).await;
        world.will_call(json!({}));
        certainty.into_iter().for_each(|p| world.mock.push_decision(Reply::noul(p)));
        world.run(&[RUN, &["--approve", "all"]].concat()).await.exits(0);
        assert_eq!(ran(&world), runs, "{keys} at {certainty:?}");
    }
}
