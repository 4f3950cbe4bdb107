//! An agent as a conversation, against a scripted child and against the real Gemini CLI.

mod calls;
mod gate;
mod losses;
mod modes;
mod real;
mod secrets;
mod sessions;
mod settings;
mod targets;
mod turns;
mod unasked;

use std::env;

use serde_json::{Value, json};
use test_support::{RELAY, Script, Scripted, soon};
use tokio::join;
use turnkeep::{
    Agent, Config, Result, Ruling, StepKind, ToolStatus, Turn, TurnEnd,
    acp::{self, AgentCommand, AgentOptions},
};

/// A conversation, and the scripted agent at its other end. The session is `a`.
struct Pair {
    chat: Agent,
    agent: Scripted,
    script: Script,
}

impl Pair {
    async fn new(config: Config) -> Self {
        Self::open(config, async |agent| greet(agent, json!({})).await).await.unwrap()
    }

    async fn open(config: Config, start: impl AsyncFnOnce(&mut Scripted)) -> Result<Self> {
        Self::open_with(config, |options| options, start).await
    }

    async fn open_with(
        config: Config,
        options: impl FnOnce(AgentOptions) -> AgentOptions,
        start: impl AsyncFnOnce(&mut Scripted),
    ) -> Result<Self> {
        let script = script();
        let mut agent = script.agent();
        let options = options(AgentCommand::new(script.path()).cwd(env::temp_dir()).into());
        let (chat, ()) = join!(soon(acp::open(options, config)), start(&mut agent));
        Ok(Self { chat: chat?, agent, script })
    }

    /// Sends a message, and gives its turn and the prompt that the agent got.
    async fn begin(&mut self, message: &str) -> (Turn, Value) {
        let turn = self.chat.chat(message).unwrap();
        (turn, self.agent.expect("session/prompt").await)
    }

    /// Runs a turn in which the agent does `work`, and gives its outline.
    async fn turn(&mut self, work: impl AsyncFnOnce(&mut Scripted)) -> Vec<String> {
        let (turn, prompt) = self.begin("Hi").await;
        work(&mut self.agent).await;
        self.agent.end_turn(&prompt, "end_turn").await;
        outline(turn).await
    }

    /// Runs a turn that the agent answers with `text`. `before` plays whatever precedes the prompt.
    async fn answer(&mut self, before: impl AsyncFnOnce(&mut Scripted), text: &str) -> Vec<String> {
        let turn = self.chat.chat("Hi").unwrap();
        before(&mut self.agent).await;
        let prompt = self.agent.expect("session/prompt").await;
        self.agent.say(prompt["params"]["sessionId"].as_str().unwrap(), text).await;
        self.agent.end_turn(&prompt, "end_turn").await;
        outline(turn).await
    }

    async fn assert_next_turn_works(&mut self) {
        assert_eq!(self.answer(async |_| {}, "Again").await, ["Again", "Done"]);
    }
}

fn script() -> Script {
    Script::new(&format!(r#"echo "low on disk" >&2; {RELAY}"#))
}

/// Opens session `a`, with `details` such as its modes.
async fn greet(agent: &mut Scripted, mut details: Value) {
    agent.initialize(json!({"loadSession": true})).await;
    details["sessionId"] = "a".into();
    agent.serve("session/new", details).await;
}

/// Like [`greet`], for an agent that calls itself `name`.
async fn greet_as(agent: &mut Scripted, name: &str, mut details: Value) {
    let info = json!({"name": name, "version": "1"});
    agent.serve("initialize", json!({"protocolVersion": 1, "agentInfo": info})).await;
    details["sessionId"] = "a".into();
    agent.serve("session/new", details).await;
}

async fn update(agent: &mut Scripted, kind: &str, mut update: Value) {
    update["sessionUpdate"] = kind.into();
    agent.update("a", update).await;
}

async fn report(agent: &mut Scripted, id: &str, status: &str) {
    update(agent, "tool_call_update", json!({"toolCallId": id, "status": status})).await;
}

/// Asks for permission, with "always" as the first option.
async fn ask(agent: &mut Scripted, call: Value) {
    let options = ["allow_always", "allow_once", "reject_once"]
        .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
    let params = json!({"sessionId": "a", "toolCall": call, "options": options});
    let id = agent.sent.len();
    agent.send(json!({"id": id, "method": "session/request_permission", "params": params})).await;
}

/// The option that the client chose, or `cancelled`.
async fn verdict(agent: &mut Scripted) -> String {
    let answer = agent.next().await.unwrap();
    let outcome = &answer["result"]["outcome"];
    let word = outcome["optionId"].as_str().or(outcome["outcome"].as_str());
    word.unwrap_or_else(|| panic!("{answer}")).into()
}

/// Reads a turn up to the first step whose line is `wanted`.
async fn until(turn: &mut Turn, wanted: &str) {
    while line(soon(turn.next()).await.unwrap().unwrap().kind).as_deref() != Some(wanted) {}
}

/// The rest of a turn, with a short line for each step.
async fn outline(mut turn: Turn) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some(step) = soon(turn.next()).await {
        lines.extend(line(step.unwrap().kind));
    }
    lines
}

async fn end(turn: &Turn) -> TurnEnd {
    soon(turn.result()).await
}

fn line(step: StepKind) -> Option<String> {
    Some(match step {
        StepKind::Text { text, .. } => text,
        StepKind::Thought { text, .. } => format!("({text})"),
        StepKind::Media(media) => media.mime_type().into(),
        StepKind::Plan { entries, .. } => format!("plan {} {}", entries[0].text, entries[0].status),
        StepKind::ToolCall(call) => format!("call {}", call.name),
        StepKind::ToolUpdate { progress, diffs, .. } => {
            format!("update {} {}", progress.unwrap_or("-".into()), diffs.len())
        }
        StepKind::Permission(_) => "question".into(),
        StepKind::ToolResult(result) => format!("result {:?}", result.status),
        StepKind::Retry { withdrawn: true, .. } => "withdrawn".into(),
        StepKind::Notice { text, .. } => text,
        StepKind::Other { data, .. } => format!("other {}", data["sessionUpdate"].as_str()?),
        StepKind::TurnEnd(end) => format!("{:?}", end.status),
        _ => return None,
    })
}

fn texts(chat: &Agent) -> Vec<String> {
    chat.transcript().into_iter().map(|entry| entry.text).filter(|text| !text.is_empty()).collect()
}

fn rulings(chat: &Agent) -> Vec<Ruling> {
    let calls = chat.transcript().into_iter().flat_map(|entry| entry.tool_calls);
    calls.filter_map(|call| call.ruling).collect()
}

fn statuses(chat: &Agent) -> Vec<ToolStatus> {
    let calls = chat.transcript().into_iter().flat_map(|entry| entry.tool_calls);
    calls.map(|call| call.status.unwrap()).collect()
}
