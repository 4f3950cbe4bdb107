//! `gemini_cli::Client`, against a scripted child and against the real CLI.

mod real;
mod start;
mod tools;
mod turns;

use futures_util::{Stream, StreamExt};
use serde_json::json;
use test_support::{RELAY, Script, Scripted, soon};
use tokio::join;
use turnkeep::gemini_cli::{Client, ClientConfig, ContentBlock, Message, Result};

/// A connected client, and the scripted agent at its other end. The session is `a`.
struct Pair {
    client: Client,
    agent: Scripted,
    script: Script,
}

impl Pair {
    async fn new(config: ClientConfig) -> Self {
        Self::relayed_by(RELAY, config).await
    }

    async fn relayed_by(relay: &str, config: ClientConfig) -> Self {
        let script = Script::new(relay);
        let mut client = Client::new(config.cli_path(script.path())).unwrap();
        let mut agent = script.agent();
        join!(client.connect(), greet(&mut agent)).0.unwrap();
        Self { client, agent, script }
    }

    /// Runs a turn in which the agent does `work`, and gives its outline.
    async fn turn(&mut self, work: impl AsyncFnOnce(&mut Scripted)) -> Vec<String> {
        let (messages, ()) = join!(turn(&self.client, "Hi"), async {
            let prompt = self.agent.expect("session/prompt").await;
            work(&mut self.agent).await;
            self.agent.end_turn(&prompt, "end_turn").await;
        });
        messages.iter().map(outline).filter(|line| line != "system").collect()
    }

    async fn assert_next_turn_works(&mut self) {
        assert_eq!(
            self.turn(async |agent| agent.say("a", "Again").await).await,
            ["Again", "success"]
        );
    }
}

async fn greet(agent: &mut Scripted) {
    agent.initialize(json!({"promptCapabilities": {"image": true}})).await;
    agent.serve("session/new", json!({"sessionId": "a"})).await;
}

async fn turn(client: &Client, prompt: &str) -> Vec<Message> {
    rest(soon(client.send(prompt)).await.unwrap()).await
}

async fn rest(stream: impl Stream<Item = Result<Message>>) -> Vec<Message> {
    soon(stream.map(Result::unwrap).collect()).await
}

fn outline(message: &Message) -> String {
    match message {
        Message::System { .. } => "system".into(),
        Message::User { content, .. } => format!("user {content:?}"),
        Message::Assistant { content, .. } => match &content[0] {
            ContentBlock::Text(text) => text.clone(),
            ContentBlock::Thinking(text) => format!("({text})"),
            ContentBlock::Image(media) => media.mime_type().into(),
            ContentBlock::ToolUse(call) => format!("use {}", call.name),
            ContentBlock::ToolResult(result) if result.is_error => {
                format!("failed: {}", result.content[0].as_text().unwrap())
            }
            _ => "completed".into(),
        },
        Message::StreamEvent { event_type, .. } => format!("event {event_type}"),
        Message::Result { subtype, .. } => subtype.clone(),
        other => panic!("{other:?}"),
    }
}
