//! A client that speaks raw JSON-RPC over pipes in memory.

use std::{env, mem};

use mock_gemini::Mock;
use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Peers, Schema, Side, soon};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex},
    sync::oneshot,
    task::JoinHandle,
};
use turnkeep::{Config, FileStore, acp::Server};

/// The mock and the store, which several runs of the agent can share.
pub struct World {
    pub mock: Mock,
    pub store: FileStore,
    pub folder: TempDir,
    api: mock_gemini::Server,
}

impl World {
    pub async fn new() -> Self {
        let (mock, folder) = (Mock::new(), tempfile::tempdir().unwrap());
        let store = FileStore::new(folder.path().join("sessions"));
        Self { api: mock.serve().await, mock, store, folder }
    }

    pub fn server(&self, set: fn(Config) -> Config) -> Server {
        let config = Config::new().api_key("key").base_url(self.api.url());
        Server::new(self.store.clone(), move |cwd| {
            Ok(set(config.clone().system(cwd.to_string_lossy())))
        })
    }

    /// An editor with one new session.
    pub async fn editor(&self, set: fn(Config) -> Config) -> (Editor<'_>, Value) {
        let mut editor = Editor::start(self, self.server(set)).await;
        let session = editor.new_session(json!([])).await;
        (editor, session)
    }
}

pub struct Editor<'a> {
    world: &'a World,
    pub input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    stop: oneshot::Sender<()>,
    agent: JoinHandle<turnkeep::Result<()>>,
    sent: Vec<Value>,
    received: Vec<Value>,
    /// How many of `received` were there when the updates were last taken.
    seen: usize,
}

impl<'a> Editor<'a> {
    pub async fn start(world: &'a World, server: Server) -> Self {
        let ((input, stdin), (stdout, output)) = (duplex(4096), duplex(4096));
        let (stop, stopped) = oneshot::channel();
        let agent = tokio::spawn(server.serve_until(stdin, stdout, async { _ = stopped.await }));
        let (output, sent, received) = (BufReader::new(output).lines(), Vec::new(), Vec::new());
        let mut editor = Self { world, input, output, stop, agent, sent, received, seen: 0 };
        editor.call("initialize", json!({"protocolVersion": 1})).await;
        editor
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_as(&message.to_string(), message).await;
    }

    /// Writes `line`, and notes it as `message`.
    pub async fn send_as(&mut self, line: &str, message: Value) {
        soon(self.input.write_all(format!("{line}\n").as_bytes())).await.unwrap();
        self.sent.push(message);
    }

    /// Sends a request, and gives its id.
    pub async fn request(&mut self, method: &str, params: Value) -> usize {
        let id = self.sent.len();
        self.send(json!({"id": id, "method": method, "params": params})).await;
        id
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params).await;
        self.response(id).await
    }

    pub async fn new_session(&mut self, servers: Value) -> Value {
        let params = json!({"cwd": self.world.folder.path(), "mcpServers": servers});
        let response = self.call("session/new", params).await;
        assert!(response["result"]["sessionId"].is_string(), "{response}");
        response["result"]["sessionId"].clone()
    }

    pub async fn load(&mut self, session: &Value) -> Value {
        let params =
            json!({"sessionId": session, "cwd": self.world.folder.path(), "mcpServers": []});
        self.call("session/load", params).await
    }

    pub async fn prompt(&mut self, session: &Value, text: &str) -> usize {
        let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
        self.request("session/prompt", params).await
    }

    /// Runs a whole turn, and gives its stop reason.
    pub async fn say(&mut self, session: &Value, text: &str) -> Value {
        let id = self.prompt(session, text).await;
        self.stop_reason(id).await
    }

    pub async fn cancel(&mut self, session: &Value) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": session}})).await;
    }

    pub async fn response(&mut self, id: usize) -> Value {
        self.wait_for(0, |message| message["id"] == id && message.get("method").is_none()).await
    }

    pub async fn stop_reason(&mut self, id: usize) -> Value {
        self.response(id).await["result"]["stopReason"].clone()
    }

    pub async fn question(&mut self) -> Value {
        let from = self.received.len();
        self.wait_for(from, |message| message["method"] == "session/request_permission").await
    }

    pub async fn answer(&mut self, question: &Value, mut answer: Value) {
        answer["id"] = question["id"].clone();
        self.send(answer).await;
    }

    pub async fn wait_for_text(&mut self, text: &str) {
        self.wait_for(0, |message| message["params"]["update"]["content"]["text"] == text).await;
    }

    async fn wait_for(&mut self, from: usize, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.received[from..].iter().find(|message| is_it(message)) {
                return message.clone();
            }
            let line = soon(self.output.next_line()).await.unwrap().expect("the agent hung up");
            self.received.push(serde_json::from_str(&line).unwrap());
        }
    }

    /// The updates that have been read since the last time.
    pub fn updates(&mut self) -> Vec<Value> {
        let new = &self.received[mem::replace(&mut self.seen, self.received.len())..];
        new.iter().filter_map(|message| message["params"].get("update").cloned()).collect()
    }

    /// Like [`Self::updates`], with a short line for each.
    pub fn outline(&mut self) -> Vec<String> {
        let line = |update: Value| {
            let gist = ["/content/text", "/content/type", "/title", "/status"];
            let gist = gist.iter().find_map(|path| update.pointer(path)?.as_str());
            let kind = update["sessionUpdate"].as_str().unwrap();
            gist.map_or(kind.into(), |gist| format!("{kind} {}", gist.trim()))
        };
        self.updates().into_iter().map(line).collect()
    }

    /// Ends the input, and checks all that the agent sent to the editor and to the model.
    pub async fn quit(mut self) {
        self.input.shutdown().await.unwrap();
        self.finish().await;
    }

    /// Like [`Self::quit`], but it stops the agent as a signal would, with the input left open.
    pub async fn interrupt(mut self) {
        mem::replace(&mut self.stop, oneshot::channel().0).send(()).unwrap();
        self.finish().await;
    }

    async fn finish(mut self) {
        while let Some(line) = soon(self.output.next_line()).await.unwrap() {
            self.received.push(serde_json::from_str(&line).unwrap());
        }
        soon(&mut self.agent).await.unwrap().unwrap();
        assert_eq!(self.world.mock.violations(), [""; 0]);
        for request in
            self.sent.iter().filter(|sent| sent.get("method").and(sent.get("id")).is_some())
        {
            let answers = self
                .received
                .iter()
                .filter(|it| it["id"] == request["id"] && it["method"].is_null());
            assert_eq!(answers.count(), 1, "{request}");
        }
        // The schema comes with the peers. Without them, the rest of the test still counts.
        if env::var_os("TURNKEEP_PEERS").is_some() {
            // The answer to a line that is not JSON belongs to no method.
            self.received.retain(|message| message["error"]["code"] != -32700);
            Schema::load(&Peers::find()).assert_valid(Side::Agent, &self.received, &self.sent);
        }
    }

    /// Stops reading, like an editor that has crashed, and gives what serving returns.
    pub async fn break_output(mut self) -> turnkeep::Result<()> {
        self.output = BufReader::new(duplex(1).0).lines();
        self.request("session/list", json!({})).await;
        soon(self.agent).await.unwrap()
    }
}
