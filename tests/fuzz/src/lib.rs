//! What the targets share: a scripted host, a conversation on it, and what must always hold.
//!
//! libFuzzer's panic hook aborts before anything unwinds. So a panic is a crash here even where
//! core would catch it, as it is in wasm.

mod host;

use std::time::Duration;

use mock_gemini::Protocol;
use serde_json::json;
use turnkeep::{
    Agent, Api, Config, ErrorKind, GeminiConnection, ProviderKind, Result, Retry, StepKind, Tool,
    Turn, TurnEnd, confirmed, read_transcript,
};

pub use self::host::Script;

/// Runs `scenario` on a clock that jumps to the next deadline.
pub fn run(scenario: impl Future<Output = ()>) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let year = Duration::from_secs(365 * 86_400);
    let in_time = runtime.unwrap().block_on(async { tokio::time::timeout(year, scenario).await });
    in_time.expect("the scenario waits for something that never happens");
}

/// The protocol that the lowest two bits of `number` name. Each has a codec of its own.
pub fn pick_protocol(number: usize) -> Protocol {
    Protocol::ALL[number % Protocol::ALL.len()]
}

/// Settings with a tool that just runs, and one that asks the judge first.
pub fn config(protocol: Protocol) -> Config {
    let tool = |name: &str| {
        Tool::new(name, "A tool", json!({"type": "object"}), |args, _| async { Ok(args) })
    };
    let other = |provider| {
        let own = Config::new().provider(provider).base_url("http://localhost/v1").model("small");
        own.clone().chat_judge(own.api_key("fuzzing"))
    };
    let config = match protocol {
        Protocol::GenerateContent => Config::new(),
        Protocol::Interactions => Config::new().api(Api::Interactions),
        Protocol::ChatCompletions => other(ProviderKind::OpenaiCompatible),
        Protocol::Messages => other(ProviderKind::Anthropic),
    };
    config
        .api_key("fuzzing")
        .retry(Retry::new().attempts(2))
        .tool(tool("echo").read_only())
        .tool(tool("book").when(confirmed()))
}

pub async fn open(script: &Script, config: Config) -> Result<Agent> {
    GeminiConnection::open(script.host(), config).await.map(Agent::new)
}

/// Takes a turn, which must end exactly once and not for a bug of ours.
pub async fn take_turn(agent: &Agent) -> Result<TurnEnd> {
    Ok(play(agent.chat("Yes")?).await)
}

/// Reads any turn to its end, with the same checks.
pub async fn play(mut turn: Turn) -> TurnEnd {
    let mut ends = Vec::new();
    while let Some(step) = turn.next().await {
        assert_eq!(ends, [], "a step follows the end");
        let step = step.unwrap();
        serde_json::to_string(&step).unwrap();
        if let StepKind::TurnEnd(end) = step.kind {
            ends.push(end);
        }
    }
    let end = ends.pop().expect("the turn has an end");
    assert_ne!(end.error.as_ref().map(|error| error.kind()), Some(ErrorKind::Internal), "{end:?}");
    end
}

/// What the conversation has written opens again, and reads the same.
pub fn assert_reopens(agent: &Agent) {
    let mut shown = agent.transcript();
    // An export holds only the version of an answer that is shown.
    shown.iter_mut().for_each(|entry| entry.versions = None);
    assert_eq!(read_transcript(&agent.history_bytes().unwrap()).unwrap(), shown);
}
