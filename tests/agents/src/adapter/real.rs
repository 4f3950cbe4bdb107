//! Conversations with the real Gemini CLI.

use std::{fs, future};

use mock_gemini::Reply;
use test_support::{Lifeline, RealGemini};
use turnkeep::{ErrorKind, Rule, TurnStatus, gemini_cli, store::MemoryStore};

use super::*;

async fn open(gemini: &RealGemini, config: Config) -> Agent {
    soon(gemini_cli::open(gemini.config(), config)).await.unwrap()
}

async fn answer(gemini: &RealGemini, chat: &Agent, message: &str, reply: &str) {
    gemini.mock.push(Reply::text(reply));
    assert_eq!(end(&chat.chat(message).unwrap()).await.into_result().unwrap().text, reply);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn turns_have_memory_also_in_a_new_process() {
    let gemini = RealGemini::new().await;
    let config = Config::new().id("chat").store(MemoryStore::new());
    let config = config.rule("acp:edit", Rule::Allow);
    let chat = open(&gemini, config.clone()).await;
    answer(&gemini, &chat, "I am Ada", "Hello, Ada.").await;
    gemini.mock.push(RealGemini::write_file("yes.txt"));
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
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_rule_refuses_a_write_and_an_override_changes_one_turn() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new().rule("acp:edit", Rule::Deny)).await;
    gemini.mock.push(RealGemini::write_file("no.txt"));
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
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_cancel_with_a_permission_open_is_followed_by_another_turn() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new().on_permission(|_| future::pending())).await;
    gemini.mock.push(RealGemini::write_file("note.txt"));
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

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_command_that_a_cancel_kills_is_no_success() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new().rule("acp:execute", Rule::Allow)).await;
    let mut lifeline = Lifeline::new(&gemini.project);
    let command = "echo >lifeline; sleep 219; touch finished";
    gemini.mock.push(Reply::call("run_shell_command", json!({"command": command})));
    let turn = chat.chat("Run").unwrap();
    lifeline.started().await;
    turn.cancel();
    let steps = outline(turn).await;
    let shown = steps.iter().filter(|step| step.contains("current working directory"));
    assert_eq!(shown.count(), 1, "{steps:?}");
    // It is `unknown` if the CLI takes too long to report.
    let status = statuses(&chat)[0];
    assert!(matches!(status, ToolStatus::Cancelled | ToolStatus::Unknown), "{status:?}");
    chat.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_wait_for_the_model_is_a_retry_step() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new()).await;
    gemini.mock.push(Reply::api_error(429, "Slow down"));
    let mut turn = chat.chat("Hi").unwrap();
    loop {
        match soon(turn.next()).await.unwrap().unwrap().kind {
            StepKind::Retry { attempt, delay_ms, reason, withdrawn, .. } => {
                assert_eq!((attempt, withdrawn), (2, false));
                assert_eq!(reason, "Slow down");
                assert!(delay_ms >= 1000, "{delay_ms}");
                break;
            }
            StepKind::Thought { text, .. } => panic!("{text}"),
            _ => {}
        }
    }
    chat.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn the_notice_of_a_lost_session_leaves_out_the_clis_own_advice() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new()).await;
    answer(&gemini, &chat, "I am Ada", "Hello, Ada.").await;
    let history = String::from_utf8(chat.history_bytes().unwrap()).unwrap();
    chat.shutdown().await.unwrap();

    let saved = history.lines().find(|line| line.contains(r#""peer""#)).unwrap();
    let lost = history.replace(saved, &saved.replace(r#""id":""#, r#""id":"lost"#));
    let chat = open(&gemini, Config::new().history(lost)).await;
    gemini.mock.push(Reply::text("Who?"));
    let steps = outline(chat.chat("Hi").unwrap()).await;
    let notice = steps.iter().find(|step| step.contains("starts afresh")).unwrap();
    assert!(notice.contains("Invalid session identifier"), "{notice}");
    assert!(!notice.contains("--resume") && !notice.contains("(code"), "{notice}");
    chat.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_broken_stream_is_withdrawn_once_also_when_its_retry_is_only_a_call() {
    let gemini = RealGemini::new().await;
    let chat = open(&gemini, Config::new().rule("acp:edit", Rule::Allow)).await;
    gemini.mock.push(Reply::stream().text("Hal").end());
    gemini.mock.push(RealGemini::write_file("a.txt"));
    gemini.mock.push(Reply::text("Done."));
    let steps = outline(chat.chat("Write").unwrap()).await;
    assert_eq!(steps.iter().filter(|step| *step == "withdrawn").count(), 1, "{steps:?}");
    assert_eq!(texts(&chat), ["Write", "Done."]);
    chat.shutdown().await.unwrap();
}
