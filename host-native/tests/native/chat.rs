//! `turnkeep chat` with piped lines.

use mock_gemini::Reply;
use serde_json::json;

use crate::world::{World, encodings};

#[tokio::test]
async fn it_saves_and_says_how_to_continue() {
    let world = World::new().await;
    world.mock.push(Reply::text("Hello"));
    world.mock.push(Reply::text("Fine"));
    let first = world.pipe(&["chat"], "Hi\n\nHow are you?").await.exits(0).prints("Hello\nFine\n");
    let command = first.stderr.strip_prefix("Continue with: turnkeep ").unwrap();

    world.mock.push(Reply::text("Bye"));
    let second = world.pipe(&command.split_whitespace().collect::<Vec<_>>(), "Bye\n").await;
    second.exits(0).prints("Bye\n").says("user: How are you?\n\nassistant: Fine\n");
    assert_eq!(world.context(), ["Hi", "Hello", "How are you?", "Fine", "Bye"]);
}

#[tokio::test]
async fn the_command_to_continue_repeats_the_options_that_are_not_remembered() {
    let world = World::new().await;
    world.write("agent.toml", "max_rounds = 3");
    world.write("note.txt", "Only once");
    world.mock.push(Reply::text("Hello"));
    let options = "--session 'my trip' --api interactions --config agent.toml --cwd . \
                   --approve none --search --url-context --code-execution";
    let args = shlex::split(&format!("chat --attach note.txt --system Hi {options}")).unwrap();
    let outcome = world.pipe(&Vec::from_iter(args.iter().map(String::as_str)), "Hi\n").await;
    outcome.exits(0).says(&format!("Continue with: turnkeep chat {options}\n"));
}

#[tokio::test]
async fn with_no_message_it_leaves_no_session() {
    let world = World::new().await;
    world.run(&["chat"]).await.exits(0).says_nothing();
    assert_eq!(world.files("home/sessions"), [""; 0]);
}

#[tokio::test]
async fn lines_are_read_however_they_were_saved() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    for input in encodings("Première\nSecond\n") {
        world.pipe(&["chat"], input).await.exits(0);
        assert_eq!(world.context(), ["Première", "Ok", "Second"]);
    }
}

#[tokio::test]
async fn thoughts_tools_code_and_retries_go_to_stderr() {
    let world = World::new().await;
    world.mock.push(Reply::api_error(503, "Overloaded"));
    world.mock.push(Reply::stream().thought("Hm\x1b[2J").call("fly", json!({"to": "Rome"})).stop());
    let code = json!({"executableCode": {"language": "PYTHON", "code": "print(2)"}});
    let output = json!({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "2\x1bc\n"}});
    world.mock.push(Reply::stream().part(code).part(output).text("Two").stop());

    let outcome = world.pipe(&["chat", "--code-execution"], "Hi\n").await.exits(0).prints("Two\n");
    outcome
        .says("[retry] attempt 2 in ")
        .says("Hm␛[2J\n[tool] fly {\"to\":\"Rome\"}\n[tool] fly error: ")
        .says("[code]\nprint(2)\n[output]\n2␛c\n");
}

#[cfg(unix)]
#[tokio::test]
async fn an_escape_sequence_in_a_tools_output_is_spelt_out() {
    let world = World::new().await;
    world.agent("", r"printf 'a\033[2Jb'");
    world.will_call(json!({}));
    let args = ["chat", "--session", "s", "--config", "agent.toml"];
    let outcome = world.pipe(&args, "Hi\n").await.exits(0).says("a␛[2Jb");
    assert!(!outcome.stderr.contains('\x1b'));
    assert!(world.run(&["sessions", "show", "s"]).await.stdout.contains("a␛[2Jb"));
}

#[tokio::test]
async fn code_is_shown_on_the_interactions_api_too() {
    let world = World::new().await;
    let code = json!({"executableCode": {"language": "PYTHON", "code": "print(2)"}});
    let output = json!({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "2\n"}});
    world.mock.push(Reply::stream().part(code).part(output).text("Two").stop());

    let args = ["chat", "--session", "s", "--code-execution", "--api", "interactions"];
    let shown = "[code]\nprint(2)\n[output]\n2\n";
    world.pipe(&args, "Hi\n").await.exits(0).prints("Two\n").says(shown);
    assert!(world.run(&["sessions", "show", "s"]).await.stdout.contains(shown));
}

#[tokio::test]
async fn a_failed_turn_sets_the_status_and_the_chat_goes_on() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("Half").finish("OTHER"));
    world.mock.push(Reply::text("Whole"));
    world.pipe(&["chat"], "One\nTwo\n").await.exits(1).prints("Half\nWhole\n").says("error: ");
}

#[tokio::test]
async fn commands_are_obeyed_and_never_sent() {
    let world = World::new().await;
    world.mock.push(Reply::text("Noted").usage(30, 12));
    world.mock.push(Reply::text("A file"));
    world.mock.push(Reply::text("Oh"));
    let input =
        "/help\nMy secret\n/usage\n/clear\n/nope\n/etc/hosts?\n /tmp is full\n/exit\nUnread\n";
    let outcome = world.pipe(&["chat", "--session", "s"], input).await.exits(2);
    outcome.says("/compact ").says("42 tokens used: 30 in").says("`/nope` is not a command");

    assert_eq!(world.context(), ["/etc/hosts?", "A file", "/tmp is full"]);
    assert!(!String::from_utf8(world.read("home/sessions/s.jsonl")).unwrap().contains("secret"));
}

#[tokio::test]
async fn compact_summarises_or_says_why_not() {
    let world = World::new().await;
    let turns: String =
        (1..=6).map(|turn| format!("Turn {turn} {}\n", "word ".repeat(99))).collect();
    (1..=6).for_each(|_| world.mock.push(Reply::text("Ok")));
    world.mock.push(Reply::api_error(403, "Not today"));
    world.mock.push(Reply::text("They counted."));
    world.mock.push(Reply::text("Ok"));

    let outcome = world.pipe(&["chat"], turns + "/compact\n/compact\nAnd?\n").await.exits(0);
    outcome
        .says("warning: compaction failed: ")
        .says("Nothing was summarised.\nOlder turns were summarised.\n");
    assert!(world.context()[0].contains("They counted."));
}
