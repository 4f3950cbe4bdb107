//! Tools from MCP servers.

mod calls;
mod description;
mod filesystem;
mod http;
mod oddities;
#[cfg(unix)]
mod process;

use mock_gemini::{Mock, Reply};
use serde_json::{Value, json};
use test_support::{Peers, soon};
use turnkeep::{
    Agent, Config, Rule, StepKind, ToolStatus, Turn, TurnStatus,
    mcp::{self, Server, Toolbox},
};

pub const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/mcp/server.mjs");
pub const TOKEN: &str = "Bearer open-sesame";

/// `server.mjs` over stdio.
fn lab() -> Server {
    Server::command("node", [LAB])
}

/// A conversation with the mock that has a server's tools.
struct Chat {
    mock: Mock,
    agent: Agent,
    toolbox: Toolbox,
    _api: mock_gemini::Server,
}

impl Chat {
    async fn allowing(server: Server) -> Self {
        Self::open("lab", server, |config| config.rule("lab_*", Rule::Allow)).await
    }

    async fn open(name: &str, server: Server, set: impl FnOnce(Config) -> Config) -> Self {
        let mock = Mock::new();
        let api = mock.serve().await;
        let toolbox = soon(mcp::connect([(name, server)])).await.unwrap();
        let config = toolbox.add_to(Config::new().api_key("key").base_url(api.url()));
        Self { agent: turnkeep::open(set(config)).await.unwrap(), mock, toolbox, _api: api }
    }

    async fn call(&self, tool: &str, args: Value) -> (ToolStatus, Value) {
        self.mock.push(Reply::call(tool, args));
        self.mock.push(Reply::text("Done."));
        let end = soon(self.agent.chat("Go on").unwrap().result()).await;
        assert_eq!(end.status, TurnStatus::Done, "{:?}", end.error);
        self.last_result()
    }

    /// Starts the tool that never returns, and waits for its report.
    async fn start_waiting(&self) -> Turn {
        self.mock.push(Reply::call("lab_wait", json!({})));
        let mut turn = self.agent.chat("Wait").unwrap();
        loop {
            if let StepKind::ToolUpdate { progress, .. } =
                soon(turn.next()).await.unwrap().unwrap().kind
            {
                assert_eq!(progress.unwrap(), "1 of 2");
                return turn;
            }
        }
    }

    fn last_result(&self) -> (ToolStatus, Value) {
        assert_eq!(self.mock.violations(), [""; 0]);
        let calls = self.agent.transcript().into_iter().flat_map(|entry| entry.tool_calls);
        calls.last().map(|call| (call.status.unwrap(), call.output)).unwrap()
    }
}

#[track_caller]
fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} are not all in: {text}");
}
