//! The client with the real Gemini CLI.

use std::{fs, future, sync::Arc};

use futures_util::StreamExt;
use mock_gemini::Reply;
use serde_json::json;
use test_support::{RealGemini, members, soon, until_gone};
use tokio::{join, sync::Notify};
use turnkeep::{
    ErrorKind,
    gemini_cli::{
        Client, ClientConfig, ContentBlock, Error, GeminiTransport, Message, PermissionDecision,
        UserContent, query,
    },
};

use super::{outline, rest, turn};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// Gives the client and its process group.
async fn connect(config: ClientConfig) -> (Client, u32) {
    let transport = Arc::new(GeminiTransport::from_config(&config).unwrap());
    let mut client = Client::with_gemini_transport(config, transport.clone());
    assert_eq!(
        client.connect().await.unwrap().extra["models"]["currentModelId"],
        RealGemini::MODEL
    );
    (client, transport.process_id().unwrap())
}

async fn close(mut client: Client, group: u32) {
    assert!(!members(group).await.is_empty());
    client.close().await.unwrap();
    assert_eq!(members(group).await, [""; 0]);
}

/// The outline of what was said and done.
fn story(messages: &[Message]) -> Vec<String> {
    let told = |it: &&Message| !it.is_stream_event() && !matches!(it, Message::System { .. });
    messages.iter().filter(told).map(outline).collect()
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn turns_have_thoughts_usage_images_and_memory() {
    let gemini = RealGemini::new().await;
    let (client, group) = connect(gemini.config()).await;
    gemini.mock.push(Reply::stream().thought("**Plan** Greet").text("Hello, ").text("Ada.").stop());
    let first = turn(&client, "I am Ada").await;
    assert_eq!(story(&first), ["(**Plan**\nGreet)", "Hello, ", "Ada.", "success"]);
    assert!(
        matches!(&first[0], Message::System { model: Some(model), .. } if model == RealGemini::MODEL)
    );
    assert!(first.iter().all(|message| Some(message.session_id()) == client.session_id()));

    gemini.mock.push(Reply::text("A pixel.").usage(100, 20));
    let content =
        vec![UserContent::text("What is this?"), UserContent::image_base64("image/png", PIXEL)];
    let second = rest(client.send_content(content).await.unwrap()).await;
    assert_eq!(story(&second), ["A pixel.", "success"]);
    let Some(Message::Result { usage: Some(usage), .. }) = second.last() else {
        panic!("{second:?}")
    };
    assert_eq!((usage.prompt_tokens, usage.output_tokens), (100, 20));
    assert_eq!(gemini.last_conversation(), ["I am Ada", "Hello, Ada.", "What is this?"]);
    assert!(gemini.mock.requests().last().unwrap().json.to_string().contains(PIXEL));
    close(client, group).await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn one_write_is_allowed_and_the_next_is_refused() {
    let gemini = RealGemini::new().await;
    let (client, group) = connect(gemini.config().can_use_tool(|name, _, context| async move {
        let is_allowed = name == "write_file" && context.locations[0].ends_with("/yes.txt");
        Ok(if is_allowed { PermissionDecision::Allow } else { PermissionDecision::deny("no") })
    }))
    .await;
    for reply in
        [RealGemini::write_file("yes.txt"), RealGemini::write_file("no.txt"), Reply::text("Done.")]
    {
        gemini.mock.push(reply);
    }
    let messages = turn(&client, "Write two files").await;

    let expected =
        ["use write_file", "completed", "use write_file", "failed: no", "Done.", "success"];
    assert_eq!(story(&messages), expected);
    assert_eq!(fs::read_to_string(gemini.project.join("yes.txt")).unwrap(), "hello\n");
    assert!(!gemini.project.join("no.txt").exists());
    let result = messages.iter().find(|message| outline(message) == "completed");
    let Some(Message::Assistant { content, .. }) = result else { panic!() };
    assert!(
        matches!(&content[0], ContentBlock::ToolResult(it) if it.diffs[0].new_text == "hello\n")
    );
    close(client, group).await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn the_process_outlives_a_cancel_in_a_stream_and_one_in_a_permission() {
    let gemini = RealGemini::new().await;
    let asked = Arc::new(Notify::new());
    let asking = asked.clone();
    let (client, group) = connect(gemini.config().can_use_tool(move |_, _, _| {
        asking.notify_one();
        future::pending()
    }))
    .await;

    gemini.mock.push(Reply::stream().text("One").hang());
    let mut stream = client.send("Count").await.unwrap();
    while soon(stream.next()).await.unwrap().unwrap().assistant_text().is_none() {}
    client.interrupt().await.unwrap();
    assert_eq!(story(&rest(stream).await), ["cancelled"]);
    soon(gemini.mock.wait_for_disconnects(1)).await;

    gemini.mock.push(RealGemini::write_file("note.txt"));
    let (messages, ()) = join!(turn(&client, "Write"), async {
        soon(asked.notified()).await;
        client.interrupt().await.unwrap();
    });
    assert_eq!(story(&messages).last().unwrap(), "cancelled");
    assert!(!gemini.project.join("note.txt").exists());

    gemini.mock.push(Reply::text("Still here."));
    assert_eq!(story(&turn(&client, "Hello?").await), ["Still here.", "success"]);
    close(client, group).await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_new_process_resumes_with_no_doubled_or_false_messages() {
    let gemini = RealGemini::new().await;
    let config = gemini.config().can_use_tool(|_, _, _| async { Ok(PermissionDecision::Allow) });
    for reply in
        [RealGemini::write_file("note.txt"), Reply::text("Written."), Reply::text("A note.")]
    {
        gemini.mock.push(reply);
    }
    let first = query(config.clone().prompt("Write")).await.unwrap();
    assert_eq!(story(&first), ["use write_file", "completed", "Written.", "success"]);

    let (client, group) = connect(config.clone().resume(first[0].session_id())).await;
    assert_eq!(client.session_id(), Some(first[0].session_id()));
    assert_eq!(story(&turn(&client, "What was it?").await), ["A note.", "success"]);
    assert_eq!(gemini.last_conversation(), ["Write", "Written.", "What was it?"]);
    close(client, group).await;

    let unknown = query(config.resume("00000000-0000-0000-0000-000000000000")).await.unwrap_err();
    assert!(unknown.to_string().contains("Invalid session identifier"), "{unknown}");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn an_api_error_fails_the_turn_and_a_broken_stream_is_reset() {
    let gemini = RealGemini::new().await;
    let (client, group) = connect(gemini.config()).await;
    gemini.mock.push(Reply::api_error(400, "That will not do"));
    let failed = turn(&client, "Fail").await.pop().unwrap();
    assert!(failed.is_error_result());
    let Message::Result { error: Some(error), .. } = failed else { panic!() };
    assert_eq!(error.kind(), ErrorKind::Rejected);
    assert!(error.to_string().ends_with(": That will not do (code 400)"), "{error}");

    gemini.mock.push(Reply::stream().text("Hal").end());
    gemini.mock.push(Reply::text("Whole."));
    let messages = turn(&client, "Try again").await;
    let texts = messages.iter().filter(|it| it.is_reset() || it.assistant_text().is_some());
    assert_eq!(texts.map(outline).collect::<Vec<_>>(), ["Hal", "event reset", "Whole."]);
    close(client, group).await;
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_missing_key_says_what_to_do() {
    let gemini = RealGemini::new().await;
    let error = query(gemini.config_without("GEMINI_API_KEY").prompt("Hi")).await.unwrap_err();
    assert!(matches!(error, Error::AuthRequired(_)), "{error}");
    assert!(error.to_string().contains("set GEMINI_API_KEY"));
}

/// The CLI runs a command in a group of its own, which a signal to the CLI's group does not reach.
#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_drop_during_a_command_leaves_no_process() {
    let gemini = RealGemini::new().await;
    let config = gemini.config().can_use_tool(|_, _, _| async { Ok(PermissionDecision::Allow) });
    let (client, group) = connect(config).await;
    let command = "ps -o pgid= -p $$ > new && mv new group && sleep 300";
    gemini.mock.push(Reply::call("run_shell_command", json!({"command": command})));

    let file = gemini.project.join("group");
    let running = async {
        while !file.exists() {
            assert!(!members(group).await.is_empty());
        }
        let command_group = fs::read_to_string(&file).unwrap().trim().parse().unwrap();
        assert!(!members(command_group).await.is_empty());
        command_group
    };
    let command_group = tokio::select! {
        messages = turn(&client, "Run") => panic!("{messages:?}"),
        command_group = running => command_group,
    };
    drop(client);
    until_gone(group).await;
    until_gone(command_group).await;
}

/// As users run it, the CLI starts itself again in a second process.
#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_relaunched_cli_leaves_no_process_after_a_close_or_a_drop() {
    let gemini = RealGemini::new().await;
    for is_closed in [true, false] {
        let (client, group) = connect(gemini.config_without("GEMINI_CLI_NO_RELAUNCH")).await;
        assert!(members(group).await.len() >= 2);
        if is_closed {
            close(client, group).await;
        } else {
            drop(client);
            until_gone(group).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn in_a_folder_that_is_not_trusted_it_answers_and_asks() {
    let gemini = RealGemini::new().await;
    let config = gemini.config_without("GEMINI_CLI_TRUST_WORKSPACE");
    let (client, group) =
        connect(config.can_use_tool(|_, _, _| async { Ok(PermissionDecision::Allow) })).await;
    gemini.mock.push(RealGemini::write_file("yes.txt"));
    gemini.mock.push(Reply::text("Written."));
    let story = story(&turn(&client, "Write").await);
    assert!(story.ends_with(&["Written.".into(), "success".into()]), "{story:?}");
    assert!(gemini.project.join("yes.txt").exists());
    close(client, group).await;
}
