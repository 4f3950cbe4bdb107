//! `acp::Connection`, against an agent on in-memory pipes and against the SDK's example agent.

mod example_agent;
mod limits;
mod permissions;
mod schema;
mod sessions;
mod turns;

use std::sync::Arc;

use serde_json::{Value, json};
use test_support::{Scripted, soon};
use tokio::{io::duplex, join, sync::mpsc::UnboundedReceiver, task::JoinHandle};
use turnkeep::acp::{
    Connection, PermissionRequest, Result, SessionId, SessionNotification, Update,
};

const CWD: &str = if cfg!(windows) { "C:\\project" } else { "/project" };

/// Both ends of a connection.
struct Pair {
    client: Arc<Connection>,
    updates: UnboundedReceiver<SessionNotification>,
    requests: UnboundedReceiver<PermissionRequest>,
    agent: Scripted,
}

impl Pair {
    fn new() -> Self {
        let ((reader, output), (writer, input)) = (duplex(1 << 16), duplex(1 << 16));
        let (client, updates, requests) = Connection::spawn(reader, writer);
        Self { client, updates, requests, agent: Scripted::new(input, output) }
    }

    async fn offering(capabilities: Value) -> Self {
        let mut pair = Self::new();
        join!(pair.client.initialize(), pair.agent.initialize(capabilities)).0.unwrap();
        pair
    }

    /// With the session `a` open.
    async fn ready() -> Self {
        let mut pair = Self::offering(json!({})).await;
        pair.open(json!({"sessionId": "a"})).await;
        pair
    }

    async fn open(&mut self, result: Value) -> SessionId {
        join!(self.client.new_session(CWD), self.agent.serve("session/new", result)).0.unwrap()
    }

    /// Starts a turn, and gives it with the request as the agent got it.
    async fn prompt(&mut self, session: &str) -> (JoinHandle<Result<()>>, Value) {
        let (client, session) = (self.client.clone(), id(session));
        let turn = tokio::spawn(async move { soon(client.prompt(&session, "Hi")).await });
        (turn, self.agent.expect("session/prompt").await)
    }

    async fn request(&mut self) -> PermissionRequest {
        soon(self.requests.recv()).await.unwrap()
    }

    /// Takes the updates that have arrived, with a short line for each.
    fn seen(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.updates.try_recv().ok()).map(|news| outline(&news)).collect()
    }

    async fn assert_next_turn_works(&mut self) {
        self.seen();
        let (turn, prompt) = self.prompt("a").await;
        self.agent.say("a", "Again").await;
        self.agent.end_turn(&prompt, "end_turn").await;
        turn.await.unwrap().unwrap();
        assert_eq!(self.seen(), ["a: Again", "a: end_turn"]);
    }
}

fn id(session: &str) -> SessionId {
    SessionId::new(session)
}

fn call() -> Value {
    json!({"toolCallId": "c1"})
}

fn outline(news: &SessionNotification) -> String {
    let what = match &news.update {
        Update::Message(chunk) => chunk.content.as_text().unwrap().into(),
        Update::TurnEnded(Ok(outcome)) => outcome.stop_reason.as_str().into(),
        Update::TurnEnded(Err(error)) => format!("{:?}", error.kind()),
        _ => news.raw["sessionUpdate"].as_str().unwrap().to_owned(),
    };
    format!("{}: {what}", news.session_id)
}
