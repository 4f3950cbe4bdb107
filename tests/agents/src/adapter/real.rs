use std::{fs, future};

use mock_gemini::Reply;
use turnkeep::{ErrorKind, Rule, TurnStatus, gemini_cli, store::MemoryStore};

use super::*;
use crate::support::RealGemini;

async fn open(gemini: &RealGemini, config: Config) -> Agent {
    soon(gemini_cli::open(gemini.config(), config)).await.unwrap()
}

async fn answer(gemini: &RealGemini, chat: &Agent, message: &str, reply: &str) {
    gemini.mock.push(Reply::text(reply));
    assert_eq!(end(&chat.chat(message).unwrap()).await.into_result().unwrap().text, reply);
}

fn write_file(name: &str) -> Reply {
    Reply::call("write_file", json!({"file_path": name, "content": "hello\n"}))
}

#[tokio::test]
async fn turns_have_memory_also_in_a_new_process() {
    let Some(gemini) = RealGemini::new().await else { return };
    let config = Config::new().id("chat").store(MemoryStore::new());
    let config = config.rule("acp:edit", Rule::Allow);
    let chat = open(&gemini, config.clone()).await;
    answer(&gemini, &chat, "I am Ada", "Hello, Ada.").await;
    gemini.mock.push(write_file("yes.txt"));
    answer(&gemini, &chat, "Write", "Written.").await;
    assert_eq!(fs::read_to_string(gemini.project.join("yes.txt")).unwrap(), "hello\n");
    assert_eq!(statuses(&chat), [ToolStatus::Ok]);
    assert!(chat.usage().total_tokens > 0);
    chat.shutdown().await.unwrap();

    let again = open(&gemini, config).await;
    assert_eq!(again.transcript(), chat.transcript());
    answer(&gemini, &again, "Who am I?", "Ada.").await;
    let said = ["I am Ada", "Hello, Ada.", "Write", "Written.", "Who am I?", "Ada."];
    assert_eq!(texts(&again), said);
    assert_eq!(statuses(&again), [ToolStatus::Ok]);
    assert_eq!(gemini.last_conversation(), said[..5]);
    again.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_rule_refuses_a_write_and_an_override_changes_one_turn() {
    let Some(gemini) = RealGemini::new().await else { return };
    let chat = open(&gemini, Config::new().rule("acp:edit", Rule::Deny)).await;
    gemini.mock.push(write_file("no.txt"));
    answer(&gemini, &chat, "Write", "I may not.").await;
    assert!(!gemini.project.join("no.txt").exists());
    assert_eq!(statuses(&chat), [ToolStatus::Refused]);

    let model = || gemini.mock.requests().pop().unwrap().model.clone();
    let usual = model();
    chat.set_model_override(Some("gemini-2.5-pro".into())).unwrap();
    answer(&gemini, &chat, "Think", "Hm.").await;
    assert_eq!(model(), "gemini-2.5-pro");
    answer(&gemini, &chat, "Thanks", "Welcome.").await;
    assert_eq!(model(), usual);

    gemini.mock.push(Reply::api_error(400, "That is no way to ask"));
    let error = end(&chat.chat("Again").unwrap()).await.error.unwrap();
    assert_eq!(error.kind(), ErrorKind::Rejected);
    assert!(error.message().ends_with(": That is no way to ask (code 400)"), "{error}");
    chat.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_cancel_with_a_permission_open_is_followed_by_another_turn() {
    let Some(gemini) = RealGemini::new().await else { return };
    let chat = open(&gemini, Config::new().on_permission(|_| future::pending())).await;
    gemini.mock.push(write_file("note.txt"));
    let mut turn = chat.chat("Write").unwrap();
    let request = loop {
        if let StepKind::Permission(request) = soon(turn.next()).await.unwrap().unwrap().kind {
            break request;
        }
    };
    assert!(request.title.unwrap().contains("note.txt"));
    assert_eq!(request.diffs[0].new_text, "hello\n");
    turn.cancel();
    assert_eq!(end(&turn).await.status, TurnStatus::Cancelled);
    assert_eq!(statuses(&chat), [ToolStatus::Cancelled]);

    answer(&gemini, &chat, "Hello?", "Still here.").await;
    assert!(!gemini.project.join("note.txt").exists());
    chat.shutdown().await.unwrap();
}
